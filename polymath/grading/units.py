"""Units and currencies, as far as telling two apart and converting one to another needs."""

import re
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from polymath.grading.markup import strip_markup
from polymath.grading.numbers import find_numbers
from polymath.grading.text import fold


class Unit(NamedTuple):
    dimension: str
    size: Fraction


_SIZES = {
    "time": "ms millisecond=.001, s sec second=1, min minute=60, h hr hour=3600, "
    "day=86400, week=604800",
    "calendar": "month=1, yr year=12, decade=120, century centuries=1200",
    "length": "mm millimeter=.001, cm centimeter=.01, m meter=1, km kilometer=1000, "
    "inch inches=.0254, ft foot feet=.3048, yd yard=.9144, mi mile=1609.344",
    "mass": "mg milligram=.001, g gram=1, kg kilogram=1000, tonne=1e6, "
    "oz ounce=28.349523125, lb=453.59237",
    "volume": "ml milliliter=.001, l liter=1, gallon=3.785411784",
    "data": "byte=1, kb kilobyte=1e3, mb megabyte=1e6, gb gigabyte=1e9, tb terabyte=1e12",
    "speed": "mph=1.609344, kph kmh=1, mps=3.6",
    "celsius": "°c celsius centigrade=1",
    "fahrenheit": "°f fahrenheit=1",
    "kelvin": "kelvin=1",
    "dollar": "$ usd dollar=1, ¢ cent=.01",
    "euro": "€ eur euro=1",
    "pound": "£ gbp pound=1",  # of money or of weight
    "yen": "¥ jpy yen=1",
    "rupee": "₹ inr rupee=1",
    "era": "bc bce=1",
}
_UNITS = {
    name: Unit(dimension, Fraction(size))
    for dimension, table in _SIZES.items()
    for names, size in (entry.split("=") for entry in table.split(", "))
    for name in names.split()
}
_AFTER = re.compile(
    r"[ -]{0,2}(?:degrees? |us |square |cubic )?(° ?[cf]\b|[$€£¥₹¢](?![\d ]*\d)|[a-z]+\b)"
)
_SPEEDS = {
    "kph": r"(?:km|kilomet\w+) ?(?:/|per|an) ?h\w*",
    "mph": r"(?:mi|miles?) ?(?:/|per|an) ?h\w*",
    "mps": r"(?:m|met\w+) ?(?:/|per|a) ?s(?:ec\w*)?\b",
}
_ASKED = re.compile(r"\bhow many (\w+)|\bin (\w+)(?: ?[,)?]|\.?$)")


def unit_at(text: str, start: int, end: int) -> Unit | None:
    """The unit of the number that stands there."""
    if symbol := re.match(r"[-−]?([$€£¥₹])", text[start : start + 2]):
        closed = text.startswith("$", end) and symbol[1] == "$"  # LaTeX, as in $5$
        return None if closed else _UNITS[symbol[1]]
    glued = re.search(r"(?<=\d)[a-z]+$", fold(text[start:end]))
    rest = fold(text[end : end + 30])
    for name, pattern in _SPEEDS.items():
        if re.match(pattern, (glued[0] if glued else "") + rest.lstrip()):
            return _UNITS[name]
    after = _AFTER.match(rest)
    return _named(
        glued[0] if glued else after[1].replace(" ", "") if after and after[1] != "$" else ""
    )


def unit_name(answer: str) -> str:
    """A word for the unit of a key that is one number, or nothing."""
    text = strip_markup(answer).text
    unit = next((unit_at(text, n.start, n.end) for n in find_numbers(text)), None)
    return next((name for name, one in _UNITS.items() if one == unit and name.isalpha()), "")


@lru_cache(maxsize=4096)
def asked_unit(question: str) -> Unit | None:
    """The one unit that a question asks for, as in "how many minutes"."""
    asked = {_named(found[1] or found[2]) for found in _ASKED.finditer(fold(question))} - {None}
    return asked.pop() if len(asked) == 1 else None


def converted(value: Fraction, unit: Unit, to: Unit) -> Fraction | None:
    if {unit, to} == {_UNITS["pound"], _UNITS["lb"]}:
        return value
    return value * unit.size / to.size if unit.dimension == to.dimension else None


def _named(word: str) -> Unit | None:
    word = re.sub(r"tre(s?)$", r"ter\1", word)
    return _UNITS.get(word) or _UNITS.get(word.removesuffix("s"))
