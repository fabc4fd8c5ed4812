"""What a run trains on, checked before any model is loaded, and the folder's first files."""

import platform
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib import metadata, util
from operator import attrgetter
from pathlib import Path
from typing import Any

import polymath
from polymath.audit.driver import gold_failures
from polymath.core.classes import answer_classes
from polymath.core.environment import Environment
from polymath.core.episode import Episode
from polymath.core.loop import ScriptedPolicy, play
from polymath.core.task import SPLITS, Settings, Split, Task
from polymath.engine.sources import ADAPTER_CONFIG
from polymath.errors import InputError, SettingError
from polymath.files.tasks import MOST_BAD_ROWS
from polymath.problem import OpenProblem
from polymath.results.evaluation import held_out
from polymath.results.records import as_records, fingerprint
from polymath.results.rescoring import rescore
from polymath.runs import migrations
from polymath.runs.folder import Run
from polymath.runs.home import model_source
from polymath.runs.recipe import Recipe
from polymath.runs.rewards import keep_reward
from polymath.runs.storage import Row, replace_file, write_json, write_lines
from polymath.runs.tasks import in_copies, keep_copies, open_new, run_around, save_sides, seen_by

GOLD_CHECKS = 200
_REWARD_CHECKS = 4
_LIBRARIES = ("torch", "transformers", "peft", "trl", "tokenizers")
_FILES_OF_A_NEW_RUN = {
    "worker.log",
    "worker.json",
    ".lock",
    "name.txt",
    "recipe.json",
    "teacher.jsonl",
}


@dataclass(frozen=True)
class Plan:
    config: Recipe
    opened: OpenProblem
    train: list[Task]
    validation: list[Task]
    test: list[Task]
    calibration: list[Task]  # of the validation split

    @property
    def env(self) -> Environment[Any]:
        return self.opened.env

    @property
    def settings(self) -> Settings:
        return self.opened.settings

    @classmethod
    def new(cls, config: Recipe, opened: OpenProblem | None = None) -> "Plan":
        """`opened` is the recipe's problem, if the caller has opened and fitted it already."""
        config = replace(config, model=model_source(config.model))
        if opened is None:
            opened = open_new(config).fitted()
            config = replace(config, problem=opened.problem)
        if not opened.env.has_gold and config.warmup.source != "sampled":
            config = config.changed(warmup_steps=0, warmup_epochs=None)
        return cls.of(config, opened)

    @classmethod
    def of(cls, config: Recipe, opened: OpenProblem) -> "Plan":
        opened = replace(opened, problem=config.problem)
        _check_can_train(config, opened.env)
        if (weights := opened.settings.weights) is not None:
            config = config.changed(weights=weights)
        return cls(config, opened, *_choose_tasks(config, opened.env, opened.env))

    def within(self, env: Environment[Any]) -> "Plan":
        """On `env`, which is this plan's environment without some of its tasks."""
        if env is self.env:
            return self
        chosen = _choose_tasks(self.config, self.env, env)
        return Plan(self.config, replace(self.opened, env=env), *chosen)

    def check_gold(self, settings: Settings) -> None:
        """A reward that fails, or that gold cannot win, would be paid for and teach nothing."""
        tasks, settings = self.train[:GOLD_CHECKS], self.opened.offline(settings)
        episodes = [Episode(self.env, task, settings) for task in tasks[:_REWARD_CHECKS]]
        script = self.env.players["gold"] if self.env.has_gold else lambda *_: "I do not know."
        scores = play(episodes, ScriptedPolicy("gold", script))
        if all(score.outcome == "error" for score in scores):
            raise InputError(scores[0].why)
        failures = gold_failures(self.env, tasks, settings) if self.opened.gold_must_win else []
        # A few are like a file's other bad rows, and a run that decides has reported them.
        lenient = self.config.evaluation.decide or bool(
            self.config.start and self.config.problem.tasks
        )
        if len(failures) > (MOST_BAD_ROWS * len(tasks) if lenient else 0):
            first = failures[0]
            raise InputError(
                f"The gold reply loses {len(failures)} of the {len(tasks)} tasks checked, such as "
                f"{first.task.id}: {first.why} Raise the token or turn limit, or fix those tasks."
            )

    def identity(self) -> Row:
        """What must be the same for two runs' numbers to mean the same."""
        with Episode(self.env, next(self.env.all_tasks())) as episode:
            prompt = [message.content for message in episode.messages]
        return {
            "rules_version": self.env.rules_version,
            **({"length_weight": weight} if (weight := self.settings.length_weight) else {}),
            "prompt_hash": fingerprint(prompt),
            "tasks_hash": fingerprint(task for split in SPLITS for task in self.env.tasks(split)),
        }


def _check_can_train(config: Recipe, env: Environment[Any]) -> None:
    if config.stage.kind == "seal" and not env.shortenings:
        raise InputError(
            f"SEAL shortens written reasoning, which {env.name} has none of. "
            "Use it on a run of an environment that has, such as math."
        )
    source = config.warmup.source
    if source == "protocol" and env.novice is None and env.plain_instructions is None:
        raise SettingError("warmup", f"cannot be protocol: {env.name} has no novice to imitate.")
    if source == "drills" and env.drill is None:
        raise SettingError("warmup", f"cannot be drills: {env.name} has no drills.")
    if source == "working" and not any(task.working for task in env.tasks("train")):
        raise SettingError("warmup", "cannot be working: give --column working=NAME for a file.")
    for tracker in config.report_to:
        if util.find_spec(tracker) is None:
            raise InputError(f"{tracker} is not installed. Run `pip install {tracker}` first.")


