"""An XLSX workbook's cells as the text that a person sees in them."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import datetime, time
from decimal import Decimal
from itertools import chain, islice
from typing import Any

import openpyxl

from polymath.errors import InputError, first_line
from polymath.files.columns import Names
from polymath.files.grid import HEADER_WITHIN, Cells, filled, find_header, grid_rows, no_header
from polymath.files.record import MAX_ROWS, Note, Row, too_many_rows
from polymath.files.text import MAX_UNPACKED_BYTES, too_large_unpacked

_PADDED = re.compile(r"0{2,}")
_FIXED = re.compile(r"0(?:\.(0+))?(%?)")
_DIGITS = 15  # all that a spreadsheet keeps of a number


def workbook_rows(data: bytes, source: str, names: Names, note: Note) -> Iterator[Row]:
    """The rows of every visible sheet that has a header."""
    try:
        _check_size(data, source)
        with warnings.catch_warnings(action="ignore"):  # about styles and drawings
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        yield from _sheets(book.worksheets, source, names, note)
    except InputError:
        raise
    except Exception as error:  # the zip, XML and workbook errors share no base
        raise InputError(
            f"{source} cannot be read as a workbook ({first_line(error)}). Save it as XLSX or CSV."
        ) from error


def _check_size(data: bytes, source: str) -> None:
    """Before any XML is parsed, which is slow."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise too_large_unpacked(source)
        sheets = (archive.read(name) for name in archive.namelist() if "/worksheets/" in name)
        rows = sum(
            min(xml.count(b"</row>"), xml.count(b"</v>") + xml.count(b"</is>")) for xml in sheets
        )
    if rows > MAX_ROWS + HEADER_WITHIN:
        raise too_many_rows(source)


def _sheets(sheets: list[Any], source: str, names: Names, note: Note) -> Iterator[Row]:
    refusal, found = None, False
    for sheet in sheets:
        where = f"{source}, sheet {sheet.title!r}" if len(sheets) > 1 else source
        grid = filled(_cells(sheet))
        top = list(islice(grid, HEADER_WITHIN))
        if not top:
            continue
        if sheet.sheet_state != "visible":
            note(f"{where} is hidden, and was skipped.")
        elif find_header(top, names)[0]:
            found = True
            yield from grid_rows(chain(top, grid), where, "row", names, note)
        else:
            note(f"{where} has no question column, and was skipped.")
            refusal = refusal or no_header(where, top[0], "row")
    if refusal and not found:
        raise refusal


def _cells(sheet: Any) -> Iterator[Cells]:
    sheet.reset_dimensions()  # some programs write wrong ones, which would cut the sheet short
    for number, row in enumerate(sheet.iter_rows(), start=1):
        yield number, [_shown(cell) for cell in row]


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if not isinstance(value, int | float):
        return str(value)
    form = cell.number_format or ""
    if _PADDED.fullmatch(form):
        return f"{value:0{len(form)}.0f}"
    if fixed := _FIXED.fullmatch(form):
        return f"{value:.{len(fixed[1] or '')}{fixed[2] or 'f'}}"
    return str(value) if isinstance(value, int) else f"{Decimal(f'{value:.{_DIGITS}g}'):f}"
