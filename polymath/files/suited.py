"""The environment that suits a file, where none is named."""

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

_SAMPLED = 200
_MOST_RATINGS = 6  # different answers
_MOSTLY = 0.75


def suited(file: TaskRows, note: Note) -> tuple[Environment[Any], list[Task]]:
    """`math` where the answers are results to work out, and `budget` for all others."""
    env, notes = get_environment("budget"), list[str]()
    tasks = tasks_from(env, file, notes.append)
    if _are_worked_out(env, tasks):
        math, for_math = get_environment("math"), list[str]()
        try:
            problems = tasks_from(math, file, for_math.append)
        except InputError:
            problems = []
        if len(problems) >= 0.9 * len(tasks):
            env, tasks, notes = math, problems, for_math
    for told in notes:
        note(told)
    return env, tasks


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
