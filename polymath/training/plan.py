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
from typing import Any, cast

import polymath
from polymath.audit.driver import gold_failures
from polymath.audit.weights import validate_weights
from polymath.core.curriculum import Phase
from polymath.core.environment import Environment
from polymath.core.episode import Episode, Reply
from polymath.core.loop import scripted, step_all
from polymath.core.task import SPLITS, Settings, Split, Task
from polymath.database.judge import with_database
from polymath.engine.sources import ADAPTER_CONFIG
from polymath.envs.custom import own_reward
from polymath.errors import InputError
from polymath.files.custom import fitted
from polymath.files.record import Note
from polymath.files.tasks import LOG_NOTE, MOST_BAD_ROWS
from polymath.files.text import read_bytes, source_name
from polymath.grading.judge import KeywordJudge
from polymath.grading.live_judge import JudgeChoice, choose_judge
from polymath.results.evaluation import held_out
from polymath.results.records import as_records, fingerprint
from polymath.results.rescoring import rescore
from polymath.runs.config import RunConfig
from polymath.runs.folder import FORMAT_VERSION, Run
from polymath.runs.home import model_source
from polymath.runs.rewards import keep_reward
from polymath.runs.storage import Row, replace_file, write_json, write_lines
from polymath.runs.tasks import open_environment, run_around, save_sides

GOLD_CHECKS = 200
_REWARD_CHECKS = 4
_LIBRARIES = ("torch", "transformers", "peft", "trl", "tokenizers")
_FILES_OF_A_NEW_RUN = {"worker.log", "worker.json", ".lock", "name.txt"}


@dataclass(frozen=True)
class Plan:
    config: RunConfig
    env: Environment[Any]
    settings: Settings
    train: list[Task]
    validation: list[Task]
    test: list[Task]

    @classmethod
    def of(cls, config: RunConfig, run: Run | None = None, note: Note = LOG_NOTE) -> "Plan":
        if run is None and (source := model_source(config.model)) != config.model:
            config = replace(config, model=source)
        env = open_environment(config, run, note)
        if config.no_curriculum:
            env = replace(env, curriculum=(Phase((0, 0, 0)),))  # each tier by its size
        if config.method == "seal" and not env.shortenings:
            raise InputError(
                f"SEAL shortens written reasoning, which {env.name} has none of. "
                "Use it on a run of an environment that has, such as math."
            )
        if config.warmup == "protocol" and env.novice is None and env.plain_instructions is None:
            raise InputError(f"{env.name} has no novice to imitate. Leave --warmup protocol out.")
        if config.warmup == "drills" and env.drill is None:
            raise InputError(f"{env.name} has no drills. Leave --warmup drills out.")
        for tracker in config.report_to:
            if util.find_spec(tracker) is None:
                raise InputError(f"{tracker} is not installed. Run `pip install {tracker}` first.")
        if config.weights is not None:
            config = replace(config, weights=validate_weights(env, config.weights))
        settings = Settings(
            rules=config.rules,
            judge=with_database(choose_judge(cast(JudgeChoice, config.judge)), config.database),
            token_limit=config.token_limit,
            turn_limit=config.turn_limit,
            weights=config.weights,
        )
        if run is None and (reward := own_reward(env)):
            env = fitted(env, settings, config.example)
            # The prompt may have come from the file, and a player of this run must be given it.
            config = replace(config, system_prompt=reward.system_prompt, reply_format="plain")
            if not env.has_gold and config.warmup != "sampled":
                config = replace(config, warmup_steps=0, warmup_epochs=None)
        return cls(config, env, settings, *_choose_tasks(config, env, env))

    def within(self, env: Environment[Any]) -> "Plan":
        """On `env`, which is this plan's environment without some of its tasks."""
        if env is self.env:
            return self
        return Plan(self.config, env, self.settings, *_choose_tasks(self.config, self.env, env))

    def check_gold(self, settings: Settings) -> None:
        """A reward that the gold player cannot win would be paid for and teach nothing."""
        tasks = self.train[:GOLD_CHECKS]
        if own_reward(self.env):  # whether it can be won is for the audit, and the run, to show
            self._try_reward(settings)
            return
        offline = replace(settings, judge=KeywordJudge())
        failures = gold_failures(self.env, tasks, offline)
        # A few are like a file's other bad rows, and a run that decides has reported them.
        lenient = self.config.decide or bool(self.config.start and self.config.tasks)
        if len(failures) > lenient * MOST_BAD_ROWS * len(tasks):
            first = failures[0]
            raise InputError(
                f"The gold reply loses {len(failures)} of the {len(tasks)} tasks checked, such as "
                f"{first.task.id}: {first.why} Raise the token or turn limit, or fix those tasks."
            )

    def _try_reward(self, settings: Settings) -> None:
        """A reward that fails on any reply should say so before a model is loaded."""
        episodes = [Episode(self.env, task, settings) for task in self.train[:_REWARD_CHECKS]]
        gold = self.env.has_gold and scripted(self.env).reply(episodes)
        step_all(episodes, gold or [Reply("I do not know.")] * len(episodes))
        if all(episode.score().outcome == "error" for episode in episodes):
            raise InputError(episodes[0].score().why)

    def identity(self) -> Row:
        """What must be the same for two runs' numbers to mean the same."""
        with Episode(self.env, next(self.env.all_tasks())) as episode:
            prompt = [message.content for message in episode.messages]
        return {
            "rules_version": self.env.rules_version,
            "prompt_hash": fingerprint(prompt),
            "tasks_hash": fingerprint(task for split in SPLITS for task in self.env.tasks(split)),
        }


