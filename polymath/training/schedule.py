"""Fit a run into its minutes: how many more steps there is time for, and when to validate."""

from statistics import fmean

from polymath.runs.folder import Run

_STEPS_A_VALIDATION = 6  # in seconds: training gets this many times what validation takes
_RECENT = 5


def steps_left(run: Run, tested: int) -> int:
    """Time is kept back for the last validation, and for the one test that is still to play."""
    config, check, steps = run.config(), run.validations()[-1], run.steps()
    closing = check["seconds"] * (1 + tested / max(check["n"], 1))
    left = 60 * (config.minutes or 0) - run.seconds() - closing
    if not steps:
        return int(left > 0)
    pace = fmean(row["seconds"] for row in steps[-_RECENT:]) * (1 + 1 / _STEPS_A_VALIDATION)
    return max(0, round(left / max(pace, 0.001)))


def validation_due(run: Run, to_go: int) -> bool:
    """Not just before the last step, which is validated anyway."""
    check = run.validations()[-1]
    since = [row["seconds"] for row in run.steps() if row["step"] > check["step"]]
    due = sum(since) >= _STEPS_A_VALIDATION * check["seconds"]
    return due and len(since) >= 2 and 2 * to_go > len(since)
