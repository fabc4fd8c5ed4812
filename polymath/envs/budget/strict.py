"""A reward that rises only by being right and brief. docs/budget.md derives its properties."""

from math import log, log1p

from polymath.envs.budget import rules
from polymath.envs.budget.envelope import TAG, Envelope
from polymath.envs.budget.rules import Cliff
from polymath.grading.answers import grade, only_repeats
from polymath.grading.key import AnswerKey, Finding
from polymath.grading.text import normalise, quoted

PARTIAL_CEILING = 0.2

_SHORTEST_REPLY = 10  # tokens, about what the bare tags cost
_LENGTH_COST = 0.8
# Below _LENGTH_COST, so that filling a spare budget with words loses more than it wins back.
_SPARE_COST = 0.4
_OVERRUN_COST = 4 * _SPARE_COST
_REPEATS_TO_HALVE = 20
_MOST_SAYINGS = 3  # of the average word, which catches a repeated phrase as well as a repeated word


def assess(key: AnswerKey, answer: str, tokens: int) -> Cliff | Finding:
    if tag := TAG.search(answer):
        return Cliff("bad_format", f"The answer has the tag {quoted(tag[0])} inside it.")
    words = normalise(answer).split()
    if not words and not any(one in answer for point in key.points for one in point):
        return Cliff("empty", "The answer has no letter or digit.")
    too_long = rules.too_long(tokens)
    finding = too_long or grade(key, answer)
    if (isinstance(finding, Cliff) or not finding.share) and only_repeats(key, answer):
        return rules.PARROT
    return _repetition(key, answer, words) or finding


def components(
    envelope: Envelope, tokens: int, ideal: int, correctness: float, keywords: float
) -> dict[str, float]:
    """The values as paid: the five lesser ones are already scaled by correctness."""
    paid = 1.0 if correctness >= 1 else PARTIAL_CEILING * correctness
    scale = tokens + ideal
    spare = envelope.budget - tokens
    words = normalise(envelope.answer).split()
    lesser = {
        "efficiency": min(1.0, 1 - _LENGTH_COST * log(scale / (_SHORTEST_REPLY + ideal))),
        "self_assessment": 1
        - (_SPARE_COST if spare > 0 else _OVERRUN_COST) * log1p(abs(spare) / scale),
        # A count of repeats, not a share, so that no added word can raise it.
        "redundancy": 1 / (1 + (len(words) - len(set(words))) / _REPEATS_TO_HALVE),
        "keyword_verification": keywords,
        "format_quality": rules.UNTIDY_FORMAT if envelope.loose else 1.0,
    }
    return {"correctness": paid} | {name: paid * value + 0.0 for name, value in lesser.items()}


def _repetition(key: AnswerKey, answer: str, words: list[str]) -> Cliff | None:
    if "=" in answer:  # working such as 2 * 2 * 2 = 8 repeats its operands
        words = [word for word in words if not word.isdigit()]
    cliff = rules.repetition(words)
    spoken = [word for word in words if not word.isdigit()] or words
    if (
        not cliff
        and spoken
        and len(spoken) >= _MOST_SAYINGS * len(set(spoken))
        and "=" not in answer
    ):
        cliff = Cliff("repetition", f"The answer says the same words {_MOST_SAYINGS} times over.")
    return None if cliff and " ".join(words) in map(normalise, key.answer) else cliff
