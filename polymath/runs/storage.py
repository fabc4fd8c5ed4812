"""Writes that a crash cannot tear, and reads that forgive the one kind that it can."""

import contextlib
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from polymath.errors import InputError

Row = dict[str, Any]


def replace_file(path: Path, data: bytes) -> None:
    """Readers see the old file or the new one, whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_json(path: Path, value: Mapping[str, Any]) -> None:
    replace_file(path, (json.dumps(value, indent=2) + "\n").encode())


def to_lines(rows: Iterable[Mapping[str, Any]]) -> str:
    return "".join(json.dumps(row) + "\n" for row in rows)


def write_lines(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    replace_file(path, to_lines(rows).encode())


def append_line(path: Path, row: Mapping[str, Any]) -> None:
    with path.open("ab") as file:
        file.write(to_lines([row]).encode())
        file.flush()
        os.fsync(file.fileno())  # a checkpoint must never be ahead of the log


def read_lines(path: Path) -> list[Row]:
    """The rows of a log, without a torn last line. A log that is not there yet is empty."""
    try:
        lines = path.read_bytes().splitlines()
    except FileNotFoundError:
        return []
    rows = []
    for number, line in enumerate(lines, start=1):
        try:
            row = json.loads(line)
        except ValueError:
            row = None
        if isinstance(row, dict):
            rows.append(row)
        elif number < len(lines) and line.strip():
            raise InputError(f"Line {number} of {path} is damaged. Mend or delete that line.")
    return rows


def bytes_under(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(FileNotFoundError):  # a live run prunes its checkpoints
                total += Path(parent, name).stat().st_size
    return total
