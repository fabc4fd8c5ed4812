"""Read, audit, probe, train through the worker, and decide."""

import logging
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from polymath.core.display import counted
from polymath.core.task import Precision, has_key, key_of
from polymath.engine import process
from polymath.engine.sources import base_model_of
from polymath.errors import SettingError
from polymath.files.columns import Columns
from polymath.files.record import Note
from polymath.files.teacher import Teacher
from polymath.files.weights import read_object
from polymath.policies.asking import load_model_policy, without_secrets
from polymath.results.report import Report
from polymath.results.run_report import run_report
from polymath.runs.control import check_none_training, preparing
from polymath.runs.folder import Run
from polymath.runs.home import model_source, new_run
from polymath.runs.presets import CPU_MODEL, DEFAULT_MINUTES, DEFAULT_RANK, default_precision
from polymath.runs.recipe import DEFAULT_ACCURACY, Recipe, nested
from polymath.runs.storage import Row, write_json
from polymath.runs.tasks import files_of, run_around
from polymath.training import worker
from polymath.training.plan import check_is_new
from polymath.training.shorten import teaching
from polymath.training.shorten.intake import Intake, take_in

if TYPE_CHECKING:
    from polymath.training.shorten.probe import Probe

_OVERRUN = 1.15
_LENGTH_WEIGHT = 0.3
_LOG = logging.getLogger(__name__)


def shorten(
    file: str | Path,
    *,
    model: str | None = None,
    minutes: float = DEFAULT_MINUTES,
    test: str | Path | None = None,
    teacher: str | None = None,
    accuracy: float = DEFAULT_ACCURACY,
    system_prompt: str | None = None,
    reward: str | Sequence[str] = (),
    rubric: str | None = None,
    example: str | None = None,
    columns: Columns | None = None,
    database: str | Path | None = None,
    thinking: bool = False,
    precision: Precision | None = None,
    seed: int = 0,
    rank: int = DEFAULT_RANK,
    out: str | Path | None = None,
    dry_run: bool = False,
    probe: Row | None = None,
    alone: bool = True,
    tell: Note = _LOG.info,
) -> Row:
    """The object that `polymath shorten --json` prints. `tell` gets each finding on the way.

    `probe` is that of a dry run on the same terms, which is then not repeated.
    """
    model = model_source(model)
    functions = (reward,) if isinstance(reward, str) else tuple(reward)
    settings: Row = {
        "tasks": str(file),
        "model": model,
        "minutes": minutes,
        "accuracy": accuracy,
        "seed": seed,
        "rank": rank,
        "columns": dict(columns or {}) or None,
        "database": database,
        "system_prompt": system_prompt,
        "reward": functions,
        "rubric": rubric,
        "example": example,
        "thinking": thinking,
        "precision": precision or default_precision(),
        "judge": "keyword" if rubric is None else "llm",
        # The built-in rewards have a length term of their own.
        "length_weight": _LENGTH_WEIGHT if functions or rubric is not None else None,
    }
    run = Run(Path(out).expanduser().resolve()) if out else new_run("shorten")
    if teacher:
        taught = Teacher(without_secrets(teacher), system_prompt, str(run.teacher_file))
        settings |= {"teacher": taught, "system_prompt": None}
    config = _with_earlier_rows(Recipe.from_json(nested(settings | {"test": test})))
    _check_can_start(config, None if dry_run else run, alone and not dry_run)
    if dry_run:
        return _teacher_forecast(config) or _shorten(config, None, alone, tell)
    with preparing(run, alone):
        if not out:  # `polymath stop` needs it
            tell(f"The run will be in {run.path}")
        try:
            config = _taught(config, run, teacher, tell) if teacher else config
            return _shorten(config, run, alone, tell, probe)
        finally:
            if is_being_taught(run) and run.teacher_file.stat().st_size:
                tell(
                    f"The teacher's answers are kept. Go on with `{run.resume_command}`, or give "
                    "that folder as --out."
                )


def is_being_taught(run: Run) -> bool:
    """Whether it was stopped before its teacher had answered every row, or before it trained."""
    return run.teacher_file.exists() and run.recipe_file.exists() and not run.info_file.exists()


def resume_teaching(run: Run, alone: bool, tell: Note) -> Row:
    config = Recipe.from_json(read_object(run.recipe_file))
    assert config.problem.teacher is not None
    teacher = replace(config.problem.teacher, answers=str(run.teacher_file))
    with preparing(run, alone):
        config = _taught(config.changed(teacher=teacher), run, teacher.policy, tell)
        return _shorten(config, run, alone, tell)


def _with_earlier_rows(config: Recipe) -> Recipe:
    """An adapter that learned only the new rows would forget its old ones."""
    before = run_around(config.model) if config.model else None
    if not (before and before.config().problem.tasks):
        return config
    return config.changed(earlier=files_of(before))


