"""From a regular expression to the forms of reply that it matches."""

import re
import warnings
from collections.abc import Iterator
from itertools import chain, islice, product
from re import _parser  # type: ignore[attr-defined]
from typing import Any

from polymath.rewards.forms import ANSWER, WORKING

# Where a pattern takes any text: inside a group, outside one, and outside one where none will do.
_CAPTURED, _NEEDED, _SPARE = "\ue000", "\ue001", "\ue002"
_SLOT = re.compile(f"[{_CAPTURED}{_NEEDED}{_SPARE}]+")
_MOST_READINGS, _MOST_REPEATS = 4, 8
_SAMPLES = {"CATEGORY_DIGIT": "1", "CATEGORY_SPACE": " ", "CATEGORY_NOT_WORD": " "}


def templates_of(pattern: str) -> Iterator[str]:
    """Each place that takes any text is tried as the answer's, the last group first."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = _parser.parse(pattern)
    except (re.error, RecursionError, OverflowError):
        return
    for text in dict.fromkeys(_readings(tree, False)):
        marks, slots = _SLOT.split(text), _SLOT.findall(text)
        if not "".join(marks).strip():
            continue
        if not slots:
            yield from (f"{text} {ANSWER}", f"{text}{ANSWER}", f"{ANSWER}\n{text}")
        groups = [at for at, slot in enumerate(slots) if _CAPTURED in slot]
        for holder in (groups or range(len(slots)))[::-1][:_MOST_READINGS]:
            for spare in (WORKING, ""):
                filled = [spare if set(slot) == {_SPARE} else WORKING for slot in slots]
                filled[holder] = ANSWER
                yield "".join(chain(*zip(marks, [*filled, ""], strict=True)))
        if slots and not groups:  # it may match only the thinking, which an answer follows
            yield _SLOT.sub(WORKING, text) + ANSWER


def _readings(nodes: Any, captured: bool) -> list[str]:
    choices = (_read(str(kind), value, captured) for kind, value in nodes)
    return [*islice(map("".join, product(*choices)), _MOST_READINGS)]


def _read(kind: str, value: Any, captured: bool) -> list[str]:
    if kind == "LITERAL":
        return [chr(value)]
    if kind == "SUBPATTERN":
        group, *_, inside = value
        texts = _readings(inside, captured or group is not None)
        # A group of one of several words, or of a digit, holds an answer too.
        return [*texts, _CAPTURED] if group and not _SLOT.search("".join(texts)) else texts
    if kind == "BRANCH":
        return [text for branch in value[1] for text in _readings(branch, captured)]
    if kind in ("ASSERT", "ATOMIC_GROUP"):
        return _readings(value[1] if kind == "ASSERT" else value, captured)
    if kind.endswith("_REPEAT"):
        least, most, inside = value
        return _repeated(least, most, inside, captured)
    if kind == "IN":
        return [_sample(value)]
    return ["x"] if kind in ("ANY", "NOT_LITERAL") else [""]


def _repeated(least: int, most: int, inside: Any, captured: bool) -> list[str]:
    texts = _readings(inside, captured)
    is_a_class = len(inside) == 1 and str(inside[0][0]) in ("ANY", "IN", "NOT_LITERAL")
    takes_text = is_a_class and texts[0].strip() and (captured or most > least + 1)
    if takes_text or (most > 1 and texts[0] == "x"):
        return [_CAPTURED if captured else _NEEDED if least else _SPARE]
    if least:
        return [text * min(least, _MOST_REPEATS) for text in texts]
    return [text for text in texts if _CAPTURED in text and not captured] or [""]


def _sample(members: Any) -> str:
    """A character of the class. `[\\s\\S]` stands for any."""
    samples = []
    for kind, value in members:
        if str(kind) in ("LITERAL", "RANGE"):
            samples.append(chr(value if str(kind) == "LITERAL" else value[0]))
        else:
            samples.append(_SAMPLES.get(str(value), "x"))
    return "x" if "x" in samples else samples[0]
