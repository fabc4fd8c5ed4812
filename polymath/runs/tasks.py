"""A run's tasks, and the side of the split that each was on."""

import json
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from polymath.core.environment import Environment, T
from polymath.core.prompting import with_thinking
from polymath.core.task import SPLITS, Split
from polymath.envs import custom, get_environment
from polymath.errors import InputError, first_line
from polymath.files.columns import Columns
from polymath.files.custom import open_custom
from polymath.files.layouts import read_task_rows
from polymath.files.record import Note, check_answered
from polymath.files.splits import Sides, side_of, sides_of, with_tasks
from polymath.files.tasks import LOG_NOTE, read_format_1_tasks, read_tasks
from polymath.rewards.own import OwnReward
from polymath.runs.config import RunConfig
from polymath.runs.folder import Run
from polymath.runs.rewards import kept_reward
from polymath.runs.storage import write_json


def open_environment(
    config: RunConfig, run: Run | None = None, note: Note = LOG_NOTE
) -> Environment[Any]:
    """With `run`, a task file is read from the run's own copy, and split as it was then."""
    if config.tasks == "-":
        raise InputError("A run keeps a copy of its tasks, so give a file, not standard input.")
    if config.own_reward or config.env == custom.NAME:
        return with_thinking(_open_custom(config, run, note), config.thinking)
    env = config.prompting.applied_to(get_environment(config.env))
    if not config.tasks:
        return env
    if run is None:
        tasks = read_tasks(env, config.tasks, _asking(note), config.columns)
        return with_tasks(env, tasks, seen_by(config.model))
    path = run.tasks_file(config.tasks)
    if run.info()["format_version"] == 1:
        return with_tasks(env, read_format_1_tasks(env, path), by_story=False)
    return with_tasks(env, read_tasks(env, path, lambda _: None, _columns(config)), _saved(run))


def _asking(note: Note) -> Note:
    def told(remark: str) -> None:
        check_answered([remark])
        note(remark)

    return told


def _columns(config: RunConfig) -> Columns:
    """A run that was never asked what a choice's number means counted from 0."""
    return {"numbering": "0", **(config.columns or {})}


def _open_custom(config: RunConfig, run: Run | None, note: Note) -> Environment[Any]:
    reward = None
    if config.own_reward:
        reward = kept_reward(run) if run else OwnReward.of(config.reward, config.rubric)
    return open_custom(
        reward,
        run.tasks_file(config.tasks) if run and config.tasks else config.tasks,
        env=config.env,
        system_prompt=config.system_prompt,
        columns=_columns(config) if run else config.columns,
        known=_saved(run) if run and config.tasks else seen_by(config.model),
        note=(lambda _: None) if run else note,
    )


def system_prompts_differ(run: Run) -> bool:
    """Whether its rows had their own, each of which then stood above its question."""
    config = run.config()
    path = run.tasks_file(config.tasks or "")
    rows = read_task_rows(path, lambda _: None, _columns(config), not config.own_reward).rows
    return len({row.values.get("system") or None for row in rows if not row.fault}) > 1


def run_around(adapter: str) -> Run | None:
    """The run that an adapter's folder is a part of."""
    folder = Path(adapter).expanduser()
    run = Run(folder.resolve().parent)
    return run if folder.is_dir() and run.info_file.exists() else None


def seen_by(model: str | None) -> Sides:
    """An adapter that is trained further has seen the tasks of the run that made it."""
    return sides_in([run]) if model and (run := run_around(model)) else {}


def save_sides(run: Run, env: Environment[Any], source: str | None) -> None:
    """With what `source`, the model that the run starts from, has seen before."""
    write_json(run.split_file, merged([sides_of(env), seen_by(source)]))


def sides_in(runs: Iterable[Run], built_in: bool = True) -> Sides:
    """Where these runs had each task. Without `built_in`, only the tasks of their files."""
    return merged(
        _saved(run) if run.split_file.exists() else sides_of(open_environment(run.config(), run))
        for run in runs
        if built_in or run.config().tasks or run.split_file.exists()
    )


def merged(several: Iterable[Sides]) -> Sides:
    """Where they differ, training counts before validation, and that before the test."""
    known: dict[str, Split] = {}
    for sides in several:
        for key, split in sides.items():
            known[key] = min(split, known.get(key, split), key=SPLITS.index)
    return known


def unseen(env: Environment[T], known: Sides) -> Environment[T]:
    """Without the held-out tasks that a run has trained or validated on."""
    if not known:
        return env
    tasks = env.tasks

    @cache
    def held_out(split: Split) -> list[T]:
        earlier = SPLITS[: SPLITS.index(split)]
        return [task for task in tasks(split) if side_of(task, known) not in earlier]

    return replace(env, tasks=held_out)


def _saved(run: Run) -> Sides:
    try:
        sides: Sides = json.loads(run.split_file.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(
            f"The split of run {run.name} cannot be read ({first_line(error)}). "
            f"Restore its {run.split_file.name}."
        ) from error
    return sides
