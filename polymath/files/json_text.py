"""JSON as people write it, read within limits and with errors that name the line."""

import json
import re
from collections.abc import Iterator
from typing import Any

from polymath.errors import InputError

MAX_DEPTH = 32
_MAX_INTEGER_DIGITS = 100

# A byte order mark stands between rows wherever two files were joined.
_GAP = re.compile(r"[\s\ufeff]*")
# What people leave in JSON that they edit or paste: comment lines, code fences, a last comma.
_LITTER = re.compile(r"^[ \t]*(?:#|//|```).*|,(?=\s*[}\]])", re.MULTILINE)
_STRING_OR_LITTER = re.compile(rf'("(?:[^"\\\n]|\\.)*+"?)|{_LITTER.pattern}', re.MULTILINE)
_REST_OF_A_LINE = re.compile(r".*+(?:\s*+\Z|\n++(?=\{))")
# An array that is a row itself: a pair, or a conversation.
_ONE_ROW = re.compile(r'\[\s*+(?:["\d]|\{\s*+"role"\s*+:\s*+"(?:system|user)"\s*+,\s*+"content")')
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def parse_object(text: str, source: str) -> dict[str, Any]:
    """The one JSON object that `text` holds."""
    reader = _Reader(text, source)
    value = reader.value()
    if not isinstance(value, dict) or reader.peek():
        raise reader.error("Expected one JSON object, in braces.")
    return value


def parse_rows(text: str, source: str) -> Iterator[tuple[int, Any]]:
    """Each value of JSON Lines or of a JSON array, with the line that it starts on.

    A damaged line among JSON Lines gives its `InputError` in place of a value.
    """
    if _LITTER.search(text):  # blanked, not removed, so that lines and columns stay true
        text = _STRING_OR_LITTER.sub(lambda found: found[1] or " " * len(found[0]), text)
    reader = _Reader(text, source)
    while reader.peek():
        if reader.at(_ONE_ROW) or not reader.take("["):
            line = reader.line
            try:
                yield line, reader.value()
            except InputError as error:
                if not reader.skip_line():
                    raise
                yield line, InputError(str(error).removeprefix(f"{source}, line {line}: "))
            reader.take(",")
            continue
        while not reader.take("]"):
            yield reader.line, reader.value()
            if not reader.take(",") and reader.peek() != "]":
                raise reader.error("The array ends too early. Add the missing comma or bracket.")


class _Reader:
    def __init__(self, text: str, source: str) -> None:
        self._text = text
        self._source = source
        self._place = 0
        self.line = 1

    def peek(self) -> str:
        """The next character after any white space, or nothing at the end."""
        if gap := _GAP.match(self._text, self._place):
            self._move(gap.end())
        return self._text[self._place : self._place + 1]

    def at(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.match(self._text, self._place))

    def take(self, character: str) -> bool:
        found = self.peek() == character
        self._place += found
        return found

    def skip_line(self) -> bool:
        """Go on to the next line, if the text ends or another object starts there."""
        rest = _REST_OF_A_LINE.match(self._text, self._place)
        if rest:
            self._move(rest.end())
        return bool(rest)

    def value(self) -> Any:
        self.peek()
        try:
            value, end = _DECODER.raw_decode(self._text, self._place)
            raw = self._text[self._place : end]
            if raw.count("[") + raw.count("{") > MAX_DEPTH and _too_deep(value):
                raise RecursionError
        except json.JSONDecodeError as error:
            raise self.error(
                f"This is not valid JSON ({error.msg.removesuffix(' at')} at line {error.lineno}, "
                f"column {error.colno}). Write an object in braces, with double quotes."
            ) from error
        except RecursionError as error:
            raise self.error(f"The JSON is nested over {MAX_DEPTH} deep. Flatten it.") from error
        except InputError as error:
            raise self.error(str(error)) from error
        self._move(end)
        if _SURROGATE.search(raw):  # half of a pair is valid JSON, but no tokenizer takes it
            return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
        return value

    def error(self, problem: str) -> InputError:
        return InputError(f"{self._source}, line {self.line}: {problem}")

    def _move(self, place: int) -> None:
        self.line += self._text.count("\n", self._place, place)
        self._place = place


def _too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
    return bool(level)


def _integer(digits: str) -> int | str:
    """Python refuses to convert a very long integer, so it stays the text that was written."""
    return int(digits) if len(digits) <= _MAX_INTEGER_DIGITS else digits


class _AsWritten(float):
    """A decimal whose last zeros may matter, as those of the version 3.10 do."""

    digits: str

    def __repr__(self) -> str:
        return self.digits


def _decimal(digits: str) -> float:
    if not re.fullmatch(r"-?\d+\.\d+0", digits):
        return float(digits)
    number = _AsWritten(digits)
    number.digits = digits
    return number


def _unambiguous(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values = dict(pairs)
    if len(values) < len(pairs):
        for key, value in pairs:
            if values[key] != value:
                raise InputError(f"The key {key!r:.40} has two different values. Keep one.")
    return values


_DECODER = json.JSONDecoder(
    parse_int=_integer,
    parse_float=_decimal,
    parse_constant=lambda name: None if name == "NaN" else float(name),  # NaN marks an empty cell
    object_pairs_hook=_unambiguous,
)
