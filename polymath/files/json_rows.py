"""Rows from JSON, however they are laid out: in lines, arrays, a wrapper or columns."""

from collections.abc import Iterator, Mapping
from typing import Any

from polymath.errors import InputError
from polymath.files.chat_rows import is_chat
from polymath.files.columns import SCORE_NAMES, TASK_NAMES, fields, recognised
from polymath.files.json_text import parse_rows
from polymath.files.record import NOT_AN_OBJECT, Note, Row, at_line


def json_rows(text: str, source: str, note: Note) -> Iterator[Row]:
    for line, values in parse_rows(text, source):
        if not isinstance(values, dict):
            fault = str(values) if isinstance(values, InputError) else NOT_AN_OBJECT
            yield Row(source, line, {}, fault=fault)
            continue
        is_row = isinstance(values.get("question"), str) or any(map(is_chat, values.values()))
        if is_row or not (lists := at_line(source, "line", line, _wrapped, values)):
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
                    yield Row(where, at, {}, "item", fault=NOT_AN_OBJECT)


def _asks(keys: list[str]) -> bool:
    """Whether these are a row's keys. A wrapper may well have a `task`, such as "trivia"."""
    return recognised(keys, TASK_NAMES) > 0 or recognised(keys, SCORE_NAMES) > 1


def _wrapped(values: Mapping[str, Any]) -> dict[str, list[Any]]:
    """The rows of `{"data": [...]}` or of an object of columns, where it is no row itself."""
    single = [key for key, value in values.items() if not isinstance(value, dict | list)]
    lists = {k: v for k, v in values.items() if v and isinstance(v, list) and type(v[0]) is dict}
    if single and (not lists or _asks([key for key in values if key not in lists])):
        return {}
    if of_tasks := {k: v for k, v in lists.items() if recognised(v[0], SCORE_NAMES)}:
        return of_tasks
    if single or recognised(values, SCORE_NAMES) < 2:
        return lists if len(lists) == 1 and not fields(single, SCORE_NAMES) else {}
    # pandas writes {"question": {"0": ...}}, and datasets {"question": [...]}.
    columns = {k: v if isinstance(v, dict) else dict(enumerate(v)) for k, v in values.items()}
    index = next(iter(columns.values())).keys()
    if any(column.keys() != index for column in columns.values()):
        raise InputError("The columns differ in length. Write one object for each row.")
    return {"": [{name: column[at] for name, column in columns.items()} for at in index]}
