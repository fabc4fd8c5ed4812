"""CSV, TSV and their relatives. The separator is the one under which the header makes sense."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from polymath.errors import InputError
from polymath.files.columns import Names
from polymath.files.grid import filled, grid_rows
from polymath.files.header import HEADER_WITHIN, Cells, find_header
from polymath.files.record import MAX_ROWS, Note, Row, too_many_rows
from polymath.files.text import MAX_FILE_BYTES

_SEPARATORS = ",\t;|"
_DECLARED = re.compile(r'\A"?sep=(.)"?[,;\t]*$', re.IGNORECASE | re.MULTILINE)
_FENCED = re.compile(r"\s*```\w*\n")
_TOP_CHARACTERS = 200_000

csv.field_size_limit(MAX_FILE_BYTES)  # each kind of value has a limit of its own, with a message


def delimited_rows(text: str, source: str, names: Names, note: Note) -> Iterator[Row]:
    if fence := _FENCED.match(text):  # as pasted from a chat
        text = "\n" * fence[0].count("\n") + text[fence.end() :].rstrip().removesuffix("```")
    separators = _SEPARATORS
    if declared := _DECLARED.match(text):
        separators, text = declared[1], text[declared.end() :]
    dialect = max(
        ({"delimiter": one, "skipinitialspace": True} for one in separators),
        key=lambda dialect: _sense(_top(text, dialect), names),
    )
    # A space after a separator is padding only where the header has one too.
    dialect["skipinitialspace"] = _is_padded(_top(text, {"delimiter": dialect["delimiter"]}), names)
    try:
        grid = read_cells(text, source, **dialect)
    except InputError:
        if dialect["delimiter"] != "\t":
            raise
        grid = read_cells(
            text, source, **dialect, quoting=csv.QUOTE_NONE
        )  # as TSV was first defined
    if len(grid) > MAX_ROWS + HEADER_WITHIN:
        raise too_many_rows(source)
    return grid_rows(grid, source, "line", names, note)


def _sense(top: list[Cells], names: Names) -> tuple[int, float, int]:
    """By the known names, then by how many rows are as wide as the header, then by its width."""
    if not top:
        return 0, 0, 0
    header = find_header(top, names)
    width, rows = len(top[header.place][1]), top[header.place :]
    even = sum(len(cells) == width for _, cells in rows) / len(top)
    return header.fields if header.written else 0, even if width > 1 else 0, width


def _top(text: str, dialect: dict[str, Any]) -> list[Cells]:
    """A line at a time, so that a stray quote in a title cannot swallow the header."""
    lines = islice(filter(str.strip, text[:_TOP_CHARACTERS].split("\n")), 10 * HEADER_WITHIN)
    rows = []
    for line in lines:
        with suppress(csv.Error):
            rows.append((0, next(csv.reader([line], **dialect))))
    return list(islice(filled(rows), HEADER_WITHIN))


def _is_padded(top: list[Cells], names: Names) -> bool:
    header = top[find_header(top, names).place][1] if top else ()
    return any(cell.startswith(" ") for cell in header)


def read_cells(text: str, source: str, **dialect: Any) -> list[Cells]:
    reader = csv.reader(io.StringIO(text), strict=True, **dialect)
    rows: list[Cells] = []
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                rows.append((line, tuple(cells)))  # the garbage collector soon ignores a tuple
            if len(rows) > MAX_ROWS + HEADER_WITHIN:
                break
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{source}, line {line}: A value opens with a double quote and does not end with one. "
            'Put the whole value in double quotes, and write each one inside it as "".'
        ) from error
    return rows
