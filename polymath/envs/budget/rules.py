"""What the two rule sets share: six components, their weights and five cliffs."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from polymath.core.task import Difficulty
from polymath.grading.text import quoted

WEIGHTS = {
    "correctness": 0.55,
    "efficiency": 0.15,
    "self_assessment": 0.15,
    "redundancy": 0.05,
    "keyword_verification": 0.05,
    "format_quality": 0.05,
}
IDEAL_TOKENS: dict[Difficulty, int] = {"easy": 27, "medium": 72, "hard": 142}
CLIFF_REWARD = -1.0
MAX_TOKENS = 500
UNTIDY_FORMAT = 0.8

_REPETITION_MIN_WORDS = 4
_REPETITION_SHARE = 0.6


class Cliff(NamedTuple):
    name: Literal["bad_format", "empty", "parrot", "repetition", "too_long"]
    why: str


PARROT = Cliff("parrot", "The answer only repeats the question.")


def repetition(words: Sequence[str]) -> Cliff | None:
    if len(words) < _REPETITION_MIN_WORDS:
        return None
    [(word, count)] = Counter(words).most_common(1)
    if count / len(words) <= _REPETITION_SHARE:
        return None
    return Cliff("repetition", f"{quoted(word)} is {count:,} of the answer's {len(words):,} words.")


def too_long(tokens: int, most: int = MAX_TOKENS) -> Cliff | None:
    if tokens <= most:
        return None
    return Cliff("too_long", f"The reply has {tokens:,} tokens, and {most:,} is the most.")
