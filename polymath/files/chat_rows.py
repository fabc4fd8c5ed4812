"""Rows that hold a conversation, in OpenAI's, TRL's or ShareGPT's form."""

from collections.abc import Mapping
from typing import Any

from polymath.errors import InputError

_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "gpt", "model", "bot"), "assistant"),
}


def is_chat(value: object) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) and (
        first.keys() >= {"role", "content"} or first.keys() >= {"from", "value"}
    )


def chat_fields(messages: list[Any]) -> dict[str, str]:
    """The last user turn is the question, those before it its context, and the next the answer."""
    turns = [*map(_turn, messages)]
    system = [text for role, text in turns if role == "system"]
    turns = [turn for turn in turns if turn[0] != "system"]
    asked = max((at for at, (role, _) in enumerate(turns) if role == "user"), default=-1)
    found = {
        "system": "\n\n".join(system),
        "context": "\n".join(f"{role.title()}: {text}" for role, text in turns[: max(asked, 0)]),
        "question": turns[asked][1] if asked >= 0 else "",
        "answer": turns[-1][1] if turns[asked + 1 :] else "",
    }
    return {field: text for field, text in found.items() if text}


def _turn(message: object) -> tuple[str, str]:
    if not isinstance(message, Mapping):
        raise InputError("A chat message must be an object with a role and a content.")
    role = str(message.get("role", message.get("from"))).strip().casefold()
    if role not in _ROLES:
        raise InputError(f"A chat has the role {role!r:.40}. Use system, user and assistant.")
    content = message.get("content", message.get("value"))
    if isinstance(content, list):
        parts = [part.get("text") if isinstance(part, Mapping) else part for part in content]
        if not all(isinstance(part, str) for part in parts):
            raise InputError("A chat message has a part that is not text. Leave that row out.")
        content = "\n".join(map(str, parts))
    return _ROLES[role], "" if content is None else str(content)
