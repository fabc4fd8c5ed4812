"""JSON, and tool calls written as JSON. A reply is right if it parses to the key's value."""

import json
import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NoReturn

from polymath.grading.judge import Parts, Verdict
from polymath.grading.key import AnswerKey
from polymath.grading.text import composed, encodable, quoted
from polymath.grading.whole.fence import unfenced

Path = tuple[str | int, ...]

TAGGED_CALL = re.compile(r"<tool_call>([^<]*+(?:<(?!/?tool_call>)[^<]*+)*+)</tool_call>")
_MOST_DEPTH = 64
_ARGUMENTS = ("arguments", "parameters")


def parse(text: str) -> Any:
    """Raises ValueError for what is not JSON. Of a key given twice, only the last value counts."""
    text = unfenced(text)
    if text.startswith("<") and not TAGGED_CALL.sub("", text).strip():
        calls = TAGGED_CALL.findall(text)
        text = calls[0] if len(calls) == 1 else f"[{','.join(calls)}]"
    try:
        value = _unwrapped(_loads(text))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if any(len(path) > _MOST_DEPTH for path, _ in leaves(value)):
        raise ValueError("it is nested too deeply")
    return value


def is_wrapped_call(value: Any) -> bool:
    """A call as an API sends it, with an id or a type around it."""
    if not isinstance(value, dict):
        return False
    if isinstance(inner := value.get("function"), dict):
        return inner.keys() == {"name", "arguments"}
    return value.get("type") in ("function_call", "tool_use") and "name" in value


def plain_call(given: Any) -> dict[str, Any]:
    """Raises ValueError where it is no call, or its arguments are text that is not JSON."""
    call = (given.get("function") or given) if isinstance(given, dict) else None
    if not isinstance(call, dict) or not isinstance(call.get("name"), str):
        raise ValueError("a call needs a name and arguments")
    arguments: Any = next(filter(None, map(call.get, (*_ARGUMENTS, "input", "args"))), {})
    parsed = _loads(arguments) if isinstance(arguments, str) else arguments
    return {"name": call["name"], "arguments": parsed}


def _unwrapped(value: Any) -> Any:
    calls = value if isinstance(value, list) else [value]
    if not (calls and all(map(is_wrapped_call, calls))):
        return value
    return plain_call(calls[0]) if len(calls) == 1 else [*map(plain_call, calls)]


def _loads(text: str) -> Any:
    return json.loads(text, parse_constant=_refuse, parse_float=_finite)


def compact(value: Any) -> str:
    return encodable(json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str))


def is_valid(text: str) -> bool:
    try:
        parse(text)
    except ValueError:
        return False
    return True


def fits(answer: str) -> bool:
    """An object or a list, but for two numbers in brackets, which may be an interval."""
    if not (answer.startswith(("{", "[", "`", "<tool_call>")) and is_valid(answer)):
        return False
    value = parse(answer)
    pair = isinstance(value, list) and len(value) == 2 and {*map(type, value)} <= {int, float}
    return isinstance(value, dict | list) and not pair


def tools_called(value: Any) -> list[str]:
    """Empty unless the value is a tool call, or a list of them."""
    calls = value if isinstance(value, list) else [value]
    are_calls = all(
        isinstance(call, dict) and isinstance(call.get("name"), str) and call.keys() & _ARGUMENTS
        for call in calls
    )
    return [call["name"] for call in calls] if are_calls else []


@lru_cache(maxsize=65_536)
def tools_in(answer: str) -> tuple[str, ...]:
    return tuple(tools_called(parse(answer)))


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Each number, text and empty container in a value, with the path that leads to it."""
    if not (value and isinstance(value, dict | list)) or len(path) > _MOST_DEPTH:
        yield path, value
        return
    for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield from leaves(inner, (*path, step))


def field_names(value: Any) -> list[str]:
    is_call = bool(tools_called(value))
    return [*filter(None, dict.fromkeys(_field(path, is_call) for path, _ in leaves(value)))]


def verdict(key: AnswerKey, said: str) -> Verdict:
    wanted = [*map(parse, key.answer)]
    try:
        value = parse(said)
    except ValueError as error:
        cause = error.msg.lower() if isinstance(error, json.JSONDecodeError) else error
        return _malformed(wanted[0], f"The reply is not JSON: {cause!s:.80}.")
    if key.options and tools_called(wanted[0]):
        called = tools_called(value)
        if not called and value != []:
            return _malformed(wanted[0], "The reply is not a tool call, with a name and arguments.")
        if unknown := [
            name for name in called if name not in (*key.options, *tools_called(wanted[0]))
        ]:
            return _malformed(wanted[0], f"There is no tool {quoted(encodable(unknown[0]))}.")
    return max((_compared(one, value, said) for one in wanted), key=lambda found: found.score)


def _compared(wanted: Any, value: Any, said: str) -> Verdict:
    """The score is the share of the two values' leaves that agree, so an invented one costs."""
    expected, given = dict(leaves(wanted)), dict(leaves(value))
    differing = differences(expected, given)
    tools = tools_called(wanted)
    right_tool = sorted(tools) == sorted(tools_called(value)) if tools else None
    names, missed = field_names(wanted), {_field(path, bool(tools)) for path in differing}
    parts = Parts(
        valid=True,
        right_tool=right_tool,
        fields={name: right_tool is not False and name not in missed for name in names},
        invented=bool(missed - {"", *names}),
    )
    if not differing:
        return Verdict(1.0, "The reply has the expected value.", said, parts=parts)
    if right_tool is False:
        called = quoted(encodable(", ".join(tools_called(value)) or "no tool"))
        why = f"The reply calls {called}. The expected call is to {quoted(', '.join(tools))}."
        return Verdict(0.0, why, said, parts=parts)
    why = _difference(differing, expected, given)
    return Verdict(1 - len(differing) / len(expected | given), why, said, parts=parts)


def differences(expected: dict[Path, Any], given: dict[Path, Any]) -> list[Path]:
    """Between two values' leaves."""
    return [
        path
        for path in expected | given
        if path not in expected or path not in given or not _same(expected[path], given[path])
    ]


def _difference(differing: list[Path], expected: dict[Path, Any], given: dict[Path, Any]) -> str:
    path = differing[0]
    where = quoted(encodable(".".join(map(str, path)))) if path else "the value"
    if path not in given:
        first = f"The reply lacks {where}"
    elif path not in expected:
        first = f"The reply adds {where}"
    else:
        said, right = compact(given[path]), compact(expected[path])
        first = f"The reply gives {quoted(said)} for {where}, not {quoted(right)}"
    others = len(differing) - 1
    return f"{first}, and differs in {others:,} more." if others else f"{first}."


def _malformed(wanted: Any, why: str) -> Verdict:
    right_tool = False if tools_called(wanted) else None
    missed = dict.fromkeys(field_names(wanted), False)
    return Verdict(0.0, why, parts=Parts(valid=False, right_tool=right_tool, fields=missed))


def _field(path: Path, is_call: bool) -> str:
    """A leaf's name in results. A list's items share one, and a call's are its arguments."""
    keys = [step for step in path if isinstance(step, str)]
    if is_call and keys[:1] and keys[0] in ("name", *_ARGUMENTS):
        keys = keys[1:]
    return encodable(".".join(keys))


def _same(one: Any, other: Any) -> bool:
    """20.0 is 20, but true is not 1."""
    if isinstance(one, str) and isinstance(other, str):
        return composed(one) == composed(other)
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is no number")


def _finite(digits: str) -> float:
    return number if math.isfinite(number := float(digits)) else _refuse(digits)
