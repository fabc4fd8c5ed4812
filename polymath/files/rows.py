"""A file as numbered rows with known keys, whatever its format and its column names."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from polymath.errors import InputError
from polymath.files.columns import SCORE_NAMES, TASK_NAMES, Names, fields, hidden_answer, recognised
from polymath.files.delimited import delimited_rows
from polymath.files.json_text import parse_rows
from polymath.files.record import MAX_ROWS, Note, Row, at_line, too_many_rows
from polymath.files.text import decode, read_bytes, source_name

_LOG = logging.getLogger(__name__)
_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_JSON_START = re.compile(r"(?:\s|(?:#|//|```).*\n)*+(?:\{|\[\s*[{\]])")
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"


def read_rows(path: str | Path, names: Names = SCORE_NAMES, note: Note = _LOG.warning) -> list[Row]:
    """The rows of a file, or of standard input for `-`. There is always at least one."""
    source = source_name(path)
    rows: list[Row] = []
    renamings: dict[tuple[str, ...], dict[str, str]] = {}
    for row in _parse(read_bytes(path), source, names, note):
        if all(value in (None, "") for value in row.values.values()) and row.values:
            continue
        if len(rows) == MAX_ROWS:
            raise too_many_rows(source)
        if (keys := tuple(row.values)) not in renamings:
            known = row.read(lambda values: fields(values, names))
            renamings[keys] = {key: field for key, field in known.items() if key != field}
        if renaming := renamings[keys]:
            row = Row(
                row.source,
                row.line,
                {renaming.get(k, k): v for k, v in row.values.items()},
                row.unit,
            )
        rows.append(row)
    if not rows:
        raise InputError(f"{source} has no rows. Give a question and an answer in each.")
    renamed = {key: field for renaming in renamings.values() for key, field in renaming.items()}
    if told := [f"{key!r:.40} as the {f}" for key, f in renamed.items() if key.lower() != f]:
        note(f"{source}: read {', '.join(told[:10])}.")
    if hidden := next(filter(None, map(hidden_answer, renamings)), None):
        note(
            f"{source}: {hidden!r:.40} was ignored, since the keywords are the answer key. "
            "To grade by it, remove the keywords."
        )
    return rows


def _parse(data: bytes, source: str, names: Names, note: Note) -> Iterable[Row]:
    """The one place that tells formats apart. It goes by content, since names are often wrong."""
    # These two libraries are imported late, so that `score` starts quickly.
    if data.startswith(b"PK\x03\x04"):
        from polymath.files.workbook import workbook_rows

        return workbook_rows(data, source, names, note)
    if data.startswith(b"PAR1"):
        from polymath.files.parquet import parquet_rows

        return parquet_rows(data, source)
    if data.startswith(_OLD_WORKBOOK):
        raise InputError(f"{source} is an old or a locked workbook. Save it as XLSX or CSV.")
    text = decode(data, source, note)
    if Path(source).suffix.lower() in _JSON_SUFFIXES or _JSON_START.match(text):
        return _json_rows(text, source, note)
    return delimited_rows(text, source, names, note)


def _json_rows(text: str, source: str, note: Note) -> Iterator[Row]:
    for line, values in parse_rows(text, source):
        if not isinstance(values, dict):
            raise InputError(f"{source}, line {line}: A row must be a JSON object, in braces.")
        if isinstance(values.get("question"), str) or not (
            lists := at_line(source, "line", line, _wrapped, values)
        ):
            yield Row(source, line, values)
            continue
        if len(lists) > 1:
            note(f"{source}: {', '.join(map(repr, lists)):.100} were read as one set.")
        for name, inner in lists.items():
            where = f"{source}, {name!r:.40}" if len(lists) > 1 else source
            for at, one in enumerate(inner, start=1):
                if not isinstance(one, dict):
                    raise InputError(f"{where}, item {at}: A row must be a JSON object, in braces.")
                yield Row(where, at, one, "item")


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
