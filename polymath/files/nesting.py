"""Questions that are nested under a passage, as in SQuAD and RACE, as rows of their own."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from polymath.files.columns import (
    LAYOUT_NAMES,
    TASK_NAMES,
    Columns,
    candidates,
    is_a_task,
    recognised,
)
from polymath.files.record import NOT_AN_OBJECT, Row


def unnested(row: Row, columns: Columns) -> Iterator[Row]:
    """Each has what stands around it. A column that a person has named is never taken apart."""
    values = {**row.outer, **row.values} if _holds_a_passage(row.outer) else row.values
    if parallel := _side_by_side(row.values):
        for at in range(len(values["questions"])):
            yield Row(row.source, 0, {**values, **{key: values[key][at] for key in parallel}})
        return
    nests = (key for key, value in row.values.items() if _holds_questions(value))
    nest = next((key for key in nests if key not in columns.values()), None)
    if nest is None or (nest != "questions" and recognised(row.values, TASK_NAMES)):
        yield row if values is row.values else row.having(values)
        return
    around = {key: value for key, value in values.items() if key != nest}
    for inner in values[nest]:
        if isinstance(inner, dict):
            yield from unnested(Row(row.source, 0, {**around, **inner}), columns)
        else:
            yield replace(row, fault=NOT_AN_OBJECT)


def _side_by_side(values: Mapping[str, Any]) -> list[str]:
    """The columns that list a passage's questions, options and answers in step."""
    asked = values.get("questions")
    if not (isinstance(asked, list) and asked and isinstance(asked[0], str)):
        return []
    return [key for key, v in values.items() if isinstance(v, list) and len(v) == len(asked)]


def _holds_a_passage(outer: Mapping[str, Any]) -> bool:
    return bool(outer) and "context" in candidates(["question", *outer], LAYOUT_NAMES)


def _holds_questions(value: object) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) and (
        is_a_task(first) or any(map(_holds_questions, first.values()))
    )
