"""Which of a table's first rows is its header: by the names that it holds, and by its shape."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from polymath.files.columns import Names, recognised

Cells = tuple[int, Sequence[str]]  # a line's number, and its cells

HEADER_WITHIN = 50  # rows that hold anything
_VALUE = re.compile(r"\W*\d[\d\W]*|\w{0,6}-?\d{3,}|.*\s.*\w\w[.!]|.{120,}|[\[{].*", re.DOTALL)
_LONGEST_NAME = 4  # words, where only two cells say whether a row is a header
_MOST_REMARKS = 3  # rows above a header that are as wide as the table


class Header(NamedTuple):
    place: int  # in the rows given. Without a header, that of the first row of the table
    names: list[str]
    fields: int  # how many fields its names are known for
    written: bool = True  # or else the table has none, and its columns are numbered


def find_header(top: Sequence[Cells], names: Names) -> Header:
    """A title is narrower than its table, and a row of data has values or repeats its cells."""
    rows = [_trimmed(cells) for _, cells in top]
    counts = [recognised(row, names) for row in rows]
    width = max(Counter(map(len, rows)).items(), key=lambda pair: pair[::-1])[0]
    full = [at for at, row in enumerate(rows) if len(row) >= width and _is_filled(row)]
    named = [at for at in range(len(rows)) if _holds_names(rows, at, counts[at])]
    places = [at for at in named if counts[at] > 1]
    first = [at for at in full[: _MOST_REMARKS + 1] if at in named]
    if width == 2:  # a remark such as "Author, Ann" has the table's own shape
        places += [at for at in first if counts[at]]
        places += [at for at in first[1:] if at - 1 in first and _stands_over_labels(rows, at)]
    places += [at for at in first if at == full[0] or at + 1 not in named or counts[at]]
    places += [at for at in named if counts[at]]
    if places:
        return Header(places[0], rows[places[0]], counts[places[0]])
    numbered = numbered_columns(max(width, *map(len, rows)))
    return Header(full[0] if full else 0, numbered, recognised(numbered, names), written=False)


def numbered_columns(count: int) -> list[str]:
    return [f"column {number}" for number in range(1, count + 1)]


def _trimmed(cells: Sequence[str]) -> list[str]:
    row = [cell.strip() for cell in cells]
    while row and not row[-1]:
        row.pop()
    return row


def _is_filled(row: Sequence[str]) -> bool:
    return 2 * sum(map(bool, row)) >= len(row)


def _holds_names(rows: Sequence[Sequence[str]], place: int, fields: int) -> bool:
    row = rows[place]
    below = [other for other in rows[place + 1 :] if _folded(other) != _folded(row)]
    columns = [
        (cell, [other[at] for other in below if at < len(other)])
        for at, cell in enumerate(row)
        if cell
    ]
    like_data = [_is_like_data(cell, under) for cell, under in columns]
    if fields > 1:
        return not place or 2 * sum(like_data) < len(like_data)
    if any(like_data) or (not fields and any(cell.endswith(":") for cell in row)):
        return False
    long = any(cell.endswith("?") or len(cell.split()) > _LONGEST_NAME for cell in row)
    return bool(fields) or not ((len(row) <= 2 and long) or (place and len(below) < 2))


def _stands_over_labels(rows: Sequence[Sequence[str]], place: int) -> bool:
    """Then it is no row of the table, whose every label recurs."""
    labels = Counter(row[-1] for row in rows[place + 1 :] if row)
    return len(labels) > 1 and min(labels.values()) > 2


def _is_like_data(cell: str, under: Sequence[str]) -> bool:
    asks_too = cell.endswith("?") and 2 * sum(one.endswith("?") for one in under) > len(under)
    return cell in under or asks_too or bool(_VALUE.fullmatch(cell))


def _folded(row: Sequence[str]) -> list[str]:
    return sorted(cell.strip('\ufeff" ').casefold() for cell in row)
