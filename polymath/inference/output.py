"""Predictions as JSONL or CSV."""

import contextlib
import csv
import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from polymath.files.record import Row
from polymath.inference.predict import ADDED, Line, column_name
from polymath.results.records import csv_cell

_NUMBER = re.compile(r"[-+]\d+(?:[.,]\d+)?")  # which is no formula, though it starts like one


@contextlib.contextmanager
def writing(out: Path | None, rows: Sequence[Row]) -> Iterator[Callable[[Line], object]]:
    """A file gets its name once it is whole. Until then, and after a failure, it is `.partial`."""
    if out is None:
        yield lambda line: sys.stdout.write(_as_json(line) + "\n")
        return
    draft, is_csv = out.with_name(f"{out.name}.partial"), out.suffix == ".csv"
    with draft.open(
        "w", encoding="utf-8-sig" if is_csv else "utf-8", errors="replace", newline=""
    ) as file:
        if not is_csv:
            yield lambda line: file.write(_as_json(line) + "\n")
        else:
            own = dict.fromkeys(column_name(name) for row in rows for name in row.given)
            columns, table = [*own, *ADDED], csv.writer(file)
            table.writerow(map(csv_cell, columns))
            yield lambda line: table.writerow(map(_as_cell, map(line.get, columns)))
    draft.replace(out)


def _as_json(value: Any) -> str:
    return json.dumps(value, default=str)


def _as_cell(value: Any) -> object:
    text = _as_json(value) if isinstance(value, list | dict) else value
    return text if _NUMBER.fullmatch(str(text)) else csv_cell(text)
