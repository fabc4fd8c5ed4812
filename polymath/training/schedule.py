"""Fit a run into its minutes: how many more steps there is time for, and when to validate."""

from collections.abc import Sequence
from statistics import fmean

from polymath.runs.folder import Ending, Run
from polymath.runs.storage import Row

RIVALS_SHARE = 0.1  # of the minutes, at most
_RIVALS_USUAL_SHARE = 0.02  # for their test, where they are soon clearly behind
_STEPS_A_VALIDATION = 6  # in seconds: training gets this many times what validation takes
_RECENT = 5
_PATIENCE = 3  # validations
_SOLVED = 0.99
_FLAT_STEPS, _FLAT_GROUPS = 3, 0.9


def seconds_left(run: Run, check: Row) -> float:
    """For training, less those for the tuned model's last replies, at the pace of `check`."""
    config = run.config()
    replies = check["n"] + config.evaluation.test_tasks
    if config.evaluation.decide:
        replies += config.evaluation.calibration_tasks or check["n"]
    return float(
        60 * (config.minutes or 0) - run.seconds() - check["seconds"] * replies / check["n"]
    )


def kept_for_rivals(run: Run) -> float:
    return 60 * (run.config().minutes or 0) * _RIVALS_USUAL_SHARE


def steps_left(run: Run) -> int:
    steps, left = run.steps(), seconds_left(run, run.validations()[-1])
    if not steps:
        return int(left > 0)
    pace = fmean(row["seconds"] for row in steps[-_RECENT:]) * (1 + 1 / _STEPS_A_VALIDATION)
    return max(0, round(left / max(pace, 0.001)))


def why_grpo_ends(run: Run) -> Ending | None:
    """Where it would not pay to go on, whatever time is left."""
    steps, checks = run.steps(), run.validations()
    if not steps and run.ended("supervised") == "time" and run.config().warmup.source != "sampled":
        return "time"  # that stage was still gaining, and has left only scraps
    if run.config().warmup.source == "reference" and solved(checks[-1]):
        return "solved"  # and the bare answers leave nothing to shorten
    recent = [row["groups_flat"] or 0 for row in steps[-_FLAT_STEPS:]]
    if len(recent) == _FLAT_STEPS and fmean(recent) >= _FLAT_GROUPS:
        return "no signal"
    return "stalled" if stalled(checks, 2) else None


def solved(check: Row) -> bool:
    return (check["accuracy"] or 0) >= _SOLVED


def stalled(checks: Sequence[Row], times: float) -> bool:
    """Whether several have passed since the best reward, and that many times its steps."""
    best = max(range(len(checks)), key=lambda at: checks[at]["reward"])
    return len(checks) - best > _PATIENCE and checks[-1]["step"] >= times * checks[best]["step"]


def validation_due(run: Run, to_go: int) -> bool:
    """Not just before the last step, which is validated anyway."""
    check = run.validations()[-1]
    since = [row["seconds"] for row in run.steps() if row["step"] > check["step"]]
    due = sum(since) >= _STEPS_A_VALIDATION * check["seconds"]
    return due and len(since) >= 2 and 2 * to_go > len(since)
