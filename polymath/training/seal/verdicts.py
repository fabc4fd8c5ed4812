"""What an edit earns: its saving in tokens, but only if accuracy is preserved."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from polymath.results.records import as_records
from polymath.results.summary import correct
from polymath.runs.storage import Row

LEAST_SAVING = 0.01  # below this, a saving is not worth the risk to accuracy
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Standing:
    """A solver's result on a round's validation problems."""

    accuracy: float
    tokens: float

    @classmethod
    def of(cls, records: Sequence[Row]) -> "Standing":
        right = correct(as_records(records))
        return cls(fmean(right), fmean(record["tokens"] for record in records))


def judge_edit(after: Standing, before: Standing, start: Standing, tolerance: float) -> Row:
    """Accuracy is held to the phase 1 model's, so that small losses cannot add up over rounds."""
    saving = 1 - after.tokens / before.tokens if before.tokens else 0.0
    if after.accuracy < start.accuracy - tolerance - _ROUNDING:
        why = (
            f"Rejected: accuracy was {after.accuracy:.1%}, over {100 * tolerance:g} points below "
            f"phase 1's {start.accuracy:.1%}."
        )
    elif saving < LEAST_SAVING:
        why = f"Rejected: it did not save {LEAST_SAVING:.0%} of the tokens."
    else:
        why = ""
    effect = {"accuracy": after.accuracy, "tokens": after.tokens, "saving": saving}
    return {**effect, "accepted": not why, "earned": 0.0 if why else saving, "why": why}


def with_choice(trials: Sequence[Row]) -> list[Row]:
    """The same trials, with the one that earned most marked as kept."""
    accepted = [trial for trial in trials if trial["accepted"]]
    best = max(accepted, key=lambda trial: trial["earned"], default=None)
    rows = []
    for trial in trials:
        why = trial["why"]
        if trial is best:
            why = f"Kept: it saved {trial['earned']:.0%} of the tokens and preserved accuracy."
        elif best and trial["accepted"]:
            why = f"Rolled back: it passed, but edit {best['edit']} saved at least as much."
        rows.append({**trial, "kept": trial is best, "why": why})
    return rows
