"""An XLSX workbook's rows, from each sheet that holds tasks."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.xml.constants import ARC_STYLE, SHARED_STRINGS
from openpyxl.xml.functions import fromstring

from polymath.errors import InputError, first_line
from polymath.files.columns import Names
from polymath.files.grid import HEADER_WITHIN, filled, find_header, grid_rows, no_header
from polymath.files.record import MAX_ROWS, Note, Row, too_many_rows
from polymath.files.sheet import Shared, shared_strings, sheet_cells
from polymath.files.text import MAX_UNPACKED_BYTES, too_large_unpacked


def workbook_rows(data: bytes, source: str, names: Names, note: Note) -> Iterator[Row]:
    """The rows of every visible sheet that has a header."""
    try:
        _check_size(data, source)
        with warnings.catch_warnings(action="ignore"):  # about styles and drawings
            book: Any = ExcelReader(io.BytesIO(data), keep_links=False)
            book.read_manifest()
            book.read_workbook()
            shared = Shared(_strings(book), _formats(book), book.wb.epoch)
        yield from _sheets(book, shared, source, names, note)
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


def _strings(book: Any) -> list[str]:
    part = book.package.find(SHARED_STRINGS)
    return [] if part is None else shared_strings(book.archive.read(part.PartName[1:]))


def _formats(book: Any) -> dict[str, str]:
    if ARC_STYLE not in book.valid_files:
        return {}
    tree: Any = fromstring(book.archive.read(ARC_STYLE))
    codes = dict(BUILTIN_FORMATS)
    for one in tree.iterfind("{*}numFmts/{*}numFmt"):
        codes[int(one.get("numFmtId"))] = one.get("formatCode", "")
    styles = enumerate(tree.iterfind("{*}cellXfs/{*}xf"))
    return {str(at): codes.get(int(style.get("numFmtId", 0)), "") for at, style in styles}


def _sheets(book: Any, shared: Shared, source: str, names: Names, note: Note) -> Iterator[Row]:
    refusal, found = None, False
    sheets = [pair for pair in book.parser.find_sheets() if "chartsheet" not in pair[1].Type]
    for sheet, part in sheets:
        where = f"{source}, sheet {sheet.name!r}" if len(sheets) > 1 else source
        if part.target not in book.valid_files:  # a macro sheet may be listed and left out
            note(f"{where} is missing from the file, and was skipped.")
            continue
        grid = filled(sheet_cells(book.archive.read(part.target), shared))
        top = list(islice(grid, HEADER_WITHIN))
        if not top:
            continue
        if sheet.state not in (None, "visible"):
            note(f"{where} is hidden, and was skipped.")
        elif find_header(top, names)[0]:
            found = True
            yield from grid_rows(chain(top, grid), where, "row", names, note, separated=False)
        else:
            note(f"{where} has no question column, and was skipped.")
            refusal = refusal or no_header(where, top[0], "row")
    if refusal and not found:
        raise refusal
