"""Writes that a crash cannot tear, and reads that forgive the one kind that it can."""

import contextlib
import errno
import json
import os
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from polymath.errors import InputError

Row = dict[str, Any]

_REPLACE_TRIES = 20 if os.name == "nt" else 1  # Windows refuses while a reader has the file open


def replace_file(path: Path, data: bytes) -> None:
    """Readers see the old file or the new one, whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        for tries_left in reversed(range(_REPLACE_TRIES)):
            try:
                draft.replace(path)
                break
            except PermissionError:
                if not tries_left:
                    raise
                time.sleep(0.05)
    finally:
        draft.unlink(missing_ok=True)


def write_json(path: Path, value: Mapping[str, Any]) -> None:
    replace_file(path, (json.dumps(value, indent=2) + "\n").encode())


def to_lines(rows: Iterable[Mapping[str, Any]]) -> str:
    return "".join(json.dumps(row) + "\n" for row in rows)


def write_lines(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    replace_file(path, to_lines(rows).encode())


def append_line(path: Path, row: Mapping[str, Any]) -> None:
    line = to_lines([row]).encode()
    try:
        file = path.open("ab")
    except OSError as error:
        if error.errno not in (errno.ENOTSUP, errno.EPERM):
            raise
        replace_file(path, path.read_bytes() + line)  # a mounted bucket may take only whole files
        return
    with file:
        file.write(line)
        file.flush()
        os.fsync(file.fileno())  # a checkpoint must never be ahead of the log


def read_lines(path: Path, misfit: Callable[[Row], str | None] = lambda row: None) -> list[Row]:
    """The rows of a log, without a torn last line. A log that is not there yet is empty.

    `misfit` names a key of a row that is missing or wrong.
    """
    try:
        lines = path.read_bytes().splitlines()
    except FileNotFoundError:
        return []
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}).") from error
    rows = []
    for number, line in enumerate(lines, start=1):
        try:
            row = json.loads(line)
        except ValueError:
            row = None
        key = misfit(row) if isinstance(row, dict) else None
        if isinstance(row, dict) and not key:
            rows.append(row)
        elif key or (number < len(lines) and line.strip()):
            why = f": its “{key}” is missing or wrong" if key else ""
            raise InputError(f"Line {number} of {path} is damaged{why}. Fix or delete that line.")
    return rows


def bytes_under(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(FileNotFoundError):  # a live run prunes its checkpoints
                total += Path(parent, name).stat().st_size
    return total
