"""One row of the bank: its id, its topic, its split and its answer key."""

import hashlib
import re
from collections.abc import Sequence
from typing import Any

from polymath.grading.number_words import UP_TO_TWENTY

Row = dict[str, Any]

_TRAIN_PERCENT = 60
_VALIDATION_PERCENT = 15
_NUMBER_WORDS = {str(number): word for number, word in enumerate(UP_TO_TWENTY)}


def fact(name: str, difficulty: str, question: str, answers: Sequence[str]) -> Row:
    """A question with one answer. The first alternative stands as the gold reply."""
    first = answers[0]
    # Classic rules do not read number words, so the key spells them out.
    spelled = [_NUMBER_WORDS[answer] for answer in answers if answer in _NUMBER_WORDS]
    # The full stop keeps a lone digit off the classic "empty" cliff.
    gold = f"{first[0].upper()}{first[1:]}."
    return _row(name, difficulty, question, gold, answer=_one_or_many([*answers, *spelled]))


def explanation(
    name: str, difficulty: str, question: str, points: Sequence[Sequence[str]], gold: str
) -> Row:
    return _row(name, difficulty, question, gold, keywords=[_one_or_many(p) for p in points])


def _row(name: str, difficulty: str, question: str, gold: str, **key: object) -> Row:
    """`name` is the topic, or "topic: wording" where a fact is asked in more than one way."""
    topic = name.partition(":")[0]
    return {
        "id": "-".join(re.findall(r"\w+", name.lower())),
        "topic": topic,
        "split": _split_of(topic),
        "difficulty": difficulty,
        "question": question,
        **key,
        "gold": gold,
    }


def _split_of(topic: str) -> str:
    percentile = int.from_bytes(hashlib.sha256(topic.encode()).digest()) % 100
    if percentile < _TRAIN_PERCENT:
        return "train"
    return "validation" if percentile < _TRAIN_PERCENT + _VALIDATION_PERCENT else "test"


def _one_or_many(alternatives: Sequence[str]) -> str | list[str]:
    return alternatives[0] if len(alternatives) == 1 else list(alternatives)
