"""An XLSX workbook's rows, from each sheet that holds tasks."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import chain, islice, repeat
from typing import Any

import openpyxl
from openpyxl.utils.cell import range_boundaries

from polymath.errors import InputError, first_line
from polymath.files.cells import shown
from polymath.files.columns import Names
from polymath.files.grid import HEADER_WITHIN, Cells, filled, find_header, grid_rows, no_header
from polymath.files.record import MAX_ROWS, Note, Row, too_many_rows
from polymath.files.text import MAX_UNPACKED_BYTES, too_large_unpacked

# As it streams a sheet, openpyxl tells of neither.
_MERGED = re.compile(rb"""mergeCell ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >]")


def workbook_rows(data: bytes, source: str, names: Names, note: Note) -> list[Row]:
    """The rows of every visible sheet that has a header."""
    try:
        _check_size(data, source)
        with warnings.catch_warnings(action="ignore"):  # about styles and drawings
            return list(_sheets(data, source, names, note))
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


def _open(data: bytes, values: bool) -> Any:
    file = io.BytesIO(data)
    return openpyxl.load_workbook(file, read_only=True, data_only=values, keep_links=False)


def _sheets(data: bytes, source: str, names: Names, note: Note) -> Iterator[Row]:
    refusal, found = None, False
    sheets = _open(data, values=True).worksheets
    for sheet in sheets:
        where = f"{source}, sheet {sheet.title!r}" if len(sheets) > 1 else source
        grid = filled(_cells(data, sheet))
        top = list(islice(grid, HEADER_WITHIN))
        if not top:
            continue
        if sheet.sheet_state not in (None, "visible"):
            note(f"{where} is hidden, and was skipped.")
        elif find_header(top, names)[0]:
            found = True
            yield from grid_rows(chain(top, grid), where, "row", names, note, separated=False)
        else:
            note(f"{where} has no question column, and was skipped.")
            refusal = refusal or no_header(where, top[0], "row")
    if refusal and not found:
        raise refusal


def _cells(data: bytes, sheet: Any) -> Iterator[Cells]:
    """A cell that is merged down a column stands in each of its rows."""
    with sheet._get_source() as part:
        xml = part.read()
    merges: dict[int, list[tuple[int, int]]] = {}
    for merged in _MERGED.findall(xml):
        column, first, _, last = map(int, filter(None, range_boundaries(merged.decode())))
        merges.setdefault(first, []).append((column - 1, last))
    written = _rows(_open(data, values=False)[sheet.title]) if _FORMULA.search(xml) else repeat(())
    carried: dict[int, tuple[int, str]] = {}
    for number, (row, typed) in enumerate(zip(_rows(sheet), written, strict=False), start=1):
        formulas = {at for at, cell in enumerate(typed) if cell.data_type == "f"}
        found = {at: text for at, cell in enumerate(row) if (text := shown(cell, at in formulas))}
        if not found:
            continue
        carried = {at: merge for at, merge in carried.items() if merge[0] >= number}
        found |= {at: text for at, (_, text) in carried.items()}
        carried |= {at: (end, found.get(at, "")) for at, end in merges.get(number, ())}
        yield number, [found.get(at, "") for at in range(max(found) + 1)]


def _rows(sheet: Any) -> Any:
    sheet.reset_dimensions()  # some programs write wrong ones, which would cut the sheet short
    return sheet.iter_rows()
