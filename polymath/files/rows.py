"""A file as numbered rows, whatever its format."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from polymath.errors import InputError
from polymath.files.json_text import parse_rows
from polymath.files.text import decode, read_bytes, source_name

MAX_ROWS = 500_000

_Read = TypeVar("_Read")
_TABLE_SUFFIXES = {".csv", ".tsv", ".xls", ".xlsx", ".parquet"}


@dataclass(frozen=True)
class Row:
    source: str
    line: int
    values: Mapping[str, Any]

    def read(self, reader: Callable[[Mapping[str, Any]], _Read]) -> _Read:
        """What `reader` makes of the values. Its refusal is given this row's file and line."""
        try:
            return reader(self.values)
        except InputError as error:
            raise InputError(f"{self.source}, line {self.line}: {error}") from error


def read_rows(path: str | Path) -> list[Row]:
    """The rows of a file, or of standard input for `-`. There is always at least one."""
    source = source_name(path)
    rows: list[Row] = []
    for line, values in _parse(read_bytes(path), source):
        if not isinstance(values, dict):
            raise InputError(f"{source}, line {line}: A row must be a JSON object, in braces.")
        if len(rows) == MAX_ROWS:
            raise InputError(f"{source} has over {MAX_ROWS:,} rows. Split it up.")
        rows.append(Row(source, line, values))
    if not rows:
        raise InputError(f"{source} has no rows. Write one JSON object a line.")
    return rows


def _parse(data: bytes, source: str) -> Iterable[tuple[int, Any]]:
    """The one place that tells formats apart."""
    if Path(source).suffix.lower() in _TABLE_SUFFIXES:
        raise InputError(f"{source} is not JSON. Save it as JSON Lines, one object a line.")
    return parse_rows(decode(data, source), source)
