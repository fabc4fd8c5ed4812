"""A reward that rises only by being right and brief. docs/games.md derives its properties."""

from math import log, log1p

from polymath.core.task import MAX_TOKEN_LIMIT
from polymath.envs.budget import envelope, rules
from polymath.envs.budget.envelope import Envelope
from polymath.envs.budget.rules import Cliff
from polymath.grading.english import is_function_word
from polymath.grading.extract import MARKER, without_thinking
from polymath.grading.grade import grade
from polymath.grading.judge import Verdict
from polymath.grading.key import AnswerKey, Kind
from polymath.grading.text import normalise, quoted

PARTIAL_CEILING = 0.2

_SHORTEST_REPLY = 10  # tokens, about what the bare tags cost
_LENGTH_COST = 0.8
# Below _LENGTH_COST, so that filling a spare budget with words loses more than it wins back.
_SPARE_COST = 0.4
_OVERRUN_COST = 4 * _SPARE_COST
_REPEATS_TO_HALVE = 20
_PARROTED = 0.8  # of the question's words
_FEWEST_REASONED, _FEWEST_VARIED = 4, 12  # different words, with which no reply is a repetition
_MOST_SAYINGS = 3  # of the average word, which catches a repeated phrase as well as a repeated word


def read(reply: str) -> Envelope | str:
    """Thinking may come before the envelope, and no tag may stand inside it."""
    said = without_thinking(reply)
    sent = envelope.read(reply if said == reply else said.strip())
    if isinstance(sent, Envelope) and (tag := envelope.TAG.search(sent.answer)):
        return f"The answer has the tag {quoted(tag[0])} inside it."
    return sent


def assess(key: AnswerKey, answer: str, tokens: int) -> Cliff | Verdict:
    said = without_thinking(answer).strip()
    if key.kind.is_whole and said:  # it may be long, be all symbols, or repeat its words
        return rules.too_long(tokens, MAX_TOKEN_LIMIT) or grade(key, answer)
    words = normalise(said).split()
    if not words and not ((said and key.kind is Kind.SEQUENCE) or said in key.answer):
        return Cliff("empty", "The answer has no letter or digit.")
    # Thinking, and reasoning that ends in a marked answer, may be long and may repeat its words.
    reasoned = said != answer or MARKER.search(said.replace("*", ""))
    roomy = reasoned or len(said) < rules.MAX_TOKENS  # then its tokens are thinking before the tags
    too_long = rules.too_long(tokens, MAX_TOKEN_LIMIT if roomy else rules.MAX_TOKENS)
    verdict = too_long or grade(key, answer)
    if (isinstance(verdict, Cliff) or not verdict.score) and _only_repeats(key, words):
        return rules.PARROT
    varied = len(set(words)) > (_FEWEST_REASONED if reasoned else _FEWEST_VARIED)
    return (None if varied else _repetition(key, said, words)) or verdict


def components(
    sent: Envelope, tokens: int, ideal: int, correctness: float, keywords: float
) -> dict[str, float]:
    """The values as paid: the five lesser ones are already scaled by correctness."""
    paid = 1.0 if correctness >= 1 else PARTIAL_CEILING * correctness
    scale = tokens + ideal
    spare = sent.budget - tokens
    words = normalise(sent.answer).split()
    lesser = {
        "efficiency": min(1.0, 1 - _LENGTH_COST * log(scale / (_SHORTEST_REPLY + ideal))),
        "self_assessment": 1
        - (_SPARE_COST if spare > 0 else _OVERRUN_COST) * log1p(abs(spare) / scale),
        # A count of repeats, not a share, so that no added word can raise it.
        "redundancy": 1 / (1 + (len(words) - len(set(words))) / _REPEATS_TO_HALVE),
        "keyword_verification": keywords,
        "format_quality": rules.UNTIDY_FORMAT if sent.loose else 1.0,
    }
    return {"correctness": paid} | {name: paid * value + 0.0 for name, value in lesser.items()}


def _only_repeats(key: AnswerKey, words: list[str]) -> bool:
    """Most of the question, and nothing new."""
    asked = set(normalise(key.question).split())
    new = [word for word in words if word not in asked and not is_function_word(word)]
    return not new and len(asked.intersection(words)) >= _PARROTED * len(asked) > 2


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
