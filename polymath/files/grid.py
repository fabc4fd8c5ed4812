"""From a grid of text cells to rows: find the header, and keep every value as it was typed."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from polymath.errors import InputError
from polymath.files.columns import Names, candidates
from polymath.files.header import HEADER_WITHIN, Cells, find_header
from polymath.files.list_cells import as_chat, as_list
from polymath.files.record import Caution, Note, Row, at_line
from polymath.files.suspicions import misplaced_separator

_LISTS = ("answer", "keywords", "replies", "choices")
_KEPT_AS_TEXT = re.compile(r'="([^"]*)"')  # how a spreadsheet is told to leave 007 alone


class NoValue(str):
    """A cell that has no value to read. The text says what it holds instead."""


def filled(grid: Iterable[Cells]) -> Iterator[Cells]:
    return (row for row in grid if any(map(str.strip, row[1])))


def grid_rows(
    grid: Iterable[Cells], source: str, unit: str, names: Names, note: Note, separated: bool = True
) -> Iterator[Row]:
    rest = filled(grid)
    top = list(islice(rest, HEADER_WITHIN))
    if not top:
        return
    place, header, _, written = find_header(top, names)
    start = top[place][0]
    if not written:
        note(f"{source}: {unit} {start} looks like data and not a header, so columns are numbered.")
    if place:
        first = "header is" if written else "table starts"
        note(f"{source}: the {first} on {unit} {start}, so the rows above it were skipped.")
    known = {name: field for field, found in candidates(header, names).items() for name in found}
    if twice := [name for name in known if header.count(name) > 1]:
        raise InputError(
            f"{source}, {unit} {start}: Two columns are called {twice[0]!r:.40}. Rename one."
        )
    lists = {name: field for name, field in known.items() if field in _LISTS}

    blank = {name: "" if known.get(name) == "reply" else None for name in header if name}
    used = [at for at, name in enumerate(header) if name in known]
    compared = used if len(used) > 1 else range(len(header))
    column = {field: name for name, field in known.items()}
    question, answer = column.get("question", ""), column.get("answer", "")
    titles = [_title(header[at]) for at in compared]

    def repeats_header(cells: Sequence[str]) -> bool:
        """As where two files were joined."""
        if len(cells) <= compared[-1] or _title(cells[compared[0]]) not in titles:
            return False
        again = [_title(cells[at]) for at in compared]
        if again != titles and sorted(again) == sorted(titles):
            raise InputError("This repeats the header in another order. Use one order throughout.")
        return again == titles

    def values(cells: Sequence[str]) -> dict[str, Any]:
        if not separated:
            for at in used:
                if at < len(cells) and isinstance(cells[at], NoValue):
                    raise InputError(
                        f"The {known[header[at]]} is {cells[at]}. "
                        "Type the value in, or fix the cell and save it from a spreadsheet."
                    )
        elif spare := [cell for cell in cells[len(header) :] if cell.strip()]:
            raise InputError(
                f"{spare[0]!r:.40} has no column header. Name its column, or put a value that "
                "holds the separator in double quotes."
            )
        row: dict[str, Any] = {
            name: kept[1] if cell[0] == "=" and (kept := _KEPT_AS_TEXT.fullmatch(cell)) else cell
            for name, cell in zip(header, cells, strict=False)
            if name and cell
        }
        for name in {question, answer} & row.keys():
            row[name] = as_chat(row[name])
        for name in lists.keys() & row.keys():
            row[name] = as_list(row[name], lists[name]) if isinstance(row[name], str) else row[name]
        return blank | row

    def doubt(line: int, cells: Sequence[str], row: dict[str, Any]) -> str | None:
        if separated:
            found = misplaced_separator(row.get(question), row.get(answer))
            return found and Caution(f"{source}, {unit} {line}: {found}")
        # In a sheet, a remark beside the table cannot be the end of a split value.
        if any(map(str.strip, cells[len(header) :])):
            return f"{source}: cells under no header were ignored, the first on {unit} {line}."
        return None

    told = False  # one note is enough to make a person look
    for line, cells in chain(top[place + written :], rest):
        if at_line(source, unit, line, repeats_header, cells):
            note(f"{source}: {unit} {line} repeats the header, and was skipped.")
            continue
        try:
            row = values(cells)
        except InputError as error:
            yield Row(source, line, {}, unit, fault=str(error))
            continue
        if not told and (remark := doubt(line, cells, row)):
            note(remark)
            told = True
        yield Row(source, line, row, unit)


def _title(cell: str) -> str:
    return cell.strip('\ufeff" \t').casefold()
