"""From a grid of text cells to rows: find the header, and keep every value as it was typed."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from polymath.errors import InputError
from polymath.files.columns import Names, candidates
from polymath.files.header import HEADER_WITHIN, Cells, find_header
from polymath.files.list_cells import as_chat, as_list
from polymath.files.record import Caution, Note, Row, at_line
from polymath.files.suspicions import misplaced_separator

_MOST_SHIFTED = 0.2  # of the rows; with more, that is how the file is written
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

    rows, shifted = list[Row](), dict[int, str]()
    remarked = separated  # in a sheet, a remark beside the table cannot be the end of a split value
    for line, cells in chain(top[place + written :], rest):
        if at_line(source, unit, line, repeats_header, cells):
            note(f"{source}: {unit} {line} repeats the header, and was skipped.")
            continue
        try:
            row = values(cells)
        except InputError as error:
            rows.append(Row(source, line, {}, unit, fault=str(error)))
            continue
        if separated and (found := misplaced_separator(row.get(question), row.get(answer))):
            shifted[len(rows)] = found
        if not remarked and any(map(str.strip, cells[len(header) :])):
            note(f"{source}: cells under no header were ignored, the first on {unit} {line}.")
            remarked = True
        rows.append(Row(source, line, row, unit))
    yield from _without_shifted(rows, shifted, answer, note)


def _without_shifted(
    rows: list[Row], shifted: dict[int, str], answer: str, note: Note
) -> list[Row]:
    """A label may end in a question mark, and in some files every answer does."""
    if not shifted:
        return rows
    uses = Counter(str(row.values.get(answer)) for row in rows)
    cells = {at: str(rows[at].values.get(answer)) for at in shifted}
    odd = [at for at, cell in cells.items() if uses[cell] == 1 or not cell.endswith("?")]
    if len(odd) > _MOST_SHIFTED * len(rows):
        first = rows[odd[0]]
        note(Caution(f"{first.source}, {first.unit} {first.line}: {shifted[odd[0]]}"))
        return rows
    for at in odd:
        rows[at] = replace(rows[at], fault=shifted[at])
    return rows


def _title(cell: str) -> str:
    return cell.strip('\ufeff" \t').casefold()
