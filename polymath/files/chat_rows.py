"""Rows that hold a conversation, in OpenAI's, TRL's or ShareGPT's form."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from polymath.errors import InputError
from polymath.files.ratings import is_rated_bad
from polymath.grading.whole import json_value

_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "gpt", "model", "bot", "function_call"), "assistant"),
    **dict.fromkeys(("tool", "function", "observation", "function_response"), "tool"),
}
_SAID = ("content", "parts", "tool_calls", "function_call")


@dataclass(frozen=True)
class ChatTurn:
    role: str
    text: str
    calls: tuple[dict[str, Any], ...] = ()  # each with a name and arguments
    to_learn: bool = True  # OpenAI's form marks other turns with a weight of 0

    @property
    def answer(self) -> str:
        """Its calls, if it makes any. Several are a list."""
        if not self.calls:
            return self.text
        return json_value.compact(self.calls[0] if len(self.calls) == 1 else self.calls)

    @property
    def line(self) -> str:
        """As later turns see it. The exported chat template writes the same."""
        said = f"{self.text} {self.answer}".lstrip() if self.calls else self.text
        return f"{self.role.title()}: {said}"


def is_message(value: object) -> bool:
    return isinstance(value, dict) and (
        value.keys() >= {"from", "value"}
        or ("role" in value and not value.keys().isdisjoint(_SAID))
    )


def is_reply(value: Any) -> bool:
    return is_message(value) and _ROLES.get(_role(value)) == "assistant"


def is_chat(value: object) -> bool:
    return isinstance(value, list) and bool(value) and is_message(value[0])


def read_chat(messages: Iterable[Any]) -> tuple[str, list[ChatTurn]]:
    """The system prompt and the other turns. An assistant's messages in a row are one turn."""
    system, turns = [], list[ChatTurn]()
    for turn in map(_turn, messages):
        if turn.role == "system":
            system.append(turn.text)
        elif turns and turn.role == turns[-1].role == "assistant":
            text = f"{turns[-1].text}\n{turn.text}".strip()
            turns[-1] = replace(turn, text=text, calls=turns[-1].calls + turn.calls)
        else:
            turns.append(turn)
    return "\n\n".join(system), turns


def asked(turns: Sequence[ChatTurn]) -> dict[str, str]:
    """The question that these turns end in, and the context that the earlier ones make."""
    if not turns:
        return {"question": "", "context": ""}
    *earlier, last = turns
    question = last.text if last.role == "user" else last.line
    return {"question": question, "context": "\n".join(turn.line for turn in earlier)}


def chat_fields(messages: Iterable[Any]) -> dict[str, str]:
    """Those of a chat's last exchange that are not empty."""
    system, turns = read_chat(messages)
    answer = turns.pop().answer if turns and turns[-1].role == "assistant" else ""
    found = {"system": system, **asked(turns), "answer": answer}
    return {field: text for field, text in found.items() if text}


def _role(message: Mapping[str, Any]) -> str:
    return str(message.get("role", message.get("from"))).strip().casefold()


def _turn(message: object) -> ChatTurn:
    if not isinstance(message, Mapping):
        raise InputError("A chat message must be an object with a role and a content.")
    if (named := _role(message)) not in _ROLES:
        raise InputError(f"A chat has the role {named!r:.40}. Use system, user, assistant or tool.")
    role, content = _ROLES[named], message.get("content", message.get("value"))
    content = message.get("parts", content)
    calls = [*_listed(message.get("tool_calls")), *_listed(message.get("function_call"))]
    if named == "function_call":
        calls, content = _listed(content), None
    texts = []
    for part in content if isinstance(content, list) and _are_parts(content) else [content]:
        kind = part.get("type") if isinstance(part, Mapping) and part is not content else None
        if kind == "tool_use":
            calls.append(part)
        elif part is not content and isinstance(part, Mapping) and "functionCall" in part:
            calls.append(part["functionCall"])
        elif kind == "tool_result":
            role = "tool"
            texts.append(_turn({"role": role, "content": part.get("content")}).text)
        else:
            texts.append(_text(part, is_a_part=part is not content))
    text = "\n".join(texts).strip() or str(message.get("refusal") or "")
    if role == "assistant" and (tagged := json_value.TAGGED_CALL.findall(text)):
        calls += [_parsed(call, "A tool call") for call in tagged]
        text = json_value.TAGGED_CALL.sub("", text).strip()
    to_learn = message.get("weight") != 0 and not is_rated_bad(message)
    return ChatTurn(role, text, tuple(map(read_call, calls)), to_learn)


def _are_parts(content: list[Any]) -> bool:
    """Or else the list is a value, such as a tool's result."""
    return all(
        isinstance(part, str)
        or (isinstance(part, Mapping) and part.keys() & {"type", "text", "functionCall"})
        for part in content
    )


def _text(content: Any, is_a_part: bool) -> str:
    if is_a_part and isinstance(content, Mapping):
        is_text = str(content.get("type", "text")).endswith("text")
        texts = [value for key, value in content.items() if key != "type" and type(value) is str]
        if not (is_text and texts):
            raise InputError("A chat message has a part that is not text. Leave that row out.")
        return str(content.get("text") or texts[0])
    if isinstance(content, Mapping | list):
        return json_value.compact(content)
    return "" if content is None else str(content)


def _listed(calls: Any) -> list[Any]:
    calls = _parsed(calls, "A tool call") if calls else []
    return calls if isinstance(calls, list) else [calls]


def read_call(given: Any) -> dict[str, Any]:
    try:
        return json_value.plain_call(given)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"A tool call must have a name, and arguments that are JSON, not {given!r:.80}."
        ) from error


def _parsed(value: Any, what: str) -> Any:
    try:
        return json_value.parse(value) if isinstance(value, str) else value
    except ValueError as error:
        raise InputError(f"{what} must be JSON, not {value!r:.60}.") from error
