"""A file as numbered rows with known keys, whatever its format and its column names."""

import logging
import re
from collections.abc import Iterable
from pathlib import Path

from polymath.errors import InputError
from polymath.files.columns import SCORE_NAMES, Names, fields, hidden_answer
from polymath.files.delimited import delimited_rows
from polymath.files.json_rows import json_rows
from polymath.files.record import MAX_ROWS, Caution, Note, Row, too_many_rows
from polymath.files.suspicions import ignored_choices
from polymath.files.text import decode, read_bytes, source_name

_LOG = logging.getLogger(__name__)
_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_JSON_START = re.compile(r"(?:\s|(?:#|//|```).*\n)*+(?:\{|\[\s*[{\]])")
_Renamings = dict[tuple[str, ...], dict[str, str]]  # for each set of keys, the field of each
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"


def read_rows(path: str | Path, names: Names = SCORE_NAMES, note: Note = _LOG.warning) -> list[Row]:
    """The rows of a file, or of standard input for `-`. There is always at least one."""
    source = source_name(path)
    rows: list[Row] = []
    renamings: _Renamings = {}
    for row in _parse(read_bytes(path), source, names, note):
        if all(value in (None, "") for value in row.values.values()) and row.values:
            continue
        if len(rows) == MAX_ROWS:
            raise too_many_rows(source)
        if (keys := tuple(row.values)) not in renamings:
            known = row.read(lambda values: fields(values, names))
            renamings[keys] = {key: field for key, field in known.items() if key != field}
        if renaming := renamings[keys]:
            values = {renaming.get(key, key): value for key, value in row.values.items()}
            row = Row(row.source, row.line, values, row.unit)
        rows.append(row)
    if not rows:
        raise InputError(f"{source} has no rows. Give a question and an answer in each.")
    _tell_columns(source, renamings, note)
    return rows


def _tell_columns(source: str, renamings: _Renamings, note: Note) -> None:
    """Which columns were read under another name, and which were ignored but look important."""
    renamed = {key: field for renaming in renamings.values() for key, field in renaming.items()}
    if told := [f"{key!r:.40} as the {f}" for key, f in renamed.items() if key.lower() != f]:
        note(f"{source}: read {', '.join(told[:10])}.")
    if hidden := next(filter(None, map(hidden_answer, renamings)), None):
        note(
            f"{source}: {hidden!r:.40} was ignored, since the keywords are the answer key. "
            "To grade by it, remove the keywords."
        )
    others = dict.fromkeys(key for keys in renamings for key in keys if key not in renamed)
    if choices := ignored_choices(others):
        note(Caution(f"{source}: {choices}"))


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
        return json_rows(text, source, note)
    return delimited_rows(text, source, names, note)
