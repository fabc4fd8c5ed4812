"""The questions of the budget environment: written tables, and generated arithmetic."""

from functools import cache
from typing import Any

from polymath.envs.budget.bank import _arithmetic, _tables

__all__ = ["question_rows"]


@cache
def question_rows() -> tuple[dict[str, Any], ...]:
    """Every question, as a row that callers share and must not change.

    A row has `id`, `topic`, `split`, `difficulty`, `question` and `gold`, with `answer` for a fact
    or `keywords` for an explanation.
    """
    return (*_tables.rows(), *_arithmetic.rows())
