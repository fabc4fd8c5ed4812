"""A run's problem, opened, and the side of the split that each was on."""

import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from polymath.core.environment import Environment, T
from polymath.core.task import SPLITS, Split
from polymath.envs import get_environment
from polymath.errors import InputError, first_line
from polymath.files.record import Note, check_answered
from polymath.files.splits import Sides, side_of, sides_of
from polymath.files.tasks import LOG_NOTE
from polymath.files.teacher import Teacher
from polymath.files.text import read_bytes, source_name
from polymath.problem import OpenProblem, Problem, TaskFile
from polymath.runs import migrations
from polymath.runs.folder import Run
from polymath.runs.recipe import Recipe
from polymath.runs.rewards import kept_reward
from polymath.runs.storage import replace_file, write_json


def open_new(recipe: Recipe, note: Note = LOG_NOTE) -> OpenProblem:
    """For training, which waits to be told about a column that may be needed."""
    if "-" in (recipe.problem.tasks, recipe.problem.test):
        raise InputError("A run keeps a copy of its tasks, so give a file, not standard input.")

    def ask(remark: str) -> None:
        check_answered([remark])
        note(remark)

    return recipe.problem.open(ask, seen_by(recipe.model))


def open_saved(run: Run, problem: Problem | None = None) -> OpenProblem:
    """With the run's own copies of its file and its reward, and split as it was then.

    `problem` is that of a run which goes on from it.
    """
    info, problem = run.info(), problem or run.config().problem
    reward = kept_reward(run) if problem.own_reward else None
    if not problem.tasks:
        return problem.open(reward=reward)
    path = run.tasks_file(problem.tasks)
    if migrations.has_flat_rows(info):
        game = migrations.with_flat_rows(get_environment(str(problem.env)), path)
        return OpenProblem(problem, game, problem.prompting.applied_to(game))
    copy = replace(in_copies(run, problem), columns=migrations.columns_of(info, problem.columns))
    return replace(copy.open(lambda _: None, _saved(run), reward=reward), problem=problem)


def in_copies(run: Run, problem: Problem) -> Problem:
    """The problem, reading the run's own copies of its files."""
    return _moved(problem, lambda role, path: str(run.tasks_file(path, role)))


def keep_copies(run: Run, problem: Problem) -> Problem:
    """Copy its files into the run. The problem that is returned has only their names."""

    def keep(role: str, path: str) -> str:
        replace_file(run.tasks_file(path, role), read_bytes(path))
        return source_name(path)

    return _moved(problem, keep)


def _moved(problem: Problem, move: Callable[[str, str], str]) -> Problem:
    """`move` is given each file's role and path."""

    def moved(role: str, teacher: Teacher | None) -> Teacher | None:
        return teacher and replace(teacher, answers=move(role, teacher.answers))

    earlier = (
        replace(one, path=move(f"mixed-{n}", one.path), teacher=moved(f"teacher-{n}", one.teacher))
        for n, one in enumerate(problem.earlier, start=1)
    )
    return replace(
        problem,
        tasks=problem.tasks and move("tasks", problem.tasks),
        test=problem.test and move("test", problem.test),
        teacher=moved("teacher", problem.teacher),
        earlier=tuple(earlier),
    )


def files_of(run: Run) -> tuple[TaskFile, ...]:
    """All that a run has read its tasks from, for a later one to mix in."""
    problem = in_copies(run, run.config().problem)
    problem = replace(problem, columns=migrations.columns_of(run.info(), problem.columns))
    prompt = problem.system_prompt if problem.reply_format == "plain" else None
    return *(replace(file, system_prompt=prompt) for file in problem.files), *problem.earlier


def run_around(adapter: str) -> Run | None:
    """The run that an adapter's folder is a part of."""
    folder = Path(adapter).expanduser()
    run = Run(folder.resolve().parent)
    return run if folder.is_dir() and run.info_file.exists() else None


def seen_by(model: str | None, built_in: bool = True) -> Sides:
    """An adapter that is trained further has seen the tasks of the run that made it."""
    return sides_in([run], built_in) if model and (run := run_around(model)) else {}


def save_sides(run: Run, env: Environment[Any], source: str | None) -> None:
    """With what `source`, the model that the run starts from, has seen before."""
    write_json(run.split_file, merged([sides_of(env), seen_by(source)]))


def sides_in(runs: Iterable[Run], built_in: bool = True) -> Sides:
    """Where these runs had each task. Without `built_in`, only the tasks of their files."""
    return merged(
        _saved(run) if run.split_file.exists() else sides_of(open_saved(run).env)
        for run in runs
        if built_in or run.config().problem.tasks or run.split_file.exists()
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
