"""`polymath tasks`: a task file as it was understood."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from polymath.cli import options
from polymath.cli.output import note, one_line, print_json
from polymath.core.task import SPLITS, Task
from polymath.envs import get_environment
from polymath.files.tasks import default_environment, read_tasks, with_tasks


def tasks(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="JSON Lines or a JSON array; - reads stdin.")
    ],
    env: Annotated[
        str | None,
        typer.Option("--env", metavar="NAME", help="By default, the first that takes task files."),
    ] = None,
    as_json: options.JsonOption = False,
) -> None:
    """Show how a task file is read, and the split that each task falls in."""
    environment = default_environment() if env is None else get_environment(env)
    found = read_tasks(environment, file, note=note)
    divided = with_tasks(environment, found)
    split_of = {task.id: split for split in SPLITS for task in divided.tasks(split)}
    for task in found:
        split, key = split_of[task.id], environment.answer_key(task)
        if as_json:
            print_json({**_as_row(task), "split": split})
        else:
            print(f"{split:<10} {task.difficulty:<6} {one_line(task.question)} -> {one_line(key)}")
    if not as_json:
        sizes = Counter(split_of.values())
        print(f"{len(found):,} tasks:", ", ".join(f"{sizes[name]:,} {name}" for name in SPLITS))


def _as_row(task: Task) -> dict[str, Any]:
    """The task's fields that hold anything, laid out flat as in a task file."""
    row: dict[str, Any] = {}
    for name, value in asdict(task).items():
        row |= value if isinstance(value, dict) else {name: value}
    if "answers" in row:
        row["answer"] = tuple(map(str, row.pop("answers")))
    return {name: _plainest(value) for name, value in row.items() if value not in ("", (), None)}


def _plainest(value: Any) -> Any:
    """A single alternative is written without its list."""
    if not isinstance(value, tuple):
        return value
    return value[0] if len(value) == 1 and isinstance(value[0], str) else [*map(_plainest, value)]
