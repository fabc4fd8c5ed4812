"""`polymath tasks`: a task file as it was understood."""

from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from polymath.cli import options
from polymath.cli.output import note, one_line, print_json
from polymath.core.environment import Environment
from polymath.core.task import SPLITS, Task
from polymath.envs import get_environment
from polymath.files.tasks import default_environment, read_tasks, with_tasks


def tasks(
    file: Annotated[Path, typer.Argument(metavar="FILE", help=options.FILE_HELP)],
    env: Annotated[
        str | None,
        typer.Option("--env", metavar="NAME", help="By default, the first that takes task files."),
    ] = None,
    as_json: options.JsonOption = False,
) -> None:
    """Show how a task file is read, and the split that each task falls in."""
    from polymath.analysis.task_set import sizes, too_small

    environment = default_environment() if env is None else get_environment(env)
    found = read_tasks(environment, file, note=note)
    divided = with_tasks(environment, found)
    split_of = {task.id: split for split in SPLITS for task in divided.tasks(split)}
    for task in found:
        split = split_of[task.id]
        if as_json:
            print_json({**_as_row(environment, task), "split": split})
        else:
            key = environment.answer_key(task)
            print(f"{split:<10} {task.difficulty:<6} {one_line(task.question)} -> {one_line(key)}")
    if not as_json:
        print(sizes(divided))
    if warning := too_small(divided):
        note(warning)


def _as_row(env: Environment[Any], task: Task) -> dict[str, Any]:
    """The task's fields that hold anything, laid out flat as in a task file."""
    row: dict[str, Any] = {}
    for name, value in _fields(task).items():
        row |= _fields(value) if is_dataclass(value) else {name: value}
    if env.write_task:
        row["context"] = env.write_task(task).get("context")
    if "answers" in row:
        row["answer"] = tuple(map(str, row.pop("answers")))
    return {name: _plainest(value) for name, value in row.items() if value not in ("", (), None)}


def _fields(thing: Any) -> dict[str, Any]:
    return {field.name: getattr(thing, field.name) for field in fields(thing)}


def _plainest(value: Any) -> Any:
    """A single alternative is written without its list."""
    if not isinstance(value, tuple):
        return value
    return value[0] if len(value) == 1 and isinstance(value[0], str) else [*map(_plainest, value)]
