"""`polymath tasks`: a task file as it was understood."""

import gc
import json
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from polymath.cli import options
from polymath.cli.output import note, one_line
from polymath.core.environment import Environment
from polymath.core.task import SPLITS, Task, has_key, key_of
from polymath.grading.key import Kind
from polymath.grading.whole import item_set, json_value
from polymath.problem import Problem

_LINES_AT_ONCE = 1000
_SAMPLE = 12  # tasks
_FIELD_NAMES: dict[type, tuple[str, ...]] = {}


def tasks(
    file: Annotated[Path, typer.Argument(metavar="FILE", help=options.FILE_HELP)],
    env: Annotated[
        str | None,
        typer.Option("--env", metavar="NAME", help="By default, the one that shorten picks."),
    ] = None,
    column: options.ColumnOption = None,
    sheet: options.SheetOption = None,
    as_json: options.JsonOption = False,
    every: Annotated[bool, typer.Option("--all", help="Show every task, not a sample.")] = False,
) -> None:
    """Show how a task file is read: a sample of its tasks, and a summary."""
    from polymath.results.task_set import sizes, too_small

    with _no_collection():
        columns = options.columns_of(column, sheet)
        opened = Problem(env=env, tasks=str(file), columns=columns).open(note)
        environment = opened.env
        rows, found = opened.file, opened.tasks
        assert rows is not None
        rows.tell_unread(note)
        split_of = {task.id: split for split in SPLITS for task in environment.tasks(split)}
        line = _json_line if as_json else _plain_line
        shown = found if as_json or every else found[:: math.ceil(len(found) / _SAMPLE)]
        for start in range(0, len(shown), _LINES_AT_ONCE):
            some = shown[start : start + _LINES_AT_ONCE]
            print("\n".join(line(environment, task, split_of[task.id]) for task in some))
    if not as_json:
        if len(shown) < len(found):
            print(f"These are {len(shown)} of the tasks. --all shows every one.")
        print(
            "Columns:", ", ".join(f"{field} = {name!r}" for field, name in rows.column_of.items())
        )
        if kinds := Counter(str(key_of(task).kind) for task in found if has_key(task)):
            print("Answers:", ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common()))
        print(f"{sizes(environment)}, to be scored by {opened.scorer}.")
    if warning := too_small(environment):
        note(warning)


@contextmanager
def _no_collection() -> Iterator[None]:
    """Tasks hold no cycles, and the collector would search a large set for them many times."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _plain_line(env: Environment[Any], task: Task, split: str) -> str:
    key, kind = env.answer_key(task), f"{key_of(task).kind:<10} " if has_key(task) else ""
    return f"{split:<10} {task.difficulty:<6} {kind}{one_line(task.question)} -> {one_line(key)}"


def _json_line(env: Environment[Any], task: Task, split: str) -> str:
    return json.dumps({**_as_row(env, task), "split": split})


def _as_row(env: Environment[Any], task: Task) -> dict[str, Any]:
    """The task's fields that hold anything, laid out flat as in a task file."""
    row: dict[str, Any] = {}
    for name in _field_names(type(task)):
        value = getattr(task, name)
        if not isinstance(value, str) and is_dataclass(value):
            row |= {inner: getattr(value, inner) for inner in _field_names(type(value))}
        else:
            row[name] = value
    row |= dict.fromkeys(("chat", "cluster"))
    if env.write_task:
        row["context"] = env.write_task(task).get("context")
    if has_key(task):
        key = key_of(task)
        row |= dict.fromkeys(("kind", "options", "worked", "tools", "free_text"))
        row["answer_type"] = str(key.kind)
        row["choices" if key.kind is Kind.CHOICE else "labels"] = [*key.options] or None
        if key.kind is Kind.JSON and len(key.answer) == 1:
            row["answer"] = json_value.parse(key.answer[0])
        elif key.kind is Kind.SET:
            row["answer"] = item_set.items_in(key.answer[0])
    if "answers" in row:
        row["answer"] = tuple(map(str, row.pop("answers"))) or row.pop("expression")
    return {name: _plainest(value) for name, value in row.items() if value not in ("", (), None)}


def _field_names(kind: Any) -> tuple[str, ...]:
    if kind not in _FIELD_NAMES:
        _FIELD_NAMES[kind] = tuple(field.name for field in fields(kind))
    return _FIELD_NAMES[kind]


def _plainest(value: Any) -> Any:
    """A single alternative is written without its list."""
    if not isinstance(value, tuple):
        return value
    return value[0] if len(value) == 1 and isinstance(value[0], str) else [*map(_plainest, value)]
