"""Read the fields that a user's row has in any environment: question, context and difficulty."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

from polymath.core.task import DIFFICULTIES, Difficulty
from polymath.errors import InputError
from polymath.grading.extract import boxed
from polymath.grading.text import encodable

MAX_TEXT_CHARACTERS = 32_000
FINAL_MARK = "####"

_RATING = re.compile(r"\s*(?:level )?-?\d+(?:[.,]\d+)?\s*", re.IGNORECASE)
_CONCLUSION = re.compile(
    r"(?:[.!>] |\n)(?:(?:so|thus|therefore),? )?"
    r"(?:the )?(?:final )?answer(?: is:?|:) ?(.{1,80}?)\.?\s*\Z",
    re.IGNORECASE,
)


def read_question(row: Mapping[str, Any]) -> str:
    if not isinstance(row, Mapping):
        raise InputError("A task must be an object with a question and an answer.")
    question = row.get("question")
    if not isinstance(question, str) or not question.strip():
        raise InputError("A task needs a question, as text that is not empty.")
    return read_text(question, "question")


def with_context(question: str, context: Any) -> str:
    """What the player reads: a row's `context`, a text or a list of them, above its question."""
    parts = context if isinstance(context, list | tuple) else ["" if context is None else context]
    if not all(isinstance(part, str) for part in parts):
        raise InputError("A task's context must be text, or a list of texts.")
    _check_length(sum(map(len, parts)), "context")
    return encodable("\n\n".join([*filter(None, map(str.strip, parts)), question]))


def read_difficulty(row: Mapping[str, Any], default: Difficulty = "easy") -> Difficulty:
    given = row.get("difficulty")
    name = given.strip().lower() if isinstance(given, str) else given
    if name in (None, "") or is_rating(name):
        return default
    for difficulty in DIFFICULTIES:
        if name == difficulty:
            return difficulty
    shown = f" {given!r:.40}" if isinstance(given, str) else ""
    raise InputError(f"Unknown difficulty{shown}. Use easy, medium or hard.")


def is_rating(difficulty: object) -> bool:
    """Whether a difficulty is a number, which is on a scale that only its file knows."""
    return type(difficulty) in (int, float, str) and bool(_RATING.fullmatch(str(difficulty)))


def final_answer(text: str) -> tuple[str, str]:
    """A worked solution's working and its key. Any other text is a key with no working."""
    working, mark, rest = text.rpartition(FINAL_MARK)
    key, _, more = rest.strip().partition("\n")
    if mark and (not more or key in more):  # or else it is a Markdown heading
        return working, key.strip()
    if boxes := boxed(text):
        return text, boxes[-1]
    thinking, _, said = text.rpartition("</think>")
    if concluded := _CONCLUSION.search(text):
        return text[: concluded.start()], concluded[1].strip(" *")
    return thinking, said.strip() if thinking else text


def read_text(text: str, name: str) -> str:
    _check_length(len(text), name)
    return encodable(text.strip())


def content_id(*content: object) -> str:
    """An id that does not depend on the file or on the row's place in it."""
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:12]


def _check_length(length: int, name: str) -> None:
    if length > MAX_TEXT_CHARACTERS:
        raise InputError(
            f"A task's {name} may have {MAX_TEXT_CHARACTERS:,} characters. Shorten this one."
        )
