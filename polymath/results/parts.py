"""How much of structured replies was right: their form, their tool and each field."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import TypedDict

from polymath.results import intervals
from polymath.results.intervals import Estimate
from polymath.results.records import Record

PARTS = {
    "valid": "Valid",
    "right_tool": "Right tool",
    "right_fields": "Fields right",
    "invented_field": "Invents a field",
}


class FieldAccuracy(TypedDict):
    n: int
    accuracy: float


def part_estimates(records: Sequence[Record]) -> dict[str, Estimate]:
    """Each is over the tasks that it applies to."""
    parts = [record["parts"] for record in records if "parts" in record]
    if not parts:
        return {}
    estimates = {"valid": intervals.share([one["valid"] for one in parts])}
    if tools := [one["right_tool"] for one in parts if one["right_tool"] is not None]:
        estimates["right_tool"] = intervals.share(tools)
    if fields := [one["fields"] for one in parts if one["fields"]]:
        right = [sum(one.values()) for one in fields]
        estimates["right_fields"] = intervals.ratio(right, [*map(len, fields)]).within(0, 1)
        estimates["invented_field"] = intervals.share([one["invented"] for one in parts])
    return estimates


def by_field(records: Sequence[Record]) -> dict[str, FieldAccuracy]:
    """For each field, how many tasks' answers have it, and the share that got it right."""
    marks = defaultdict(list)
    for record in records:
        for name, right in record.get("parts", {}).get("fields", {}).items():
            marks[name].append(right)
    commonest = sorted(marks, key=lambda name: (-len(marks[name]), name))
    return {
        name: {"n": len(marks[name]), "accuracy": round(fmean(marks[name]), 4)}
        for name in commonest
    }
