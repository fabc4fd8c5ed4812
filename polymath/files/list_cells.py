"""Read a table's cell that holds a list: alternatives, keywords or replies."""

import ast
import json
import re
from typing import Any

from polymath.errors import InputError

_MOST_LIST_CHARACTERS = 100_000
_QUOTED_LIST = re.compile(r"""\[[\s\[]*["'].*["'][\s\],]*\]""", re.DOTALL)
_ALTERNATIVES = re.compile(r"\||\s/\s")
_POINTS = (re.compile(r"[;\n]"), re.compile(r",(?!\d{3})"))
_LIST_ITEM = re.compile(r"""("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|\])(\s+(?=["'\[]))?""")


def as_list(cell: str, field: str) -> Any:
    """A list of quoted texts is a list. `[1, 2]` may be an answer in itself, so it stays text."""
    text = cell.strip()
    if len(text) <= _MOST_LIST_CHARACTERS and _QUOTED_LIST.fullmatch(text):
        # NumPy writes no commas, and Python would join ['a' 'b'] into one text.
        text = _LIST_ITEM.sub(lambda item: item[1] + "," * bool(item[2]), text)
        for parse in (json.loads, ast.literal_eval):  # pandas writes a list as Python does
            try:
                return parse(text)
            except (ValueError, SyntaxError, RecursionError, TypeError):
                continue
        raise InputError(f'The {field} list cannot be read. Write it as ["one", "two"].')
    if field == "replies":
        return cell
    if text == "[]":
        return None
    if field == "answer":
        return cell
    separator = next((one for one in _POINTS if one.search(text)), _POINTS[0])
    return [_ALTERNATIVES.split(point) for point in separator.split(text) if point.strip()]
