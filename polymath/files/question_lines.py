"""A plain list of questions, one a line, whose commas separate nothing."""

import re
from pathlib import Path

from polymath.files.columns import LAYOUT_NAMES, Columns, candidates, named
from polymath.files.record import MAX_ROWS, Row, too_many_rows
from polymath.files.text import decode

_SEPARATOR = re.compile(r"[,;|\t]")


def question_lines(data: bytes, source: str, columns: Columns) -> list[Row] | None:
    """None for a table. That is any file whose first line is a header, or that has tabs."""
    suffix = Path(source).suffix.lower()
    if suffix not in (".txt", ".csv"):
        return None
    lines = [(n, line.strip()) for n, line in enumerate(decode(data, source).splitlines(), 1)]
    lines = [(number, line) for number, line in lines if line]
    if not lines or lines[0][1].startswith(("{", "[", "#")):
        return None
    first = lines[0][1]
    cells = [cell.strip(' "') for cell in _SEPARATOR.split(first)]
    is_header = " " not in first or "question" in candidates(cells, named(LAYOUT_NAMES, columns))
    is_split = any("\t" in line for _, line in lines) or (suffix == ".csv" and len(cells) > 1)
    if is_header or is_split or (suffix == ".csv" and any('"' in line for _, line in lines)):
        return None
    if len(lines) > MAX_ROWS:
        raise too_many_rows(source)
    return [Row(source, number, {"question": line}) for number, line in lines]
