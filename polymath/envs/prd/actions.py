"""Read a reply as one JSON action, and write actions as compact JSON."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from polymath.core.actions import NotAnAction
from polymath.grading.text import encodable

MESSAGE, DRAFT, SUBMIT = "message_expert", "propose_draft", "submit_final"
EVERYONE = "all"

_SHORT = {MESSAGE: "msg", DRAFT: "draft", SUBMIT: "submit"}
_ACTIONS = {"message": MESSAGE} | {n: full for full, s in _SHORT.items() for n in (full, s)}
_SHORTEST_NAME_IN_TEXT = 3  # "Fin" names Finance, but "s" in a sentence names nobody
_STRING = r'"(?:[^"\\]|\\.)*+"'
_PAIR = rf"\s*+{_STRING}\s*+:\s*+(?:{_STRING}|null)\s*+"
_FLAT_OBJECT = re.compile(rf"\{{{_PAIR}(?:,{_PAIR}){{0,7}}\}}")


@dataclass(frozen=True)
class PrdAction:
    name: str
    target: str  # an expert's full name, EVERYONE for a draft, or "" for a final
    content: str


def write_action(name: str, content: str, target: str = "") -> str:
    fields = {"action": _SHORT.get(name, name)} | ({"to": target} if target else {})
    return json.dumps(fields | {"txt": content}, separators=(",", ":"), ensure_ascii=False)


def read_action(reply: str, experts: Sequence[str]) -> PrdAction:
    fields = _read_object(reply)
    name = _ACTIONS.get(_field(fields, "action").strip().lower())
    if name is None:
        raise NotAnAction("The action must be msg, draft or submit.")
    target, content = _field(fields, "target", "to"), encodable(_field(fields, "content", "txt"))
    if name == SUBMIT:
        return PrdAction(name, "", content)
    return PrdAction(name, _addressee(name, target.strip().lower(), content, experts), content)


def first_action(text: str) -> str:
    """The first JSON action inside chatter or a code fence, or the text itself if it has none."""
    for found in _FLAT_OBJECT.finditer(text):
        if '"action"' in found[0]:
            return found[0]
    return text


def _read_object(reply: str) -> dict[str, Any]:
    try:
        fields = _DECODER.decode(reply)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise NotAnAction("The reply must be one JSON object and nothing else.")
    for key, value in fields.items():
        if not isinstance(value, str) and not (value is None and key in ("target", "to")):
            raise NotAnAction("Every JSON value must be a string.")
    return fields


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise NotAnAction("Each JSON key may appear only once.")
    return fields


_DECODER = json.JSONDecoder(object_pairs_hook=_without_duplicates, parse_int=float)


def _field(fields: dict[str, Any], *spellings: str) -> str:
    values: set[str] = {fields[key] for key in spellings if fields.get(key) is not None}
    if len(values) > 1:
        raise NotAnAction(f"Give {' or '.join(spellings)}, not both.")
    return values.pop() if values else ""


def _addressee(name: str, target: str, content: str, experts: Sequence[str]) -> str:
    if name == DRAFT and target == EVERYONE:
        return EVERYONE
    if target:
        matches = [expert for expert in experts if expert.lower().startswith(target)]
    else:
        words = set(re.findall(r"[a-z]+", content.lower()))
        matches = [expert for expert in experts if expert.lower() in words]
        if name == DRAFT and len(matches) != 1:
            return EVERYONE
        matches = matches or [expert for expert in experts if words & _prefixes(expert)]
    if len(matches) != 1:
        raise NotAnAction(f"Address one expert: {', '.join(experts)}.")
    return matches[0]


def _prefixes(expert: str) -> set[str]:
    return {expert[:end].lower() for end in range(_SHORTEST_NAME_IN_TEXT, len(expert))}
