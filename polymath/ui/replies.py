"""Test replies beside their expected answers, mistakes first."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from polymath.grading.whole import json_value
from polymath.results.mistakes import is_mistake, mistakes_first, said
from polymath.results.records import Record, expected_reply
from polymath.ui.markup import render

_A_PAGE = 6
_MOST_FIELDS = 60


class Line(NamedTuple):
    field: str  # empty, for a reply that is not JSON
    value: str
    differs: bool


def pages(records: Sequence[Record]) -> int:
    return math.ceil(len(records) / _A_PAGE)


def replies(records: Sequence[Record], page: int = 0) -> str:
    start = _A_PAGE * min(page, pages(records) - 1)
    shown = mistakes_first(records)[start : start + _A_PAGE]
    rows = [(record, *side_by_side(expected_reply(record), said(record))) for record in shown]
    wrong = sum(map(is_mistake, records))
    return render("replies", rows=rows, start=start, total=len(records), wrong=wrong)


def side_by_side(expected: str, reply: str) -> tuple[list[Line], list[Line]]:
    """JSON has a line for each field, which is marked where the two differ."""
    if not (json_value.fits(expected) and json_value.is_valid(reply)):
        return [Line("", expected, False)], [Line("", reply, False)]
    wanted, given = (dict(json_value.leaves(json_value.parse(one))) for one in (expected, reply))
    differing = json_value.differences(wanted, given)
    paths = [*(wanted | given)]
    if len(paths) > _MOST_FIELDS:
        paths = (differing or paths)[:_MOST_FIELDS]

    def lines(side: dict[json_value.Path, Any]) -> list[Line]:
        return [
            Line(
                ".".join(map(str, path)).removeprefix("arguments."),
                json_value.compact(side[path]) if path in side else "(absent)",
                path in differing,
            )
            for path in paths
        ]

    return lines(wanted), lines(given)