def _choose_tasks(
    config: RunConfig, whole: Environment[Any], kept: Environment[Any]
) -> tuple[list[Task], list[Task], list[Task]]:
    """In the order that `whole` gives, so that a task left out moves no other."""

    def chosen(split: Split, seed: int) -> list[Task]:
        ids = {task.id for task in held_out(kept, split, sys.maxsize, seed, config.difficulty)}
        ordered = held_out(whole, split, sys.maxsize, seed, config.difficulty)
        return [task for task in ordered if task.id in ids]

    train = chosen("train", config.seed)
    # Every seed is validated and tested on the same tasks, so that runs can be paired.
    validation = chosen("validation", 0)[: config.validation_tasks]
    test = chosen("test", 0)[: config.test_tasks]
    if config.decide:  # side by side, questions on one passage share its computation
        test.sort(key=attrgetter("question"))
    return train, validation, test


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
    """Copy what a sequel needs, so that it resumes and reads whole without the run before it."""
    _copy_adapter(first.adapter, run)
    if tasks := first.config().tasks:
        replace_file(run.tasks_file(tasks), first.tasks_file(tasks).read_bytes())
    if any(first.info()[key] != now for key, now in identity.items()):
        return  # its results were scored on other terms, so this run plays its own
    evaluations = first.evaluations()
    evaluations["start"] = evaluations.pop("final")
    for name, records in evaluations.items():
        same = records[0]["rules"] == "strict"
        strict = records if same else rescore(as_records(records), "strict")
        write_lines(run.evaluation_file(name), strict)


def create(run: Run, plan: Plan, more: Row | None = None) -> None:
    config, version = plan.config, FORMAT_VERSION
    if config.start:
        first = Run(Path(config.start))
        version = first.info()["format_version"]  # which says how its task file is read
        _inherit(first, run, plan.identity())
        config = replace(config, start=first.name)
    elif config.tasks:
        replace_file(run.tasks_file(config.tasks), read_bytes(config.tasks))
        config = replace(config, tasks=source_name(config.tasks))
    if config.model and not config.start and run_around(config.model):
        adapter = Path(config.model).expanduser().resolve()
        if (adapter / ADAPTER_CONFIG).exists():
            _copy_adapter(adapter, run)
            config = replace(config, model=str(adapter))
    if config.database:  # it may be large, so it is not copied
        config = replace(config, database=str(Path(config.database).expanduser().resolve()))
    if config.tasks:
        save_sides(run, plan.env, str(first.adapter) if config.start else config.model)
    if reward := own_reward(plan.env):
        more = {**(more or {}), "reward": keep_reward(run, reward)}
        config = replace(config, reward=tuple(map(str, reward.sources)))
    versions = {"polymath": polymath.__version__, "python": platform.python_version()}
    write_json(
        run.info_file,
        {
            "format_version": version,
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
            **(more or {}),
        },
    )
