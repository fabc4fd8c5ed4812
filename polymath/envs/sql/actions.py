"""Read a reply as one JSON action, and write actions as compact JSON."""

import json
import re
from dataclasses import dataclass
from typing import Any

from polymath.core.actions import NotAnAction
from polymath.database.rows import compact_json
from polymath.database.tools import TOOLS
from polymath.grading.text import encodable

ANSWER = "answer"

# Other models' habits: {"action": ...} or {"name": ...}, with the arguments nested or not.
_NAME_KEYS = ("tool", "action", "name")
_ARGUMENT_KEYS = ("arguments", "args", "parameters")
_ARGUMENTS = {name: tool.argument for name, tool in TOOLS.items()} | {ANSWER: ANSWER}
_ONE_OBJECT = "Reply with one JSON object and nothing else."
_MOST_OBJECTS_TRIED = 20
_LITERAL_OR_SPACE = re.compile(r"""('[^']*')|[\s;]+|([^'\s;]+)""")


@dataclass(frozen=True)
class SqlAction:
    name: str  # a tool's, or ANSWER
    text: str = ""  # its one argument

    @property
    def arguments(self) -> dict[str, str]:
        key = _ARGUMENTS.get(self.name)
        return {key: self.text} if key else {}

    @property
    def gist(self) -> tuple[str, str]:
        """The same for two calls that differ only in spacing, or in case outside of literals."""
        pieces = _LITERAL_OR_SPACE.findall(self.text)
        return self.name, "".join(literal or code.lower() for literal, code in pieces)


def write_action(name: str, text: str = "") -> str:
    return compact_json(
        ({} if name == ANSWER else {"tool": name}) | SqlAction(name, text).arguments
    )


def read_action(reply: str) -> SqlAction:
    try:
        fields = _DECODER.decode(reply)
    except (ValueError, RecursionError):
        raise NotAnAction(_ONE_OBJECT) from None
    if not isinstance(fields, dict):
        raise NotAnAction(_ONE_OBJECT)
    for key in _ARGUMENT_KEYS:
        if isinstance(fields.get(key), dict):
            nested = fields.pop(key)
            fields = _unique([*fields.items(), *nested.items()])
    given = [name for name, key in _ARGUMENTS.items() if key in fields]
    named = [fields[key] for key in _NAME_KEYS if key in fields]
    name = next(iter(named + given), None)  # {"sql": ...} alone is a query
    if not isinstance(name, str) or name not in _ARGUMENTS:
        raise NotAnAction(f"Use a tool ({', '.join(TOOLS)}) or answer.")
    if any(other != name for other in named + given):
        raise NotAnAction("Take one action at a time.")
    argument = _ARGUMENTS[name]
    text = fields.get(argument) if argument else ""
    if not isinstance(text, str):
        raise NotAnAction(f'"{argument}" must be one string.')
    return SqlAction(name, encodable(text))


def first_action(text: str) -> str:
    """The first action inside chatter or a code fence, or the text itself if it has none."""
    for brace, _ in zip(re.finditer(r"\{", text), range(_MOST_OBJECTS_TRIED), strict=False):
        try:
            candidate = text[brace.start() : _DECODER.raw_decode(text, brace.start())[1]]
            read_action(candidate)
        except (ValueError, RecursionError, NotAnAction):
            continue
        return candidate
    return text


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len({key for key, _ in pairs}) < len(pairs):
        raise NotAnAction("Give each key once.")
    return dict(pairs)


# A number stays the text that was written, so {"answer": 7} is {"answer": "7"}.
_DECODER = json.JSONDecoder(object_pairs_hook=_unique, parse_int=str, parse_float=str)
