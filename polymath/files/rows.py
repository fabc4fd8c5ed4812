"""A file as numbered rows with known keys, whatever its format and its column names."""

import logging
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from polymath.errors import InputError
from polymath.files import anki
from polymath.files.columns import (
    SCORE_NAMES,
    Columns,
    Names,
    fields,
    hidden_answer,
    missing,
    named,
)
from polymath.files.delimited import delimited_rows
from polymath.files.json_rows import json_rows
from polymath.files.paths import leaf_paths, with_named_paths
from polymath.files.record import MAX_ROWS, ColumnError, Note, Row, too_many_rows
from polymath.files.text import decode, read_bytes, source_name

_LOG = logging.getLogger(__name__)
_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_JSON_START = re.compile(r"(?:\s|(?:#|//|```).*\n)*+(?:\{|\[\s*[{\[\]\"])")
_Renamings = dict[tuple[str, ...], dict[str, str]]  # for each set of keys, the field of each
_COLUMNS_LISTED = 30
_NO_TABLE = re.compile(
    rb"%PDF-|\{\\rtf|\x89PNG|\xff\xd8\xff|GIF8[79]a|\x1f\x8b|7z\xbc\xaf|Rar!\x1a"
)
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"


def read_rows(
    path: str | Path,
    names: Names = SCORE_NAMES,
    note: Note = _LOG.warning,
    columns: Columns | None = None,
) -> list[Row]:
    """The rows of a file, or of standard input for `-`. One that cannot be read refuses it."""
    names, source, columns = named(names, columns), source_name(path), columns or {}
    rows: list[Row] = []
    renamings: dict[tuple[str, ...], dict[str, str]] = {}
    for row in parse_file(read_bytes(path), source, names, note, columns.get("sheet")):
        values = row.read(lambda values: with_named_paths(values, columns))
        if (keys := tuple(values)) not in renamings:
            renamings[keys] = fields(keys, names, source)
        field_of = renamings[keys]
        kept = (key for key in keys if key in field_of or key not in columns)
        rows.append(row.having({field_of.get(key, key): values[key] for key in kept}))
    found = [*(key for keys in renamings for key in keys), *leaf_paths(rows[0].given)]
    check_columns(source, [*dict.fromkeys(found)], columns)
    tell_columns(source, renamings, note)
    return rows


def parse_file(data: bytes, source: str, names: Names, note: Note, sheet: str | None) -> list[Row]:
    """Rows under the file's own column names. There is always at least one."""
    rows: list[Row] = []
    for row in _parse(data, source, names, note, sheet):
        if all(value in (None, "") for value in row.values.values()) and row.values:
            continue
        if len(rows) == MAX_ROWS:
            raise too_many_rows(source)
        rows.append(row)
    if not rows:
        raise InputError(f"{source} has no rows. Give one for each question.")
    return rows


def check_columns(source: str, found: Sequence[str], columns: Columns | None) -> None:
    if absent := missing(columns or {}, found):
        refusal = f"{source} has no column {absent[0]!r:.40}. {listed_columns(found)}"
        raise ColumnError(refusal, found)


def listed_columns(found: Sequence[str]) -> str:
    shown = ", ".join(f"{name!r:.60}" for name in found[:_COLUMNS_LISTED]) or "none"
    more = ", …" if len(found) > _COLUMNS_LISTED else ""
    return f"The columns found are {shown}{more}."


def tell_columns(source: str, renamings: _Renamings, note: Note) -> None:
    """Which columns were read under another name, and which answer was passed over."""
    renamed = {key: field for renaming in renamings.values() for key, field in renaming.items()}
    if told := [
        f"{key!r:.40} as the {f}"
        for key, f in renamed.items()
        if key.lower() != f and f != "answer_type"
    ]:
        note(f"{source}: read {', '.join(told[:10])}.")
    if "keywords" in renamed.values() and (
        hidden := next(filter(None, map(hidden_answer, renamings)), None)
    ):
        note(
            f"{source}: {hidden!r:.40} was ignored, since the keywords are the answer key. "
            "To grade by it, remove the keywords."
        )


def _parse(data: bytes, source: str, names: Names, note: Note, sheet: str | None) -> Iterable[Row]:
    """The one place that tells formats apart. It goes by content, since names are often wrong."""
    # These two libraries are imported late, so that `score` starts quickly.
    if data.startswith(b"PK\x03\x04"):
        from polymath.files.workbook import workbook_rows

        return workbook_rows(data, source, names, note, sheet)
    if data.startswith(b"PAR1"):
        from polymath.files.parquet import parquet_rows

        return parquet_rows(data, source)
    if data.startswith(_OLD_WORKBOOK):
        raise InputError(f"{source} is an old or a locked workbook. Save it as XLSX or CSV.")
    if _NO_TABLE.match(data):
        raise InputError(
            f"{source} is a document, an image or an archive. "
            "Give its rows as CSV, JSON, JSONL, XLSX or Parquet."
        )
    text = decode(data, source, note)
    if header := anki.HEADER.match(text):
        return anki.anki_rows(header[0], text[header.end() :], source, names, note)
    if Path(source).suffix.lower() in _JSON_SUFFIXES or _JSON_START.match(text):
        return json_rows(text, source, names, note)
    return delimited_rows(text, source, names, note)
