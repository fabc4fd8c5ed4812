"""Values deep inside a row, named by a path such as `response.choices[0].message`."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from polymath.files.columns import FILE_SETTINGS, Columns, plain_name
from polymath.files.list_cells import as_literal
from polymath.grading.kinds import read_kind

_STEP = re.compile(r"[^.\[\]]+")
_MOST_DEPTH = 6


def at_path(values: Mapping[str, Any], path: str) -> Any:
    """Raises LookupError where there is none. A cell that spells out JSON is read as that."""
    value: Any = values
    for step in map(str.strip, _STEP.findall(path)):
        value = as_literal(value) if isinstance(value, str) else value
        if isinstance(value, list) and re.fullmatch(r"-?\d{1,9}", step):
            value = value[int(step)]
        elif isinstance(value, Mapping):
            value = value[next((key for key in value if key.casefold() == step.casefold()), step)]
        else:
            raise LookupError(path)
    if value is values:
        raise LookupError(path)
    return value


def with_named_paths(values: Mapping[str, Any], columns: Columns) -> Mapping[str, Any]:
    """With a column for each name that is a path, a sum of columns, or a kind of answer."""
    found: dict[str, Any] = {}
    for field, name in columns.items():
        if not name or field in FILE_SETTINGS or plain_name(name) in map(plain_name, values):
            continue
        with suppress(LookupError):
            if field == "answer_type" and read_kind(name):
                found[name] = name
            elif field == "context" and "+" in name:
                parts = (at_path(values, part) for part in name.split("+"))
                found[name] = [str(part) for part in parts if part is not None]
            else:
                found[name] = at_path(values, name)
    return {**values, **found} if found else values


def walk(value: Any, path: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Each value with its path, outermost first. A list is followed into its ends only."""
    if depth < 2 and isinstance(value, str) and value.startswith(('{"', '[{"')):  # a table's cell
        value = as_literal(value)
    if path:
        yield path, value
    if depth == _MOST_DEPTH:
        return
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from walk(inner, f"{path}.{key}" if path else key, depth + 1)
    elif isinstance(value, list) and value and isinstance(value[0], Mapping | list):
        for place in (0, -1)[: len(value)]:
            yield from walk(value[place], f"{path}[{place}]", depth + 1)


def find_path(values: Mapping[str, Any], wanted: Callable[[Any], bool]) -> str | None:
    return next((path for path, value in walk(values) if wanted(value)), None)


def leaf_paths(values: Mapping[str, Any]) -> list[str]:
    return [path for path, value in walk(values) if not isinstance(value, Mapping | list)]
