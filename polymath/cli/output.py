"""Printing results. Whatever a person or a model wrote is printed as plain text."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from polymath.core.display import Block, Checklist, Table, Text

# Control characters would let a reply move the cursor or recolour the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def print_json(value: Any) -> None:
    print(json.dumps(value))


def note(message: str) -> None:
    """Tell the person something that is not part of the result."""
    print(plain(message), file=sys.stderr)


def plain(text: str) -> str:
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text)


def one_line(text: str, most: int = 200) -> str:
    text = plain(" ".join(text.split()))
    return text if len(text) <= most else text[: most - 1] + "…"


def reward_text(reward: float | None) -> str:
    return "none" if reward is None else f"{reward:+z.3f}"


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    draw([Table(title, tuple(columns), tuple(tuple(row) for row in rows))])


def draw(blocks: Iterable[Block], *, stderr: bool = False) -> None:
    from rich.console import Console  # slow to import, and JSON output never needs it

    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    for block in blocks:
        console.print(_renderable(block))


def _renderable(block: Block) -> Any:
    from rich import box, panel, table, text

    title = text.Text(plain(block.title), style="bold")
    match block:
        case Text():
            body = block.body
        case Checklist():
            body = "\n".join(
                f"[{'x' if item.done else ' '}] {item.label}{item.detail and ': '}{item.detail}"
                for item in block.items
            )
        case Table():
            grid = table.Table(title=title, title_justify="left", box=box.SIMPLE_HEAD)
            for column in block.columns:
                grid.add_column(text.Text(plain(column)), overflow="fold")
            for row in block.rows:
                grid.add_row(*(text.Text(plain(cell)) for cell in row))
            return grid
    return panel.Panel(text.Text(plain(body)), title=title, title_align="left")
