"""Rows from JSON, however they are laid out: in lines, arrays, pairs, a wrapper or columns."""

from collections.abc import Iterator, Mapping
from itertools import chain, islice
from typing import Any

from polymath.errors import InputError
from polymath.files.chat_rows import is_chat
from polymath.files.columns import SCORE_NAMES, TASK_NAMES, Names, candidates, is_a_task, recognised
from polymath.files.header import numbered_columns
from polymath.files.json_text import parse_rows
from polymath.files.record import NOT_AN_OBJECT, Note, Row, at_line


def json_rows(text: str, source: str, names: Names, note: Note) -> Iterator[Row]:
    parsed = parse_rows(text, source)
    first = list(islice(parsed, 2))
    alone, header = len(first) == 1, list[str]()
    if first and _is_a_header(first[0][1], names):
        header = first.pop(0)[1]
    for line, values in chain(first, parsed):
        if not isinstance(values, dict):
            yield _row(source, line, "line", values, header)
            continue
        is_row = isinstance(values.get("question"), str) or any(map(is_chat, values.values()))
        if is_row or not (lists := at_line(source, "line", line, _wrapped, values, names, alone)):
            yield Row(source, line, values)
            continue
        if len(lists) > 1:
            note(f"{source}: {', '.join(map(repr, lists)):.100} were read as one set.")
        outer = {key: value for key, value in values.items() if isinstance(value, str)}
        for name, inner in lists.items():
            where = f"{source}, {name!r:.40}" if len(lists) > 1 else source
            for at, one in enumerate(inner, start=1):
                if isinstance(one, dict):
                    yield Row(where, at, one, "item", outer=outer)
                else:
                    yield _row(where, at, "item", one, header)


def _row(source: str, line: int, unit: str, value: Any, header: list[str]) -> Row:
    """From a value that is no object. A list is a conversation, or a row's cells."""
    if is_chat(value):
        return Row(source, line, {"messages": value}, unit)
    if isinstance(value, list) and len(value) > 1:
        columns = [*header, *numbered_columns(len(value))[len(header) :]]
        return Row(source, line, dict(zip(columns, value, strict=False)), unit)
    fault = str(value) if isinstance(value, InputError) else NOT_AN_OBJECT
    return Row(source, line, {}, unit, fault=fault)


def _is_a_header(value: Any, names: Names) -> bool:
    texts = isinstance(value, list) and all(isinstance(cell, str) for cell in value)
    return texts and recognised(value, names) > 1


def _asks(keys: list[str]) -> bool:
    """Whether these are a row's keys. A wrapper may well have a `task`, such as "trivia"."""
    return recognised(keys, TASK_NAMES) > 0 or recognised(keys, SCORE_NAMES) > 1


def _wrapped(values: Mapping[str, Any], names: Names, alone: bool) -> dict[str, list[Any]]:
    """The rows of `{"data": [...]}` or of an object of columns, where it is no row itself.

    Unless it is `alone` in its file, an object with a list is a row until the list shows otherwise.
    """
    single = [key for key, value in values.items() if not isinstance(value, dict | list)]
    lists = {
        k: v for k, v in values.items() if v and isinstance(v, list) and type(v[0]) in (dict, list)
    }
    if single and (not lists or _asks([key for key in values if key not in lists])):
        return {}
    of_objects = {key: value[0] for key, value in lists.items() if type(value[0]) is dict}
    of_tasks = [
        key
        for key, first in of_objects.items()
        if is_a_task(first) or recognised(first, SCORE_NAMES) > (0 if alone else 1)
    ]
    if of_tasks:
        return {key: lists[key] for key in of_tasks}
    if single or recognised(values, SCORE_NAMES) < 2:
        is_a_row = candidates(single, SCORE_NAMES) or (not alone and single)
        holds_rows = len(lists) == 1 and not (is_a_row or recognised(values, names) > 1)
        return lists if holds_rows else {}
    if not alone and not all(isinstance(value, list) for value in values.values()):
        return {}
    # pandas writes {"question": {"0": ...}}, and datasets {"question": [...]}.
    columns = {k: v if isinstance(v, dict) else dict(enumerate(v)) for k, v in values.items()}
    index = next(iter(columns.values())).keys()
    if any(column.keys() != index for column in columns.values()):
        raise InputError("The columns differ in length. Write one object for each row.")
    return {"": [{name: column[at] for name, column in columns.items()} for at in index]}
