"""What every tool returns: a table of JSON values, within caps that it reports."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

MAX_ROWS = 200
MAX_BYTES = 32_000  # of a whole result, as JSON
MAX_VALUE_CHARACTERS = 2_000
_ENVELOPE_BYTES = 400  # room for the keys and the note

Value = str | int | float | None


class ToolError(Exception):
    """A call that cannot be answered. The caller is told why, and may try another."""


@dataclass(frozen=True)
class Rows:
    columns: tuple[str, ...]
    rows: tuple[tuple[Value, ...], ...]
    cut: str = ""  # what was left out, if anything was

    def to_json(self) -> dict[str, Any]:
        table = {"columns": list(self.columns), "rows": [list(row) for row in self.rows]}
        return table | ({"truncated": True, "note": self.cut} if self.cut else {})

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Rows":
        rows = tuple(map(tuple, fields["rows"]))
        return cls(tuple(fields["columns"]), rows, fields.get("note", ""))


def compact_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def capped(columns: Sequence[str], source: Iterable[Sequence[Any]], most: int = MAX_ROWS) -> Rows:
    """Read no more of `source` than fits."""
    names, cut_names = _fitted(columns, MAX_BYTES // 4)
    room = MAX_BYTES - _ENVELOPE_BYTES - _size(names)
    rows: list[tuple[Value, ...]] = []
    cuts = {"long column names end in …"} if cut_names else set()
    for raw in source:
        if len(rows) == most:
            cuts.add(f"only the first {most} rows are shown")
            break
        # The first row shrinks to fit, so that a wide row never gives an empty result.
        row, shortened = _fitted(raw, MAX_BYTES if rows else room)
        room -= _size(row) + 1
        if room < -1:
            cuts.add(f"only the first {len(rows)} rows fit in {MAX_BYTES:,} bytes")
            break
        rows.append(row)
        if shortened:
            cuts.add("long values end in …")
    note = f"The result was cut: {' and '.join(sorted(cuts))}." if cuts else ""
    return Rows(tuple(map(str, names)), tuple(rows), note)


def _fitted(raw: Sequence[Any], room: int) -> tuple[tuple[Value, ...], bool]:
    """A row as JSON values, and whether any had to be shortened."""
    whole = [_json_value(value) for value in raw]
    width = MAX_VALUE_CHARACTERS
    while True:
        row = [f"{v[:width]}…" if isinstance(v, str) and len(v) > width + 1 else v for v in whole]
        if not width or _size(row) <= room:
            return tuple(row), row != whole
        width //= 2


def _json_value(value: Value | bytes) -> Value:
    if isinstance(value, bytes):
        return f"x'{value[:MAX_VALUE_CHARACTERS].hex()}'"
    if isinstance(value, float) and math.isinf(value):  # JSON has no infinity
        return "Inf" if value > 0 else "-Inf"
    return value


def _size(values: Sequence[Value]) -> int:
    return len(compact_json(values).encode())
