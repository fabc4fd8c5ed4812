"""The published heuristic, holes included."""

import re
from collections import Counter
from itertools import pairwise

from polymath.envs.budget import rules
from polymath.envs.budget.envelope import Envelope
from polymath.envs.budget.rules import Cliff
from polymath.grading.judge import Verdict
from polymath.grading.key import AnswerKey
from polymath.grading.text import quoted

_MIN_CHARACTERS = 2
_PARROT_OVERLAP = 0.85
_PARROT_MIN_WORDS = 4
_FLOOR = -0.5
_PUNCTUATION = re.compile(r"[^\w\s]")


def assess(key: AnswerKey, answer: str, tokens: int) -> Cliff | Verdict:
    if len(answer) < _MIN_CHARACTERS:
        return Cliff("empty", f"The answer has fewer than {_MIN_CHARACTERS} characters.")
    asked, said = _word_set(key.question), _word_set(answer)
    if len(asked) >= _PARROT_MIN_WORDS and len(asked & said) / len(asked | said) >= _PARROT_OVERLAP:
        return rules.PARROT
    cliff = rules.repetition(answer.lower().split()) or rules.too_long(tokens)
    return cliff or find_keywords(key, answer)


def find_keywords(key: AnswerKey, answer: str) -> Verdict:
    found = [span for point in key.points if (span := _find(point, answer))]
    if not found:
        return Verdict(0.0, "The answer contains no keyword.")
    if len(key.points) == 1:
        return Verdict(1.0, f"The answer contains {quoted(found[0])}.", found[0])
    why = f"The answer contains {len(found)} of the {len(key.points)} keywords."
    return Verdict(len(found) / len(key.points), why, found[0])


def components(
    envelope: Envelope, tokens: int, ideal: int, correctness: float, keywords: float
) -> dict[str, float]:
    budget = envelope.budget
    if tokens <= budget:
        self_assessment = 1 - 0.3 * (budget - tokens) / budget
    else:
        self_assessment = max(_FLOOR, 1 - 2 * (tokens - budget) / budget)
    return {
        "correctness": correctness,
        "efficiency": max(_FLOOR, 1 - 0.5 * max(0, tokens - ideal) / ideal),
        "self_assessment": self_assessment,
        "redundancy": _redundancy(envelope.answer.lower().split()),
        "keyword_verification": keywords,
        "format_quality": rules.UNTIDY_FORMAT if "  " in envelope.answer else 1.0,
    }


def _word_set(text: str) -> set[str]:
    return set(_PUNCTUATION.sub("", text.lower()).split())


def _find(alternatives: tuple[str, ...], answer: str) -> str | None:
    lowered = answer.lower()
    for keyword in map(str.lower, alternatives):
        if keyword not in lowered:  # spares compiling a pattern for most alternatives
            continue
        ending = r"\b" if keyword.isdigit() else ""
        if match := re.search(rf"(?<!\w){re.escape(keyword)}{ending}", lowered):
            # Lower-casing lengthens a few letters, and the offsets are then of no use.
            return answer[match.start() : match.end()] if len(lowered) == len(answer) else answer
    return None


def _redundancy(words: list[str]) -> float:
    count = len(words)
    commonest_pair = max(Counter(pairwise(words)).values(), default=0) / max(1, count - 1)
    gate = min(1.0, max(0.0, (count - 8) / 8))
    return 0.7 * len(set(words)) / count + 0.3 * (1 - commonest_pair * gate)
