"""Generated arithmetic. A sum or a product shares its topic with its inverse."""

from collections.abc import Iterator
from itertools import combinations_with_replacement

from polymath.envs.budget.bank._row import Row, fact

_DIGITS = range(2, 10)
_LARGEST_EASY_FACTOR = 5


def rows() -> Iterator[Row]:
    for small, large in combinations_with_replacement(_DIGITS, 2):
        yield from _sums(small, large)
        yield from _products(small, large)


def _sums(small: int, large: int) -> Iterator[Row]:
    topic, total = f"{small} plus {large}", small + large
    yield fact(topic, "easy", f"What is {large} + {small}?", [str(total)])
    # Taking away half would print the answer in the question.
    if small != large and total <= max(_DIGITS):
        yield fact(f"{topic}: inverse", "easy", f"What is {total} minus {small}?", [str(large)])


def _products(small: int, large: int) -> Iterator[Row]:
    topic, product = f"{small} times {large}", small * large
    yield fact(topic, "easy", f"What is {small} times {large}?", [str(product)])
    if _LARGEST_EASY_FACTOR < small < large:
        question = f"What is {product} divided by {small}?"
        yield fact(f"{topic}: inverse", "medium", question, [str(large)])
