"""The pieces that a PRD is read in."""

from fractions import Fraction
from typing import NamedTuple

ONE = "1"  # the stem of "one", "1" and "single"


class Amount(NamedTuple):
    value: Fraction
    dimension: str  # "$", "%", "time" and so on; empty for a bare number


class Token(NamedTuple):
    role: str
    stem: str
    form: str  # empty unless it can be a verb
    text: str
    start: int
    end: int
    amount: Amount | None = None
