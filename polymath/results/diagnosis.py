"""Say in plain words when a run's curves mean trouble."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from polymath.results import intervals
from polymath.runs.storage import Row

WINDOW = 5  # GRPO steps, at the start and at the end, that are compared
_FLAT_GROUPS = 0.9
_COLLAPSED_LENGTH = 0.6  # of the starting length
_ACCURACY_DROP = 0.1
_COLLAPSED_ENTROPY = 0.2  # of the starting entropy
_REWARD_FALL = 0.2  # and by half
_SHORTER, _ABOUT_THE_SAME = 0.9, 0.1  # of the first tokens; in accuracy
_REWARD_RISE = 0.05
_SOLVED = 0.9  # from here accuracy has little room to rise, so reward may fairly rise alone
_PATIENCE = 3  # validations in a row without a new best


@dataclass(frozen=True)
class Symptom:
    kind: str  # a key of `diagnose`'s table
    message: str


def diagnose(metrics: Sequence[Row], validations: Sequence[Row]) -> list[Symptom]:
    steps = [row for row in metrics if "groups_flat" in row and row["reward"] is not None]
    graded = [row for row in validations if row["strict_accuracy"] is not None]
    found = {
        "no_learning": _no_gradient(steps) or _no_gain(validations),
        "length_collapse": _length_collapse(graded),
        "reward_collapse": _reward_collapse(steps),
        "entropy_collapse": _entropy_collapse(steps),
        "reward_hacking": _reward_hacking(steps, graded),
    }
    return [Symptom(kind, message) for kind, message in found.items() if message]


def _no_gradient(steps: Sequence[Row]) -> str | None:
    recent = steps[-WINDOW:]
    if len(recent) < WINDOW or _mean(recent, "groups_flat") < _FLAT_GROUPS:
        return None
    if _mean(recent, "format_errors") > 0.5:
        advice = "Most replies do not parse: give it more warm-up steps."
    elif recent[-1]["accuracy"] is None:
        advice = "Check that the reward scores this model's replies differently."
    elif _mean(recent, "accuracy") > 0.5:
        advice = "It already solves these tasks the same way each time: use harder ones."
    else:
        advice = "It gets these tasks wrong every time: use easier ones, or a larger model."
    return (
        f"Nothing is being learned: in the last {WINDOW} steps nearly every group's replies earned "
        f"the same reward, so none could be preferred. {advice}"
    )


def _no_gain(validations: Sequence[Row]) -> str | None:
    if len(validations) <= _PATIENCE:
        return None
    earlier, recent = validations[:-_PATIENCE], validations[-_PATIENCE:]
    best = max(earlier, key=lambda row: row["reward"])
    if max(row["reward"] for row in recent) > best["reward"]:
        return None
    return (
        f"Training is not improving held-out results: held-out reward has not passed "
        f"{best['reward']:.2f} in the last {_PATIENCE} validations. The best checkpoint is kept."
    )


def _length_collapse(validations: Sequence[Row]) -> str | None:
    """Read from validation, whose tasks stay the same while the curriculum changes training's."""
    if len(validations) < 2:
        return None
    first, last = validations[0], validations[-1]
    shrunk = last["tokens"] < _COLLAPSED_LENGTH * first["tokens"]
    worse = last["strict_accuracy"] <= max(0.0, first["strict_accuracy"] - _ACCURACY_DROP)
    if not (shrunk and worse):
        return None
    return (
        f"Length has collapsed: held-out episodes fell from {first['tokens']:.0f} to "
        f"{last['tokens']:.0f} tokens while strict accuracy went from "
        f"{first['strict_accuracy']:.0%} to {last['strict_accuracy']:.0%}. "
        "Lower the learning rate, or the weight on length."
    )


def _reward_collapse(steps: Sequence[Row]) -> str | None:
    """Within a phase and a token limit, since a change of either lowers reward by design."""
    alike = [row for row in steps if _terms(row) == _terms(steps[-1])]
    if len(alike) < 2 * WINDOW:
        return None
    windows = (alike[at : at + WINDOW] for at in range(len(alike) - 2 * WINDOW + 1))
    before, after = max(_mean(rows, "reward") for rows in windows), _mean(alike[-WINDOW:], "reward")
    if before - after < max(_REWARD_FALL, abs(before) / 2):
        return None
    return (
        f"Reward has collapsed: over {WINDOW} steps it was {before:.2f}, and is now {after:.2f}. "
        "The best checkpoint is kept. Start a run with a lower learning rate."
    )


def _terms(row: Row) -> tuple[object, object]:
    return row.get("phase"), row.get("token_limit")


def _entropy_collapse(steps: Sequence[Row]) -> str | None:
    """A model that is sure and right has merely learned its task."""
    if len(steps) < 2 * WINDOW or "entropy" not in steps[0]:
        return None
    before, after = _mean(steps[:WINDOW], "entropy"), _mean(steps[-WINDOW:], "entropy")
    if after >= _COLLAPSED_ENTROPY * before or _mean(steps[-WINDOW:], "accuracy") >= _SOLVED:
        return None
    return (
        f"Entropy has collapsed, from {before:.2f} to {after:.2f} nats per token: the model has "
        "nearly stopped trying other replies, so more steps will add little. "
        "Lower the learning rate, or raise the temperature."
    )


def _reward_hacking(steps: Sequence[Row], validations: Sequence[Row]) -> str | None:
    if len(validations) < 2:
        return None
    first, last = validations[0], validations[-1]
    if last["strict_accuracy"] > first["strict_accuracy"] or last["strict_accuracy"] >= _SOLVED:
        return None
    as_accurate = last["strict_accuracy"] > max(0, first["strict_accuracy"] - _ABOUT_THE_SAME)
    if as_accurate and last["tokens"] < _SHORTER * first["tokens"]:  # which is the aim
        return None
    before, after = first["reward"], last["reward"]
    if after - before < _REWARD_RISE:
        # Training reward is noisy, so its rise must be clear of the noise.
        seen = [row for row in steps if row["step"] <= last["step"]]
        if len(seen) < 2 * WINDOW:
            return None
        half = len(seen) // 2
        early, late = seen[:half], seen[-half:]
        rise = intervals.mean([b["reward"] - a["reward"] for a, b in zip(early, late, strict=True)])
        before, after = _mean(early, "reward"), _mean(late, "reward")
        if rise.sign <= 0 or after - before < _REWARD_RISE:
            return None
    return (
        f"Reward is rising ({before:.2f} to {after:.2f}) but strict held-out accuracy is not "
        f"({first['strict_accuracy']:.0%} to {last['strict_accuracy']:.0%}). The model may be "
        "gaming the reward: read its latest groups, and audit the rules."
    )


def _mean(rows: Sequence[Row], key: str) -> float:
    return fmean(row[key] or 0.0 for row in rows)
