"""The environment that suits a file, where none is named."""

import random
from dataclasses import replace
from typing import Any

from polymath.core.environment import Environment
from polymath.core.task import Task, key_of
from polymath.envs import get_environment
from polymath.errors import InputError
from polymath.files.layouts import TaskRows
from polymath.files.record import Note
from polymath.files.tasks import tasks_from
from polymath.grading.key import Kind
from polymath.grading.numbers import find_numbers
from polymath.grading.text import normalise

_ROWS_TRIED, _SAMPLED = 1000, 200
_MOST_RATINGS = 6  # different answers
_MOSTLY = 0.75


def suited(file: TaskRows, note: Note) -> tuple[Environment[Any], list[Task]]:
    """`math` where the answers are results to work out, and `budget` for all others."""
    env = get_environment("math" if _suits_math(file) else "budget")
    return env, tasks_from(env, file, note)


def _suits_math(file: TaskRows) -> bool:
    """A large file is judged by a sample, so that it is read only once."""
    if len(file.rows) > _ROWS_TRIED:
        file = replace(file, rows=random.Random(0).sample(file.rows, _ROWS_TRIED))
    budget, math = map(get_environment, ("budget", "math"))
    try:
        tasks = tasks_from(budget, file, lambda _: None)
        if not _are_worked_out(budget, tasks):
            return False
        return len(tasks_from(math, file, lambda _: None)) >= 0.9 * len(tasks)
    except InputError:
        return False


def _are_worked_out(env: Environment[Any], tasks: list[Task]) -> bool:
    keys = [env.answer_key(task) for task in tasks if not key_of(task).kind.is_whole]
    # "18 apples" and "$1,250" are numbers, and "March 19, 2025" and "Apollo 11" are not.
    numeric = sum(key.lstrip("$€£-.([")[:1] in set("0123456789\\") for key in keys)
    dates = sum(
        key.kind is Kind.DATE and not key.answer[0].isdecimal() for key in map(key_of, tasks)
    )
    if numeric - dates < _MOSTLY * len(tasks):
        return False
    # A year that is asked with no number to work from is a fact, and a rating is a label.
    sample = tasks[:: len(tasks) // _SAMPLED + 1]
    given = sum(bool(find_numbers(task.question)) for task in sample)
    copied = sum(stands_in_question(env, task) for task in sample)
    varied = len(set(keys)) > min(_MOST_RATINGS, len(keys) // 4)
    return 2 * given >= len(sample) and varied and copied < _MOSTLY * len(sample)


def stands_in_question(env: Environment[Any], task: Task) -> bool:
    key = env.answer_key(task).partition(" / ")[0]
    return f" {normalise(key)} " in f" {normalise(task.question)} "
