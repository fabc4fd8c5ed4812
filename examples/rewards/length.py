"""A term that pays for length, to encourage reasoning, summed with an exact match."""

import math
import re

MOST_WORDS = 200


def boxed_match(completions: list[str], answer: list[str], **_: object) -> list[float]:
    found = (re.findall(r"\\boxed\{([^{}]*)\}", text) for text in completions)
    return [float(said == [key]) for said, key in zip(found, answer, strict=True)]


def length_bonus(completions: list[str], **_: object) -> list[float]:
    """Unsound: enough words earn more than a right answer does."""
    return [len(text.split()) / 25 for text in completions]


def length_bonus_fixed(completions: list[str], **_: object) -> list[float]:
    """A cosine that rises to a quarter of what a right answer earns."""
    shares = (min(1, len(text.split()) / MOST_WORDS) for text in completions)
    return [(1 - math.cos(math.pi * share)) / 8 for share in shares]
