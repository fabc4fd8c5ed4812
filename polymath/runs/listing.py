"""A run as one line of a list."""

import contextlib
from functools import lru_cache
from pathlib import Path
from statistics import fmean

from polymath.errors import InputError
from polymath.runs import shapes
from polymath.runs.folder import NewerFormat, Run
from polymath.runs.storage import Row, read_lines

DAMAGED, NEWER = "damaged", "newer"
_UNKNOWN = ("env", "model", "rules", "method", "created", "best", "headline")


def listed(run: Run) -> Row:
    """Its summary and headline. A run that cannot be read is `damaged`, or `newer`."""
    try:
        run.validations()
        return {**run.summary(), "headline": _headline(run)}
    except InputError as error:
        known = {"name": run.name, "path": str(run.path), "steps_done": 0, "steps_total": 0}
        status = NEWER if isinstance(error, NewerFormat) else DAMAGED
        return {**dict.fromkeys(_UNKNOWN), **known, "status": status, "error": str(error)}


def day(line: Row) -> str:
    return str(line["created"] or "")[:10]


def _headline(run: Run) -> str | None:
    """The final adapter on the test split, and what it started from."""
    if run.status() != "finished":
        return None
    final = _result(run.evaluation_file("final"))
    before = _result(run.evaluation_file("start")) or _result(run.evaluation_file("base"))
    return final and final + (f", from {before}" if before else "")


def _result(path: Path) -> str | None:
    with contextlib.suppress(FileNotFoundError):
        return _read_result(path, path.stat().st_mtime_ns)
    return None


@lru_cache(maxsize=4096)
def _read_result(path: Path, version: int) -> str | None:
    rows = [row for row in read_lines(path, shapes.episode) if row["reward"] is not None]
    if not rows:
        return None
    right = fmean(row["outcome"] == "correct" for row in rows)
    loosely = fmean(
        row["outcome"] == "correct" or bool(row.get("correct_any_format")) for row in rows
    )
    merit = f"{right:.0%}" + (f" ({loosely:.0%} in any format)" if loosely > right else "")
    if any(row["outcome"] == "scored" for row in rows):
        merit = f"reward {fmean(row['reward'] for row in rows):.2f}"
    return f"{merit} at {fmean(row['tokens'] for row in rows):.0f} tokens"
