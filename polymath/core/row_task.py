"""A row of a person's file with all its columns, for their own reward. It may have no answer."""

import contextlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from polymath.core import question
from polymath.core.question import Question
from polymath.core.task import Task
from polymath.core.task_rows import content_id, read_question, with_context
from polymath.errors import InputError
from polymath.grading.key import UNHASHED, Kind
from polymath.grading.numbers import find_numbers
from polymath.grading.text import normalise

# Keys of a row, beside its fields.
COLUMNS, PLACE, CELL = "file_columns", "file_place", "file_answer"


@dataclass(frozen=True, kw_only=True)
class RowTask(Task):
    columns: Mapping[str, Any]  # as the file has them
    place: str = field(default="", metadata=UNHASHED, repr=False)  # "mine.csv, line 3"
    cell: str = field(default="", metadata=UNHASHED)  # the answer as the file spells it

    @property
    def cells(self) -> dict[str, Any]:
        """Its columns, and the members of those that are objects, as in `metadata.solution`."""
        cells = [*self.columns.items()]
        for name, cell in cells:
            members = cell.items() if isinstance(cell, dict) else ()
            cells += ((f"{name}.{member}", value) for member, value in members)
        return dict(cells)

    @property
    def name(self) -> str:
        return self.place or f"task {self.id}"


@dataclass(frozen=True, kw_only=True)
class AnsweredRowTask(RowTask, Question):
    """Its key gives an accuracy that does not rest on the reward."""


def spelled(cell: object) -> str:
    return (
        json.dumps(cell, ensure_ascii=False, default=str)
        if isinstance(cell, list | dict)
        else str(cell)
    )


def without_key(task: RowTask) -> RowTask:
    return RowTask(**{one.name: getattr(task, one.name) for one in fields(RowTask)})


def read_task(row: Mapping[str, Any]) -> RowTask:
    """An answer or a difficulty that cannot be read is only a column, for the reward to read."""
    asked = with_context(read_question(row), row.get("context"))
    own: dict[str, Any] = {"columns": dict(row.get(COLUMNS) or row), "place": row.get(PLACE, "")}
    for values in (row, {**row, "difficulty": None}):
        with contextlib.suppress(InputError):
            task = question.read_task(values)
            to_work_out = task.key.kind is Kind.NUMBER and not task.key.context
            key = replace(task.key, worked=to_work_out and bool(find_numbers(asked)))
            cell = spelled(row.get(CELL, row.get("answer")))
            return AnsweredRowTask(**{**vars(task), "key": key}, cell=cell, **own)
    return RowTask(id=content_id(asked), question=asked, topic=normalise(asked) or asked, **own)


def write_task(task: RowTask) -> dict[str, Any]:
    keyed = question.write_task(task) if isinstance(task, Question) else {}
    return {**keyed, COLUMNS: task.columns}
