"""The tools that a row offers, from any of the usual ways to declare them."""

import json
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from polymath.grading.whole.json_value import compact

# Above the tools in a prompt. The exported chat template writes the same words.
HOW_TO_CALL = (
    'To call a tool, reply with {"name":NAME,"arguments":{...}} alone, '
    "or with a list of such calls. The tools: "
)


class Tools(NamedTuple):
    names: tuple[str, ...] = ()
    text: str = ""  # their declarations, as compact JSON


def read_tools(given: object) -> Tools:
    """Empty for a value that declares none, since a column of that name may be anything."""
    return _read(given if isinstance(given, str) else compact(given)) if given else Tools()


def in_any_order(text: str) -> frozenset[str]:
    """Equal for two `Tools.text` that differ only in the order of their tools or keys."""
    return frozenset(json.dumps(tool, sort_keys=True) for tool in json.loads(text or "[]"))


@lru_cache(maxsize=256)
def _read(text: str) -> Tools:
    with suppress(ValueError, RecursionError, TypeError, KeyError, AttributeError):
        listed = json.loads(text)
        listed = listed if isinstance(listed, list) else [listed]
        declared = [_declaration(tool.get("function") or tool) for tool in listed]
        if names := tuple(sorted({str(tool["name"]) for tool in declared})):
            return Tools(names, compact(declared))
    return Tools()


def _declaration(tool: dict[str, Any]) -> dict[str, Any]:
    """Only what a server passes on to a chat template, and in its order."""
    parameters = tool.get("parameters") or tool.get("input_schema")
    more = {"description": tool.get("description"), "parameters": parameters}
    return {"name": tool["name"], **{key: value for key, value in more.items() if value}}
