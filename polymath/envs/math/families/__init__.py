"""Families of word problems. The TOML files beside this one hold them, a file a tier."""

import operator
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from importlib.resources import files
from typing import Any

from polymath.core.task import DIFFICULTIES, Difficulty

_OPERATIONS: dict[str, Callable[[int, int], int | Fraction]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": Fraction,
    "%": lambda rate, whole: Fraction(rate * whole, 100),
}
_INVERSES = {"+": "-", "-": "+", "*": "/", "/": "*"}
_LEAST_RESULT = 2  # so that every noun can be plural
_MOST_RESULT = 500


@dataclass(frozen=True)
class Step:
    result: str
    left: str
    sign: str
    right: str
    sentence: str  # the whole equation takes the place of {result}

    def equation(self, values: Mapping[str, int]) -> str:
        sign = "% of" if self.sign == "%" else f" {self.sign}"
        return f"{values[self.left]}{sign} {values[self.right]} = {values[self.result]}"

    def undone(self) -> "Step":
        return Step(self.left, self.result, _INVERSES[self.sign], self.right, "")


@dataclass(frozen=True)
class Family:
    name: str
    difficulty: Difficulty
    numbers: Mapping[str, range]
    steps: tuple[Step, ...]
    wordings: tuple[str, ...]
    test_wordings: tuple[str, ...]
    most: int  # the largest result of any step

    def solve(self, given: Mapping[str, int]) -> dict[str, int] | None:
        """The given numbers with every step's result, or None if they make a poor problem."""
        values = dict(given)
        for step in self.steps:
            result = _OPERATIONS[step.sign](values[step.left], values[step.right])
            if result.denominator != 1 or not _LEAST_RESULT <= result <= self.most:
                return None
            values[step.result] = int(result)
        # Copying a number from the question must never be right.
        return None if values[self.steps[-1].result] in given.values() else values


@cache
def families(difficulty: Difficulty | None = None) -> tuple[Family, ...]:
    if difficulty is None:
        return tuple(family for tier in DIFFICULTIES for family in families(tier))
    tables = tomllib.loads((files(__name__) / f"{difficulty}.toml").read_text(encoding="utf-8"))
    return tuple(_family(name, difficulty, table) for name, table in tables.items())


@cache
def family_names() -> frozenset[str]:
    return frozenset(family.name for family in families())


def _family(name: str, difficulty: Difficulty, table: Mapping[str, Any]) -> Family:
    steps = []
    for formula, sentence in table["steps"]:
        result, _, left, sign, right = formula.split()
        steps.append(Step(result, left, sign, right, sentence))
    numbers = {
        letter: range(low, high + 1, *stride)
        for letter, (low, high, *stride) in table["numbers"].items()
    }
    return Family(
        name,
        difficulty,
        numbers,
        tuple(steps),
        tuple(table["wordings"]),
        tuple(table["test_wordings"]),
        table.get("most", _MOST_RESULT),
    )
