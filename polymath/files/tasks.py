"""A person's own tasks, read from a file."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from polymath.core.environment import Environment, T
from polymath.envs import environment_names, get_environment
from polymath.errors import InputError
from polymath.files.columns import TASK_NAMES
from polymath.files.record import Note
from polymath.files.rows import read_rows

_REPEATS_NAMED = 5
_LOG = logging.getLogger(__name__)


def default_environment() -> Environment[Any]:
    """The first registered environment that reads task rows."""
    return next(env for env in map(get_environment, environment_names()) if env.read_task)


def read_tasks(env: Environment[T], path: str | Path, note: Note = _LOG.warning) -> list[T]:
    """A file's tasks, each with its own id. Exact repeats are left out, and `note` is told."""
    if env.read_task is None:
        raise InputError(
            f"{env.name} makes its own tasks and takes no task file. "
            f"Leave the file out, or use {default_environment().name}."
        )
    rows = read_rows(path, TASK_NAMES, note)
    tasks: list[T] = []
    first_of_id: dict[str, tuple[T, int]] = {}
    first_line: dict[str, int] = {}
    uses_of_id: dict[str, int] = {}
    repeats: list[str] = []
    for row in rows:
        task = row.read(env.read_task)
        if task.id not in first_of_id:
            first_of_id[task.id] = task, row.line
            tasks.append(task)
            continue
        first, line = first_of_id[task.id]
        first_line.setdefault(repr(first), line)
        content = repr(task)  # a task may hold a list, so it need not be hashable
        if content in first_line:
            repeats.append(f"{row.unit} {row.line} repeats {row.unit} {first_line[content]}")
            continue
        first_line[content] = row.line
        uses = uses_of_id[task.id] = uses_of_id.get(task.id, 1) + 1
        tasks.append(replace(task, id=f"{task.id}#{uses}"))
    if repeats:
        named = ", ".join(repeats[:_REPEATS_NAMED]) + ", …" * (len(repeats) > _REPEATS_NAMED)
        note(f"{rows[0].source}: left out {len(repeats):,} of {len(rows):,} rows ({named}).")
    return tasks
