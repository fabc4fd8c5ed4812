"""Ways to reach a target from a hand of numbers: the puzzle that rewards most often check."""

import contextlib
import json
import re
from collections.abc import Iterator, Sequence
from itertools import combinations, islice, product
from typing import Any

from polymath.core.row_task import RowTask

_LARGEST_HAND, _MOST_VALUES = 6, 40  # the second: kept of each part of a hand, to combine further
_MOST_SOLUTIONS = 6

_Sums = dict[int, str]  # for a value, an expression that has it


def solutions(task: RowTask) -> list[str]:
    """One for each part of the hand that has one. Only the reward knows which parts it allows."""
    cells = [*_cells(dict(task.columns))]
    hand = next((cell for cell in cells if _is_a_hand(cell)), None)
    if hand is None:
        return []
    asked = [n for n in map(int, re.findall(r"\b\d{1,9}\b", task.question)) if n not in hand]
    given = [cell for cell in cells if type(cell) is int]
    targets = [n for n in given if n in asked] or given or asked
    reached = _reached(hand)
    parts = sorted(reached, key=lambda part: (len(part) < len(hand), len(part)))
    found = (reached[part].get(target) for target in targets for part in parts if part[1:])
    return [*islice(dict.fromkeys(filter(None, found)), _MOST_SOLUTIONS)]


def _cells(value: Any) -> Iterator[Any]:
    if isinstance(value, str):  # as a table has it
        with contextlib.suppress(ValueError, RecursionError):
            value = json.loads(value)
    yield value
    for part in value.values() if isinstance(value, dict) else ():
        yield from _cells(part)


def _is_a_hand(cell: Any) -> bool:
    return isinstance(cell, list) and 1 < len(cell) <= _LARGEST_HAND and {*map(type, cell)} == {int}


def _reached(hand: Sequence[int]) -> dict[tuple[int, ...], _Sums]:
    """By the places in the hand that are used."""
    reached: dict[tuple[int, ...], _Sums] = {(at,): {n: str(n)} for at, n in enumerate(hand)}
    for size in range(2, len(hand) + 1):
        for part in combinations(range(len(hand)), size):
            sums: _Sums = {}
            for left in (some for count in range(1, size) for some in combinations(part, count)):
                right = tuple(at for at in part if at not in left)
                sides = (islice(reached[side].items(), _MOST_VALUES) for side in (left, right))
                for (a, first), (b, second) in product(*sides):
                    for value, text in _combined(a, first, b, second):
                        sums.setdefault(value, text)
            reached[part] = sums
    return reached


def _combined(a: int, first: str, b: int, second: str) -> Iterator[tuple[int, str]]:
    left, right = (f"({text})" if " " in text else text for text in (first, second))
    yield a + b, f"{first} + {second}"
    if a >= b:
        yield a - b, f"{first} - {right}"
    yield a * b, f"{left} * {right}"
    if b and a % b == 0:
        yield a // b, f"{left} / {right}"
