"""Which replies to trust: a threshold from validation rows, and what it gives on test rows.

The threshold is chosen by Learn then Test (Angelopoulos et al. 2021). From a few fixed starts, it
is lowered for as long as a binomial test shows that the replies above it reach the target.
"""

import math
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple, TypedDict

from scipy.special import betainc

from polymath.results import intervals
from polymath.results.records import Record, clusters
from polymath.results.summary import correct
from polymath.runs.storage import Row

RISK = 0.1  # that a threshold which passed misses its target
# The least sure few are never sure, or input unlike the file's would be, where all rows are right.
_MOST_SURE = 0.95
_STARTS = (0.3, 0.55, 0.8)  # shares of the rows
_ROWS_FOR_SEVERAL_STARTS = 200
_CUTS = 40
_MOST_TIMES_THE_ROWS = 50


class Handover(TypedDict):
    player: str
    target: float
    threshold: float | None  # None where no reply can be called sure
    validation_rows: int
    rows_needed: int | None  # in validation, where more would allow a threshold
    # On the test rows.
    n: int
    share: float
    accuracy: float | None
    accuracy_ci: list[float] | None
    curve: list[Row]  # for each `threshold`, the `share` answered and its `accuracy`


class _Cut(NamedTuple):
    threshold: float
    rows: int  # at or above it
    wrong: int


def handover(
    player: str, target: float, validation: Sequence[Record], test: Sequence[Record]
) -> Handover:
    validation, test = ([r for r in rows if r["reward"] is not None] for rows in (validation, test))
    threshold = choose_threshold(validation, target)
    sure = [record for record in test if is_sure(record.get("confidence", 0), threshold)]
    value, interval = intervals.share(correct(sure), clusters(sure))
    return {
        "player": player,
        "target": target,
        "threshold": threshold,
        "validation_rows": len(validation),
        "rows_needed": None if threshold else _rows_needed(validation, target),
        "n": len(test),
        "share": round(len(sure) / max(1, len(test)), 4),
        "accuracy": value and round(value, 4),
        "accuracy_ci": [round(bound, 4) for bound in interval] if interval else None,
        "curve": [
            {
                "threshold": cut.threshold,
                "share": round(cut.rows / len(test), 4),
                "accuracy": round(1 - cut.wrong / cut.rows, 4),
            }
            for cut in _cuts(test, 1.0)
        ],
    }


def is_sure(confidence: float, threshold: float | None) -> bool:
    return threshold is not None and confidence >= threshold


def choose_threshold(records: Sequence[Record], target: float) -> float | None:
    cuts, worth = _cuts(records, _MOST_SURE), _worth(records)
    shares = _STARTS if len(records) * worth >= _ROWS_FOR_SEVERAL_STARTS else _STARTS[1:2]
    risk = RISK / len(shares)
    fewest = math.log(risk) / math.log(target) / worth  # rows that can pass, with none wrong

    def passed(share: float) -> list[_Cut]:
        ahead = (cut for cut in cuts if cut.rows >= max(fewest, share * len(records)))
        return [*takewhile(lambda cut: _chance(cut, worth, target) <= risk, ahead)]

    return min((cut.threshold for share in shares for cut in passed(share)), default=None)


def sentence(found: Handover, is_right: str) -> str:
    target = f"{100 * found['target']:g}%"
    if found["accuracy"] is not None and found["accuracy_ci"]:
        low, high = (f"{100 * bound:.0f}" for bound in found["accuracy_ci"])
        return (
            f"It is sure of {found['share']:.0%} of requests, and {is_right} on "
            f"{found['accuracy']:.0%} ({low} to {high}) of those."
        )
    if found["rows_needed"]:
        return (
            f"No reply is called sure: promising {target} would take about "
            f"{found['rows_needed']:,} validation rows, and it had {found['validation_rows']:,}."
        )
    return f"No reply is called sure, since even its surest do not reach {target}."


def _cuts(records: Sequence[Record], most: float) -> list[_Cut]:
    """From the surest down. They depend on the confidences alone, as the bound needs."""
    ranked = sorted(records, key=lambda record: -record.get("confidence", 0))
    confidences = [*(record.get("confidence", 0) for record in ranked), 0]
    ends = [n for n in range(1, int(most * len(ranked)) + 1) if confidences[n - 1] > confidences[n]]
    spaced = {math.ceil(_CUTS * end / len(ranked)): end for end in ends}.values()
    return [_Cut(confidences[n - 1], n, n - sum(correct(ranked[:n]))) for n in spaced]


def _worth(records: Sequence[Record]) -> float:
    """Of a row, in independent ones."""
    return float(intervals.widening(correct(records), clusters(records)) ** -2)


def _chance(cut: _Cut, worth: float, target: float) -> float:
    """Of so few wrong, if the accuracy were only the target."""
    return float(betainc((cut.rows - cut.wrong) * worth, cut.wrong * worth + 1, target))


def _rows_needed(records: Sequence[Record], target: float) -> int | None:
    """If more rows went as these did. None if these show that the target is out of reach."""
    worth, cuts = _worth(records), _cuts(records, _MOST_SURE)
    hopeful = [
        c for c in cuts if c.wrong < c.rows * (1 - target) and c.rows >= _STARTS[0] * len(records)
    ]
    for tenths in range(11, 10 * _MOST_TIMES_THE_ROWS):
        rows = len(records) * tenths / 10
        risk = RISK / (len(_STARTS) if rows * worth >= _ROWS_FOR_SEVERAL_STARTS else 1)
        if any(_chance(cut, worth * tenths / 10, target) <= risk for cut in hopeful):
            return 10 * math.ceil(rows / 10)
    return None
