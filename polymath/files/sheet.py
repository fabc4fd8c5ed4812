"""A worksheet's cells as the text that a person sees in them.

The XML is read here because openpyxl takes several times as long, and reports neither merged
cells nor a formula that has no saved value when it streams a sheet.
"""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from xml.etree.ElementTree import Element, iterparse

from openpyxl.styles.numbers import is_date_format, is_timedelta_format
from openpyxl.utils.cell import column_index_from_string
from openpyxl.utils.datetime import from_excel
from openpyxl.xml.constants import SHEET_MAIN_NS

from polymath.files.grid import Cells, NoValue

_ROW, _VALUE, _FORMULA, _INLINE, _SHARED, _TEXT, _RUN = (
    f"{{{SHEET_MAIN_NS}}}{name}" for name in ("row", "v", "f", "is", "si", "t", "r")
)
_MERGED = re.compile(rb"""mergeCell ref=["']([A-Z]+)(\d+):[A-Z]+(\d+)""")
_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f]|005[Ff])_")
_DECORATION = re.compile(r'"[^"]*"|\[[^\]]*\]|[_*].|[\\$€£¥ ]')
_PADDED = re.compile(r"0+(?:-0+)+")
_FIXED = re.compile(r"(?:#,#*)?#*(0+)(?:\.(0*)(#*))?(%?)")
_SPREADSHEET = Context(prec=15, rounding=ROUND_HALF_UP)  # all that it keeps of a number
_ROOMY = Context(prec=400, rounding=ROUND_HALF_UP)


@dataclass(frozen=True)
class Shared:
    """What a workbook's cells refer to."""

    strings: Sequence[str]
    formats: Mapping[str, str]  # by a cell's style number
    epoch: datetime


def shared_strings(xml: bytes) -> list[str]:
    return [_text(item) for item in _elements(xml, _SHARED)]


def sheet_cells(xml: bytes, shared: Shared) -> Iterator[Cells]:
    """A cell that is merged down a column stands in each of its rows."""
    merges: dict[int, list[tuple[int, int]]] = {}
    for letters, first, last in _MERGED.findall(xml):
        merges.setdefault(int(first), []).append((_column(letters.decode()), int(last)))
    carried: dict[int, tuple[int, str]] = {}
    number = 0
    for row in _elements(xml, _ROW):
        number = int(row.get("r", number + 1))
        found: dict[int, str] = {}
        column = -1
        for cell in row:
            name = cell.get("r")
            column = _column(name.rstrip("0123456789")) if name else column + 1
            if len(cell) and (text := _shown(cell, shared)):
                found[column] = text
        if not found:
            continue
        if carried:
            carried = {at: merge for at, merge in carried.items() if merge[0] >= number}
            found |= {at: text for at, (_, text) in carried.items()}
        for at, end in merges.get(number, ()):
            carried[at] = end, found.get(at, "")
        cells = [""] * (max(found) + 1)
        for at, text in found.items():
            cells[at] = text
        yield number, cells


def _elements(xml: bytes, tag: str) -> Iterator[Element]:
    for _, element in iterparse(io.BytesIO(xml)):
        if element.tag == tag:
            yield element
            element.clear()


def _column(letters: str) -> int:
    return column_index_from_string(letters) - 1


def _text(item: Element) -> str:
    """Plain or in runs of formatting, without the phonetic guides beside them."""
    text = item.findtext(_TEXT) or ""
    for run in item.findall(_RUN):
        text += run.findtext(_TEXT) or ""
    return _unescaped(text)


def _unescaped(text: str) -> str:
    if "_x" in text:
        text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
    return text.replace("\r\n", "\n")


def _shown(cell: Element, shared: Shared) -> str:
    kind = cell.get("t", "n")
    if kind == "inlineStr" and (inline := cell.find(_INLINE)) is not None:
        return _text(inline)
    value = cell.findtext(_VALUE)
    if not value:
        unsaved = cell.find(_FORMULA) is not None and (kind != "str" or value is None)
        return NoValue("a formula with no saved value") if unsaved else ""
    match kind:
        case "s":
            return shared.strings[int(value)]
        case "n":
            return _number(value, shared.formats.get(cell.get("s", "0"), "General"), shared.epoch)
        case "b":
            return "TRUE" if value in ("1", "true") else "FALSE"
        case "e":
            return NoValue(f"the error {value}")
        case "d":
            return value.removesuffix("T00:00:00").replace("T", " ")
    return _unescaped(value)


def _number(digits: str, form: str, epoch: datetime) -> str:
    dated, bare = _read_format(form)
    if dated:
        return _moment(float(digits), form, epoch)
    value = Decimal(digits) if digits.isdecimal() else _SPREADSHEET.create_decimal(digits.strip())
    if _PADDED.fullmatch(bare) and digits.isdecimal() and len(digits) <= bare.count("0"):
        return bare.replace("0", "{}").format(*digits.zfill(bare.count("0")))
    if not (fixed := _FIXED.fullmatch(bare)):
        return digits if digits.isdecimal() else f"{value.normalize(_ROOMY):f}"
    width, needed, optional, percent = fixed.groups("")
    step = Decimal(1).scaleb(-len(needed + optional))
    value = (value * 100 if percent else value).quantize(step, context=_ROOMY)
    whole, _, part = f"{value.copy_abs():f}".partition(".")
    part = part.rstrip("0").ljust(len(needed), "0")
    return f"{'-' * (value < 0)}{whole.zfill(len(width))}{'.' * bool(part)}{part}{percent}"


@lru_cache(maxsize=256)
def _read_format(form: str) -> tuple[bool, str]:
    """Whether it shows a date or a time, and its digits without colours, units or currency."""
    return is_date_format(form), _DECORATION.sub("", form).partition(";")[0]


def _moment(serial: float, form: str, epoch: datetime) -> str:
    try:
        moment: object = from_excel(serial, epoch, timedelta=is_timedelta_format(form))
    except (OverflowError, ValueError):
        return NoValue("a date that is out of range")
    if isinstance(moment, timedelta):
        minutes, seconds = divmod(round(abs(moment.total_seconds())), 60)
        text = f"{'-' * (serial < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    elif isinstance(moment, datetime) and moment.time() == time():
        return moment.date().isoformat()
    else:
        text = str(moment)
    return text if "ss" in form.lower() else text.removesuffix(":00")
