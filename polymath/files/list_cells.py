"""Read a table's cell that holds a list: alternatives, keywords or replies."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

from polymath.errors import InputError
from polymath.files.chat_rows import is_chat

_MOST_LIST_CHARACTERS = 200_000
_QUOTED_LIST = re.compile(r"""\[[\s\[]*["'].*["'][\s\],]*\]""", re.DOTALL)
_ALTERNATIVES = re.compile(r"\||\s/\s")
_POINTS = (re.compile(r"[;\n]"), re.compile(r",(?!\d{3})"))
_LIST_ITEM = re.compile(r"""("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|\])(\s+(?=["'\[]))?""")


def as_chat(cell: Any) -> Any:
    """The messages that a cell spells out, or else the cell."""
    spelled = isinstance(cell, str) and cell.startswith("[{")
    return messages if spelled and is_chat(messages := as_literal(cell)) else cell


def as_literal(text: str) -> Any:
    """A list or an object, in JSON or as pandas writes it. None for any other text."""
    if text.startswith(("[", "{")) and len(text) <= _MOST_LIST_CHARACTERS:
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, RecursionError, TypeError):
                return parse(text)
    return None


def as_list(cell: str, field: str) -> Any:
    """A list of quoted texts is a list. `[1, 2]` may be an answer in itself, so it stays text."""
    text = cell.strip()
    if field == "answer" and text.startswith(("{'", "[{'")):  # an object, as pandas writes one
        return value if isinstance(value := as_literal(text), dict | list) else cell
    if len(text) <= _MOST_LIST_CHARACTERS and _QUOTED_LIST.fullmatch(text):
        # NumPy writes no commas, and Python would join ['a' 'b'] into one text.
        text = _LIST_ITEM.sub(lambda item: item[1] + ("," if item[2] else ""), text)
        if (items := as_literal(text)) is not None:
            return items
        raise InputError(f'The {field} list cannot be read. Write it as ["one", "two"].')
    if field == "replies":
        return cell
    if text == "[]":
        return [] if field == "answer" else None
    if field == "answer":
        return cell
    if field == "choices":
        return as_literal(text) or next((cell.split(s) for s in "\n|;" if s in cell), cell)
    separator = next((one for one in _POINTS if one.search(text)), _POINTS[0])
    return [_ALTERNATIVES.split(point) for point in separator.split(text) if point.strip()]
