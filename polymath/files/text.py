"""From a path to its text, in whatever encoding it was saved."""

import json
import re
import sys
from pathlib import Path

from polymath.errors import InputError
from polymath.files.hub import download, hub_source
from polymath.files.record import Note

MAX_FILE_BYTES = 100 * 2**20
MAX_UNPACKED_BYTES = 2 * MAX_FILE_BYTES
_STDIN = "-"
_LINE_END = re.compile(r"\r\n?")


def source_name(path: str | Path) -> str:
    """What a message calls this file."""
    return "stdin" if str(path) == _STDIN else hub_source(path) or Path(path).name or str(path)


def read_bytes(path: str | Path) -> bytes:
    """A file's content, standard input's for `-`, or a data set's rows for `hf:OWNER/NAME`."""
    if source := hub_source(path):
        return download(source, MAX_FILE_BYTES)
    try:
        if str(path) == _STDIN:
            data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
        else:
            with Path(path).open("rb") as file:
                data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{source_name(path)} is over {MAX_FILE_BYTES >> 20} MB. Split it up.")
    return data


def too_large_unpacked(source: str) -> InputError:
    return InputError(f"{source} unpacks to over {MAX_UNPACKED_BYTES >> 20} MB. Split it up.")


def decode(data: bytes, source: str, note: Note | None = None) -> str:
    """UTF-8, UTF-16, UTF-32 or Windows-1252 as text, with every line ending as a line feed."""
    # Not a statistical detector, which reads damaged UTF-8 as Windows-1252 and garbles all of it.
    encoding: str = json.detect_encoding(data)
    if encoding == "utf-8" and not data.isascii() and data.decode(errors="ignore").isascii():
        encoding = "cp1252"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding, "ignore").count("\n") + 1
        raise InputError(
            f"{source}, line {line}: This is not readable text. Save the file as UTF-8."
        ) from error
    if note and encoding == "cp1252":  # other code pages look the same from here
        note(f"{source}: read as Windows-1252. If its letters look wrong, save it as UTF-8.")
    return _LINE_END.sub("\n", text)
