"""A spreadsheet's cell as the text that a person sees in it."""

import re
from datetime import datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from typing import Any

from polymath.files.grid import NoValue

_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f]|005[Ff])_")
_DECORATION = re.compile(r'"[^"]*"|\[[^\]]*\]|[_*].|[\\$€£¥ ]')
_PADDED = re.compile(r"0+(?:-0+)+")
_FIXED = re.compile(r"(?:#,#*)?#*(0+)(?:\.(0*)(#*))?(%?)")
_SPREADSHEET = Context(prec=15, rounding=ROUND_HALF_UP)  # all that it keeps of a number
_ROOMY = Context(prec=400, rounding=ROUND_HALF_UP)


def shown(cell: Any, formula: bool) -> str:
    """`formula` says whether the cell holds one."""
    match value := cell.value:
        case None if formula and cell.data_type != "str":
            return NoValue("a formula with no saved value")
        case None:
            return ""
        case str() if cell.data_type == "e":
            return NoValue(f"the error {value}")
        case str():
            return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), value).replace("\r\n", "\n")
        case bool():
            return str(value).upper()
        case int() | float():
            return _number(repr(value), _digits_of(cell.number_format or ""))
    return _moment(value, cell.number_format or "")


def _number(digits: str, bare: str) -> str:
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
    sign, point = "-" if value < 0 else "", "." if part else ""
    return f"{sign}{whole.zfill(len(width))}{point}{part}{percent}"


@lru_cache(maxsize=256)
def _digits_of(form: str) -> str:
    """A number format without colours, units or currency."""
    return _DECORATION.sub("", form).partition(";")[0]


def _moment(moment: object, form: str) -> str:
    if isinstance(moment, timedelta):
        minutes, seconds = divmod(round(abs(moment.total_seconds())), 60)
        sign = "-" if moment < timedelta() else ""
        text = f"{sign}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    elif isinstance(moment, datetime) and moment.time() == time():
        return moment.date().isoformat()
    else:
        text = str(moment)
    return text if "ss" in form.lower() else text.removesuffix(":00")
