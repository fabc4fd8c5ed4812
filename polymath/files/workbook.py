"""An XLSX workbook's rows, from each sheet that holds tasks."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from itertools import repeat
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils.cell import range_boundaries

from polymath.core.display import counted
from polymath.errors import InputError, Message, first_line
from polymath.files.cells import shown
from polymath.files.columns import Names
from polymath.files.grid import filled, grid_rows
from polymath.files.header import HEADER_WITHIN, Cells, Header, find_header
from polymath.files.record import MAX_ROWS, Caution, Note, Row, too_many_rows
from polymath.files.text import MAX_UNPACKED_BYTES, too_large_unpacked

# As it streams a sheet, openpyxl tells of none of these.
_MERGED = re.compile(rb"""mergeCell ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_HIDDEN = re.compile(rb"""<(?:\w+:)?row\b(?=[^>]*\bhidden=["'](?:1|true))[^>]*\br=["'](\d+)""")
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >]")


def workbook_rows(
    data: bytes, source: str, names: Names, note: Note, sheet: str | None
) -> list[Row]:
    """The rows of the named sheet, or else of the visible ones that hold the table."""
    try:
        _check_size(data, source)
        with warnings.catch_warnings(action="ignore"):  # about styles and drawings
            return list(_sheets(data, source, names, note, sheet))
    except InputError:
        raise
    except Exception as error:  # the zip, XML and workbook errors share no base
        raise InputError(
            f"{source} cannot be read as a workbook ({first_line(error)}). Save it as XLSX or CSV."
        ) from error


def sheet_names(path: Path) -> list[str]:
    """None, for a file that is no workbook."""
    try:
        _check_size(data := path.read_bytes(), path.name)
        with warnings.catch_warnings(action="ignore"):
            return [sheet.title for sheet in _open(data, values=True).worksheets]
    except Exception:  # reading its rows says why
        return []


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


def _sheets(
    data: bytes, source: str, names: Names, note: Note, wanted: str | None
) -> Iterator[Row]:
    sheets = _open(data, values=True).worksheets
    titles = [sheet.title for sheet in sheets]
    where = {t: f"{source}, sheet {t!r}" if len(titles) > 1 else source for t in titles}
    if wanted:
        sheets = [s for s in sheets if s.title.strip().casefold() == wanted.strip().casefold()]
        if not sheets:
            listed = ", ".join(map(repr, titles))
            raise InputError(f"{source} has no sheet {wanted!r:.40}. Its sheets are {listed:.300}.")
    grids = {}
    for sheet in sheets:
        if not wanted and sheet.sheet_state not in (None, "visible"):
            note(f"{where[sheet.title]} is hidden, and was skipped.")
        elif grid := list(filled(_cells(data, sheet, where[sheet.title], note))):
            grids[sheet.title] = grid
    chosen = _tables(grids, names)
    for title in (title for title in grids if title not in chosen):
        note(Message(f"{where[title]} was skipped.", "sheet", "To read it, give --sheet NAME."))
    if len(chosen) > 1:
        listed = ", ".join(f"{title!r} ({len(grids[title]) - 1:,} rows)" for title in chosen)
        joined = f"{source}: read the sheets {listed:.300} as one."
        note(Caution(joined, "sheet", "For one, give --sheet NAME."))
    for title in chosen:
        yield from grid_rows(grids[title], where[title], "row", names, note, separated=False)


def _tables(grids: Mapping[str, list[Cells]], names: Names) -> list[str]:
    """The sheets that name a question and more, or else the largest and those with its header."""
    headers: dict[str, Header] = {
        t: find_header(g[:HEADER_WITHIN], names) for t, g in grids.items()
    }
    if known := [title for title, one in headers.items() if one.fields > 1 and one.written]:
        return known
    largest = max(grids, key=lambda t: len(grids[t]) * len(headers[t].names), default="")
    return [title for title in grids if headers[title].names == headers[largest].names]


def _cells(data: bytes, sheet: Any, where: str, note: Note) -> Iterator[Cells]:
    """A cell that is merged down a column stands in each of its rows."""
    with sheet._get_source() as part:
        xml = part.read()
    hidden, skipped = set(map(int, _HIDDEN.findall(xml))), 0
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
        if number in hidden:
            skipped += 1
        else:
            yield number, [found.get(at, "") for at in range(max(found) + 1)]
    if skipped:
        note(Caution(f"{where}: skipped {counted(skipped, 'hidden row')}. To use them, show them."))


def _rows(sheet: Any) -> Any:
    sheet.reset_dimensions()  # some programs write wrong ones, which would cut the sheet short
    return sheet.iter_rows()
