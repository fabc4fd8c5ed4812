"""Runs of the released formats, as today's. tests/fixtures has a run of each.

A run is upgraded as it is read, and on disk when it is next written to.
"""

from pathlib import Path
from typing import Any

from polymath.core.environment import Environment
from polymath.files.columns import TASK_NAMES, Columns
from polymath.files.rows import read_rows
from polymath.files.splits import with_tasks
from polymath.files.tasks import check_takes_files, distinct
from polymath.runs.recipe import nested
from polymath.runs.storage import Row

FORMAT_VERSION = 3
_FIRST_FORMAT = "first_format"  # in run.json: the one that it was made in, which read its file


def upgraded(info: Row) -> Row:
    """Formats 1 and 2 kept their settings in one flat object."""
    version, flat = info["format_version"], info.get("config")
    if not isinstance(flat, dict):
        return info
    if version >= FORMAT_VERSION:  # some have a flag that now follows from the rest
        return info | {"config": {key: value for key, value in flat.items() if key != "adaptive"}}
    flat = {**flat, "fit_warmup_rate": info.get("fit_warmup_rate", False)}
    if flat.get("method") == "seal" or flat.get("length_weight") is not None:
        flat.setdefault("tolerance", 0.02)
    else:
        flat["tolerance"] = None
    if flat.get("reply_format") == "plain" and not (flat.get("reward") or flat.get("rubric")):
        flat["weights"] = None  # they weighed the parts of a reply in tags
    kept = {key: value for key, value in info.items() if key != "fit_warmup_rate"}
    return kept | {"format_version": FORMAT_VERSION, "config": nested(flat), _FIRST_FORMAT: version}


def inherited(first: Row) -> Row:
    """A run that goes on from another reads their file as that one did."""
    return {_FIRST_FORMAT: first[_FIRST_FORMAT]} if _FIRST_FORMAT in first else {}


def has_flat_rows(info: Row) -> bool:
    """Format 1 knew no layouts, choices or classes, and kept no split."""
    return info.get(_FIRST_FORMAT) == 1


def with_flat_rows(env: Environment[Any], path: Path) -> Environment[Any]:
    check_takes_files(env)
    assert env.read_task
    rows = read_rows(path, TASK_NAMES, lambda _: None)
    if env.takes_choices:
        rows = [row.having({**row.values, "choices": None}) for row in rows]
    tasks = distinct([(row, row.read(env.read_task)) for row in rows], lambda _: None)
    return with_tasks(env, list(tasks), by_story=False)


def columns_of(info: Row, columns: Columns | None) -> Columns | None:
    """Format 2 never asked what a choice's number means, and counted from 0."""
    return {"numbering": "0", **(columns or {})} if _FIRST_FORMAT in info else columns
