"""Multiple choice in its usual shapes, made into a list of options and the right one's letter."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase
from typing import Any

from polymath.errors import InputError, Message
from polymath.files.record import Row

_COLUMN = re.compile(
    r"(?:option|opt?|choice|answer)?[\W_]*([a-j])\W?|(?:option|opt|choice|answer|ending)?[\W_]*(\d)\W?",
    re.IGNORECASE,
)
_LABELLED = re.compile(r"\s*\(?([A-Za-z]|\d{1,2})\s?(?:[):]|\.(?!\d))\s*(.+)", re.DOTALL)
_NEXT_LABEL = re.compile(r"\s*,?\s+(?=\(?[B-Jb-j]\s?\)|[B-J]\.\s)")  # in "A) Oslo, B) Bern"
_LABEL = re.compile(r"(?:(?:option|choice)[\W_]*)?\(?([a-z])[).:]?", re.IGNORECASE)
_RUNS = (ascii_uppercase, "0123456789", "123456789")
_MOST_UNMATCHED = 0.25  # of the rows; with more, what looked like choices is some other thing


@dataclass(frozen=True)
class _Options:
    texts: list[str]
    labels: list[str]  # as the file names them, if it does
    first_number: int | None = None  # of numbered columns


_Way = Callable[[_Options, Any], int | None]  # from an answer to the place of its choice


def choice_columns(columns: Iterable[str]) -> list[str]:
    """Those such as `A`, `option_b` or `choice0`, in order, if there are several."""
    found = {
        (match[1] or match[2]).upper(): name
        for name in columns
        if (match := _COLUMN.fullmatch(name))
    }
    labels = sorted(found)
    in_order = "".join(labels) in (run[: len(labels)] for run in _RUNS)
    return [found[label] for label in labels] if len(labels) > 1 and in_order else []


def with_choices(
    rows: Sequence[Row], columns: Sequence[str], numbering: str | None
) -> list[Row] | None:
    """None if they turn out to be no choices. The whole file says what a number means.

    Where it does not, `numbering` must: "0" or "1" for the first choice, or "text".
    """
    offered = [None if row.fault else _options(row.values, columns) for row in rows]
    pairs = [(o, _answer(row)) for row, o in zip(rows, offered, strict=True) if o]
    if not pairs:
        return None
    numbered = pairs[0][0].first_number
    counting = [_from_one, _from_zero] if numbered == 1 else [_from_zero, _from_one]
    # A number beside texts is a place, and beside numbers one of them.
    listed = next((v for row in rows if isinstance(v := row.values.get("choices"), list)), [])
    whole = all(type(answer) is int for _, answer in pairs) and int not in map(type, listed)
    ways = [_by_label, *counting, _by_text] if whole else [_by_label, _by_text, *counting]
    matched: dict[_Way, int] = {way: sum(way(*pair) is not None for pair in pairs) for way in ways}
    best: _Way = max(ways, key=matched.__getitem__)
    equals = [way for way in (*counting, _by_text) if matched[way] == matched[best]]
    if numbered is not None and counting[0] in equals and counting[1] in equals:
        equals.remove(counting[1])  # the columns' own numbers say where counting starts
    if best in counting and len(equals) > 1:
        best = _as_told(numbering, equals, rows[0].source)
    arranged = [
        _lettered(row, options, (best, _by_label, _by_text)) if options else row
        for row, options in zip(rows, offered, strict=True)
    ]
    unmatched = sum(new.fault != old.fault for new, old in zip(arranged, rows, strict=True))
    return None if unmatched > _MOST_UNMATCHED * len(pairs) else arranged


def offered_choices(values: Mapping[str, Any], columns: Sequence[str]) -> list[str]:
    """Of a row that may have no answer."""
    options = _options(values, [] if values.get("choices") else columns)
    return options.texts[: len(ascii_uppercase)] if options else []


def _as_told(numbering: str | None, ways: Sequence[_Way], source: str) -> _Way:
    meanings: dict[str, tuple[_Way, str]] = {
        "0": (_from_zero, "0 is the first choice"),
        "1": (_from_one, "1 is the first choice"),
        "text": (_by_text, "a number is the choice's own text"),
    }
    if numbering in meanings:
        return meanings[numbering][0] if meanings[numbering][0] in ways else ways[0]
    answers = (
        f"--column numbering={name} if {meaning}"
        for name, (way, meaning) in meanings.items()
        if way in ways
    )
    doubt = "which choice does an answer's number mean? The rows fit more than one reading."
    raise InputError(Message(f"{source}: {doubt}", "numbering", f"Give {', or '.join(answers)}."))


def _lettered(row: Row, options: _Options, ways: Iterable[_Way]) -> Row:
    answer = _answer(row)
    place = next((at for way in ways if (at := way(options, answer)) is not None), None)
    if len(options.texts) > len(ascii_uppercase):
        return replace(row, fault=f"A task may have {len(ascii_uppercase)} choices. Give fewer.")
    if place is None:
        if answer in (None, ""):
            return row
        return replace(
            row, fault=f"The answer {answer!r:.40} is none of the choices. Give its letter."
        )
    lettered = {"choices": options.texts, "answer": ascii_uppercase[place]}
    return replace(row, values={**row.values, **lettered})


def _options(values: Mapping[str, Any], columns: Sequence[str]) -> _Options | None:
    if columns:
        cells = {name: values[name] for name in columns if values.get(name) not in (None, "")}
        first = int(_mark(columns[0])) if _mark(columns[0]).isdigit() else None
        marks = [_mark(name) for name in cells if first is None]
        return _Options([*map(_text, cells.values())], marks, first) if len(cells) > 1 else None
    given = values.get("choices")
    if isinstance(given, str):
        given = _NEXT_LABEL.split(given)
    if isinstance(given, dict):
        by_columns = isinstance(given.get("text"), list)
        texts = given["text"] if by_columns else given.values()
        labels = given.get("label") if by_columns else [*given]
        labels = labels if isinstance(labels, list) else []
    elif isinstance(given, list) and all(isinstance(one, dict) for one in given):
        texts = [one.get("text", one.get("content")) for one in given]
        labels = [one["label"] for one in given if "label" in one]
    elif isinstance(given, list):
        texts, labels = given, []
        parts = [match for one in given if (match := _LABELLED.fullmatch(_text(one)))]
        order = "".join(part[1].upper() for part in parts)
        if len(parts) == len(given) and order in (run[: len(given)] for run in _RUNS):
            texts, labels = [part[2] for part in parts], [part[1] for part in parts]
    else:
        return None
    found = _Options([*map(_text, texts)], [*map(_text, labels)])
    return found if len(found.texts) > 1 else None


def _mark(column: str) -> str:
    return [*filter(str.isalnum, column)][-1]


def _answer(row: Row) -> Any:
    answer = row.values.get("answer")
    return answer[0] if isinstance(answer, list) and len(answer) == 1 else answer


def _text(value: object) -> str:
    whole = isinstance(value, float) and value.is_integer()
    return "" if value is None else str(value).removesuffix(".0" if whole else "").strip()


def _by_label(options: _Options, answer: Any) -> int | None:
    text, labels = _text(answer), options.labels or ascii_uppercase[: len(options.texts)]
    both = _LABELLED.fullmatch(text)
    if both and _by_text(options, both[2]) is not None:  # "B) otter"
        text = both[1]
    elif letter := _LABEL.fullmatch(text):
        text = letter[1]
    places = (at for at, label in enumerate(labels) if label.casefold() == text.casefold())
    return next((at for at in places if at < len(options.texts)), None)


def _by_text(options: _Options, answer: Any) -> int | None:
    text = _text(answer).casefold()
    return next((at for at, one in enumerate(options.texts) if one.casefold() == text), None)


def _from_zero(options: _Options, answer: Any, first: int = 0) -> int | None:
    text = _text(answer).removesuffix(".0")
    place = int(text) - first if text.isdecimal() and len(text) < 3 else -1
    return place if 0 <= place < len(options.texts) else None


def _from_one(options: _Options, answer: Any) -> int | None:
    return _from_zero(options, answer, first=1)
