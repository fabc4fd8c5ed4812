"""Read, audit, probe, train through the worker, and decide."""

import logging
import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from polymath.core.task import Precision, has_key, key_of
from polymath.engine import process
from polymath.engine.sources import base_model_of
from polymath.errors import SettingError
from polymath.files.columns import Columns
from polymath.files.record import Note
from polymath.results.report import Report
from polymath.results.run_report import run_report
from polymath.runs.control import check_none_training, preparing
from polymath.runs.folder import Run
from polymath.runs.home import model_source, new_run
from polymath.runs.presets import (
    CPU_MODEL,
    DEFAULT_MINUTES,
    GPU_MODEL,
    LARGER_CPU_MODEL,
    default_precision,
)
from polymath.runs.recipe import Recipe, nested
from polymath.runs.storage import Row
from polymath.training import worker
from polymath.training.plan import check_is_new
from polymath.training.shorten.intake import Intake, take_in

if TYPE_CHECKING:
    from polymath.training.shorten.probe import Probe

_MINUTES_FOR_THE_LARGER = 30
_OVERRUN = 1.15
_LENGTH_WEIGHT = 0.3
_LOG = logging.getLogger(__name__)


def shorten(
    file: str | Path,
    *,
    model: str | None = None,
    minutes: float = DEFAULT_MINUTES,
    system_prompt: str | None = None,
    reward: str | Sequence[str] = (),
    rubric: str | None = None,
    example: str | None = None,
    columns: Columns | None = None,
    database: str | Path | None = None,
    thinking: bool = False,
    precision: Precision | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    dry_run: bool = False,
    alone: bool = True,
    tell: Note = _LOG.info,
) -> Row:
    """The object that `polymath shorten --json` prints. `tell` gets each finding on the way."""
    began, model = time.monotonic(), model_source(model)
    functions = (reward,) if isinstance(reward, str) else tuple(reward)
    settings = {
        "tasks": str(file),
        "model": model,
        "minutes": minutes,
        "seed": seed,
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
    config = Recipe.from_json(nested(settings))
    run = Run(Path(out).expanduser().resolve()) if out else new_run("shorten")
    _check_can_start(config, None if dry_run else run, alone and not dry_run)
    if dry_run:
        return _shorten(config, None, alone, began, tell)
    with preparing(run, alone):
        if not out:  # `polymath stop` needs it
            tell(f"The run will be in {run.path}")
        return _shorten(config, run, alone, began, tell)


def _shorten(config: Recipe, run: Run | None, alone: bool, began: float, tell: Note) -> Row:
    """With no `run`, it ends after the probe."""
    minutes, intake = config.minutes or 0, take_in(config, tell)

    process.prepare()
    from polymath.export.gguf_file import export_limits
    from polymath.training.shorten import planner, probe  # they bring PyTorch

    for name in [config.model] if config.model else _candidates(minutes):
        tell(f"Probing {name}")
        loaded = None  # so that two models are never held at once
        found, loaded = probe.probe(intake, name, config, tell)
        tell(_findings(found))
        if found.learnable:
            break
    spent = time.monotonic() - began
    config = planner.plan(config, intake, found, 60 * minutes - spent)
    needed = max(minutes, (spent + planner.least_seconds(config, found)) / 60)
    forecast = f"about {needed:.3g} minutes and {found.memory_mb / 1000:.1f} GB of memory"
    assert loaded is not None
    warnings = [*intake.warnings, *export_limits(loaded)]
    for limit in export_limits(loaded):
        tell(limit)
    if found.learnable and needed > _OVERRUN * minutes:
        smaller = "" if found.model == CPU_MODEL else ", or a smaller --model"
        warnings.append(
            f"The warm-up and the tests alone take about {needed:.1f} minutes here, which leaves "
            f"no time for GRPO. A run with GRPO needs more --minutes{smaller}."
        )
    report = {**asdict(found), "minutes": round(needed, 2), "seconds": round(spent, 1)}
    preparation = {"probe": report, "audit": intake.audit, "warnings": warnings}
    if run is None or not found.learnable:
        ready = f"Nothing was trained: a run with {found.model} would take {forecast}."
        summary = ready if found.learnable else _what_to_try(intake, found)
        details: Row = {"run": None, "players": {}, "env": intake.env.name, "model": found.model}
        return Report(summary, "unclear", warnings, details=details | preparation).to_json()

    tell(f"The run will take {forecast}.")
    prepared = {"preparation": preparation, "seconds": round(spent, 1)}
    worker.train(config, run, alone, opened=intake.opened, prepared=prepared)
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


def _candidates(minutes: float) -> list[str]:
    """The largest model that the time allows, and then a larger one if that cannot learn."""
    from polymath.engine.hardware import best_device

    if best_device().startswith("cuda"):
        return [GPU_MODEL]
    return (
        [LARGER_CPU_MODEL] if minutes >= _MINUTES_FOR_THE_LARGER else [CPU_MODEL, LARGER_CPU_MODEL]
    )


def _findings(found: "Probe") -> str:
    merit = "answers" if found.accuracy is None else f"is right on {found.accuracy:.0%}"
    return (
        f"On {found.tasks} training tasks it {merit} at "
        f"{found.mean_tokens:.0f} tokens, and {found.hit_limit:.0%} of its replies hit the limit "
        f"of {found.limit}. Of {found.groups} groups sampled after brief examples, "
        f"{found.signal:.0%} have rewards that differ. The token limit will be "
        f"{found.token_limit}, and {found.training_token_limit} in training."
    )


def _what_to_try(intake: Intake, found: "Probe") -> str:
    if found.accuracy is None:
        return (
            "Nothing can be learned, so nothing was trained: the reward tells the replies of "
            f"{found.model} apart on only {found.solved:.0%} of {found.groups} tasks."
        )
    other = (
        "easier problems"
        if intake.needs_working
        else "a context column that holds what the answers need"
    )
    if any(has_key(task) and key_of(task).free_text for task in intake.env.tasks("train")):
        other = "keywords, a --rubric or a --reward, since few replies will be the exact sentence"
    return (
        f"Nothing can be learned, so nothing was trained: {found.model} gave a right reply to only "
        f"{found.solved:.0%} of {found.groups} tasks in several tries. Try a larger --model or "
        f"{other}. `polymath tasks` shows how the file was read."
    )
