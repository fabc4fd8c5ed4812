"""Generated arithmetic and unit conversions. A fact shares its topic with its inverse."""

from collections.abc import Iterator
from itertools import combinations_with_replacement

from polymath.envs.budget.bank._row import Row, fact

_DIGITS = range(2, 10)
_HARDER_FACTORS = range(6, 10)
_SQUARE_ROOTS = range(11, 16)
_TWO_STEP_NUMBERS = ((3, 4, 5), (6, 7, 8), (9, 5, 4), (8, 3, 7), (7, 9, 6), (12, 4, 9), (5, 8, 3))
_PERCENTAGES = ((10, 90), (25, 80), (50, 64), (75, 40), (30, 200), (5, 160), (40, 45), (15, 300))
# The small unit, the large one, their ratio, and the amounts of the large one to ask about.
_CONVERSIONS = (
    ("minutes", "hours", 60, (3, 7)),
    ("seconds", "minutes", 60, (4, 9)),
    ("hours", "days", 24, (2, 5)),
    ("days", "weeks", 7, (11, 13)),
    ("months", "years", 12, (3, 8)),
    ("centimeters", "meters", 100, (4, 12)),
    ("meters", "kilometers", 1000, (3, 15)),
    ("grams", "kilograms", 1000, (2, 6)),
    ("inches", "feet", 12, (5, 7)),
    ("ounces", "pounds", 16, (2, 3)),
)


def rows() -> Iterator[Row]:
    for small, large in combinations_with_replacement(_DIGITS, 2):
        yield from _sums(small, large)
        yield from _products(small, large)
    for numbers in _TWO_STEP_NUMBERS:
        yield from _two_steps(*numbers)
    for root in _SQUARE_ROOTS:
        topic = f"{root} times {root}"
        yield _ask(topic, "medium", f"What is {root} squared?", root**2)
        yield _ask(f"{topic}: inverse", "medium", f"What is the square root of {root**2}?", root)
    for percent, whole in _PERCENTAGES:
        question = f"What is {percent}% of {whole}?"
        yield _ask(f"{percent} percent of {whole}", "medium", question, percent * whole // 100)
    for small_unit, large_unit, ratio, amounts in _CONVERSIONS:
        for amount in amounts:
            topic = f"{small_unit} in {amount} {large_unit}"
            question = f"How many {small_unit} are in {amount} {large_unit}?"
            yield _ask(topic, "medium", question, amount * ratio)


def _sums(small: int, large: int) -> Iterator[Row]:
    topic, total = f"{small} plus {large}", small + large
    yield _ask(topic, "easy", f"What is {large} + {small}?", total)
    # Taking away half would print the answer in the question.
    if small != large and total in _DIGITS:
        yield _ask(f"{topic}: inverse", "medium", f"What is {total} minus {small}?", large)


def _products(small: int, large: int) -> Iterator[Row]:
    topic, product = f"{small} times {large}", small * large
    yield _ask(topic, "easy", f"What is {small} times {large}?", product)
    if small != large and small in _HARDER_FACTORS:
        yield _ask(f"{topic}: inverse", "medium", f"What is {product} divided by {small}?", large)


def _two_steps(a: int, b: int, c: int) -> Iterator[Row]:
    boxes = f"There are {a} boxes of {b} pens and {c} loose pens. How many pens is that in all?"
    yield _ask(f"{a} times {b} plus {c}", "medium", boxes, a * b + c)
    bracketed = f"Add {a} and {b}, then multiply by {c}. What is the result?"
    yield _ask(f"sum of {a} and {b} times {c}", "medium", bracketed, (a + b) * c)


def _ask(name: str, difficulty: str, question: str, answer: int) -> Row:
    # Classic rules match digits as written, so the key lists the grouped form too.
    return fact(name, difficulty, question, list(dict.fromkeys([str(answer), f"{answer:,}"])))