def _choose_tasks(
    config: Recipe, whole: Environment[Any], kept: Environment[Any]
) -> tuple[list[Task], list[Task], list[Task], list[Task]]:
    """In the order that `whole` gives, so that a task left out moves no other."""

    def chosen(split: Split, seed: int) -> list[Task]:
        ids = {
            task.id for task in held_out(kept, split, sys.maxsize, seed, config.problem.difficulty)
        }
        ordered = held_out(whole, split, sys.maxsize, seed, config.problem.difficulty)
        return [task for task in ordered if task.id in ids]

    train = chosen("train", config.seed)
    # Every seed is validated and tested on the same tasks, so that runs can be paired.
    validation, checked = chosen("validation", 0), config.evaluation.validation_tasks
    calibration = validation[: config.evaluation.calibration_tasks or checked]
    test, count = chosen("test", 0), config.evaluation.test_tasks
    test = _with_every_class(kept, test, count) if config.planned else test[:count]
    if config.evaluation.decide:  # side by side, questions on one passage share its computation
        test.sort(key=attrgetter("question"))
    return train, validation[:checked], test, calibration


def _with_every_class(env: Environment[Any], tasks: list[Task], count: int) -> list[Task]:
    classes, first = answer_classes(env, list(env.all_tasks())), tasks[:count]

    def kind(task: Task) -> tuple[str | None, bool]:
        return classes.get(task.id), "earlier" in task.provenance

    present = {*map(kind, first)}
    return [*first, *{kind(t): t for t in reversed(tasks) if kind(t) not in present}.values()]


def check_is_new(run: Run) -> None:
    if run.info_file.exists():
        raise InputError(f"{run.path} already holds a run. Use --resume, or another --out.")
    if run.path.exists() and (
        not run.path.is_dir() or {p.name for p in run.path.iterdir()} - _FILES_OF_A_NEW_RUN
    ):
        raise InputError(f"{run.path} is not an empty folder. Choose another --out.")


@contextmanager
def undone_on_failure(run: Run) -> Iterator[None]:
    """Half of a new run's files would make `check_is_new` refuse the next try."""
    before = set(run.path.iterdir())
    try:
        yield
    except BaseException:
        for path in set(run.path.iterdir()) - before:
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
        raise


def _copy_adapter(adapter: Path, run: Run) -> None:
    for path in adapter.glob("[!.]*"):
        replace_file(run.start_adapter / path.name, path.read_bytes())


def _inherit(first: Run, run: Run, identity: Row) -> None:
    """Copy what a follow-up needs, so that it resumes and reads whole without the run before it."""
    _copy_adapter(first.adapter, run)
    keep_copies(run, in_copies(first, first.config().problem))
    if any(first.info().get(key) != now for key, now in identity.items()):
        return  # its results were scored on other terms, so this run plays its own
    evaluations = first.evaluations()
    evaluations["start"] = evaluations.pop("final")
    for name, records in evaluations.items():
        same = records[0]["rules"] == "strict"
        strict = records if same else rescore(as_records(records), "strict")
        write_lines(run.evaluation_file(name), strict)


def create(run: Run, plan: Plan, more: Row | None = None) -> None:
    config, more = plan.config, dict(more or {})
    if config.start:
        first = Run(Path(config.start))
        more |= migrations.inherited(first.info())
        _inherit(first, run, plan.identity())
        config = replace(config, start=first.name)
    elif config.problem.tasks:
        config = replace(config, problem=keep_copies(run, config.problem))
    if config.model and not config.start and run_around(config.model):
        adapter = Path(config.model).expanduser().resolve()
        if (adapter / ADAPTER_CONFIG).exists():
            _copy_adapter(adapter, run)
            config = replace(config, model=str(adapter))
    if config.problem.database:  # it may be large, so it is not copied
        config = config.changed(database=str(Path(config.problem.database).expanduser().resolve()))
    source = str(first.adapter) if config.start else config.model
    if config.problem.tasks or seen_by(source, built_in=False):
        save_sides(run, plan.env, source)
    if reward := plan.opened.reward:
        more["reward"] = keep_reward(run, reward)
        config = config.changed(reward=tuple(map(str, reward.sources)))
    versions = {"polymath": polymath.__version__, "python": platform.python_version()}
    write_json(
        run.info_file,
        {
            "format_version": migrations.FORMAT_VERSION,
            "status": "running",
            "activity": "Starting",
            "error": None,
            "notes": [],
            "created": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "config": config.to_json(),
            "versions": versions | {name: metadata.version(name) for name in _LIBRARIES},
            **plan.identity(),
            "instructions": plan.env.instructions,
            "tokenizer": None,
            "device": None,
            "path": None,
            "best": None,
            "seconds": 0.0,
            **more,
        },
    )
