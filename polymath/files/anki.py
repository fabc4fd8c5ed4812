"""Anki's text export: `#key:value` lines that say what the columns are, then a note a line."""

import html
import re
from collections.abc import Iterator

from polymath.files.columns import Names
from polymath.files.delimited import read_cells
from polymath.files.grid import grid_rows
from polymath.files.record import Note, Row

_SETTING = r"#(separator|html|tags|columns|notetype|deck|\w+ column):(.*)\n"
HEADER = re.compile(f"(?:{_SETTING})+")
_SEPARATORS = {"tab": "\t", "comma": ",", "semicolon": ";", "space": " ", "pipe": "|", "colon": ":"}
_BREAK = re.compile(r"<(?:br|/div|/p|/li)\b[^<>]*>", re.IGNORECASE)
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")


def anki_rows(header: str, body: str, source: str, names: Names, note: Note) -> Iterator[Row]:
    settings = dict(re.findall(_SETTING, header))
    named = settings.get("separator") or "tab"
    separator = _SEPARATORS.get(named.strip().lower(), named[0])
    grid = read_cells("\n" * header.count("\n") + body, source, delimiter=separator)
    if settings.get("html", "").strip() == "true":
        grid = [(line, [*map(_plain, cells)]) for line, cells in grid]
    special = {value.strip(): key for key, value in settings.items() if key.endswith(" column")}
    sides = iter(("Front", "Back"))
    columns = [
        special.get(str(number)) or next(sides, f"Field {number}")
        for number in range(1, max((len(cells) for _, cells in grid), default=2) + 1)
    ]
    if "columns" in settings:
        columns = settings["columns"].split(separator)
    return grid_rows([(1, columns), *grid], source, "line", names, note)


def _plain(cell: str) -> str:
    return html.unescape(_TAG.sub("", _BREAK.sub("\n", cell))).replace("\xa0", " ").strip()