def _teacher_forecast(config: Recipe) -> Row | None:
    if not (config.problem.teacher and (waiting := teaching.unasked(config.problem)[1])):
        return None
    summary = (
        f"Nothing was asked or trained: the teacher would get {counted(len(waiting), 'call')}."
    )
    details: Row = {"run": None, "players": {}, "warnings": [], "teacher_calls": len(waiting)}
    return Report(summary, "unclear", details=details).to_json()


def _taught(config: Recipe, run: Run, spec: str, tell: Note) -> Recipe:
    """`spec` may hold a key, so it is never saved."""
    problem, waiting = teaching.unasked(config.problem)
    config = replace(config, problem=problem)
    if not (waiting or run.teacher_file.exists()):
        raise SettingError(
            "teacher",
            "has nothing to do, since every row has an answer. Give --column answer= too.",
        )
    if waiting:
        tell(f"The teacher will get {counted(len(waiting), 'call')}. The minutes start after them.")
        policy = load_model_policy(spec)
        given = {name: Path(getattr(problem, name) or "") for name in ("tasks", "test")}
        files = {name: path.resolve() for name, path in given.items() if path.is_file()}
        write_json(run.recipe_file, config.changed(**files).to_json())
        teaching.ask(policy, waiting, run.teacher_file, tell)
    return config


def _shorten(
    config: Recipe, run: Run | None, alone: bool, tell: Note, probed: Row | None = None
) -> Row:
    """With no `run`, it ends after the probe."""
    began, minutes = time.monotonic(), config.minutes or 0
    intake = take_in(config, tell)

    process.prepare()
    from polymath.export.gguf_file import export_limits
    from polymath.training.shorten import planner, probe  # they bring PyTorch

    found, loaded = (
        probe.choose(intake, config, tell) if probed is None else probe.given(probed, config)
    )
    spent = time.monotonic() - began
    config = (
        planner.plan(config, intake, found, 60 * minutes - spent) if found.learnable else config
    )
    least = planner.least_seconds(config, found) if found.learnable else 0
    needed = max(minutes, (spent + least) / 60)
    forecast = f"up to {needed:.3g} minutes and {found.memory_mb / 1000:.1f} GB of memory"
    warnings = [*intake.warnings, *export_limits(loaded)]
    for limit in export_limits(loaded):
        tell(limit)
    if needed > _OVERRUN * minutes:
        smaller = "" if found.model == CPU_MODEL else ", or a smaller model"
        warnings.append(
            f"The smallest tests alone take about {needed:.1f} minutes here, which leaves no time "
            f"to learn. Give it more minutes{smaller}."
        )
    report = {**asdict(found), "minutes": round(needed, 2), "seconds": round(spent, 1)}
    preparation = {"probe": report, "audit": intake.audit, "warnings": warnings}
    if run is None or not found.learnable:
        ready = f"Nothing was trained: a run with {found.model} would take {forecast}."
        summary = ready if found.learnable else _what_to_try(intake, found)
        details: Row = {
            "run": None,
            "players": {},
            "handover": None,
            "env": intake.env.name,
            "model": found.model,
        }
        return Report(summary, "unclear", warnings, details=details | preparation).to_json()

    tell(f"The run will take {forecast}.")
    prepared = {"preparation": preparation, "seconds": round(spent, 1)}
    worker.train(config, run, alone, opened=intake.opened, prepared=prepared)
    run.recipe_file.unlink(missing_ok=True)
    del loaded  # kept until now, so that the worker did not load it again
    return run_report(run).to_json()


def _check_can_start(config: Recipe, run: Run | None, alone: bool) -> None:
    """What the worker would refuse, before a minute goes on the probe."""
    if config.problem.thinking and not config.model:
        raise SettingError("thinking", "needs a thinking model. Give one, such as Qwen/Qwen3-0.6B.")
    if config.model:
        base_model_of(config.model)
    if run:
        check_is_new(run)
    if alone:
        check_none_training()


def _what_to_try(intake: Intake, found: "Probe") -> str:
    solved = found.solved or 0
    if found.accuracy is None:
        return (
            "Nothing can be learned, so nothing was trained: the reward tells the replies of "
            f"{found.model} apart on only {solved:.0%} of {found.groups} tasks."
        )
    other = (
        "easier problems"
        if intake.needs_working
        else "a context column that holds what the answers need"
    )
    if any(has_key(task) and key_of(task).free_text for task in intake.env.tasks("train")):
        other = "keywords, a rubric or a reward, since few replies will be the exact sentence"
    return (
        f"Nothing can be learned, so nothing was trained: {found.model} gave a right reply to only "
        f"{solved:.0%} of {found.groups} tasks in several tries. Try a larger model or "
        f"{other}. Check also how the file was read."
    )
