"""Read and write `<budget>B</budget><answer>text</answer>`."""

import re
from dataclasses import dataclass

from polymath.core.task import Difficulty
from polymath.grading.tokens import TokenCounter

MIN_BUDGET = 1
MAX_BUDGET = 200
# About nine in ten of a small model's right answers fit. It cannot tell easy from medium by sight.
_USUAL_BUDGETS: dict[Difficulty, int] = {"easy": 60, "medium": 60, "hard": 140}

TAG = re.compile(r"<\s*+/?\s*+(?:budget|answer)\s*+>", re.IGNORECASE)
_OPENING = re.compile(r"<budget>\s*+([^<]*+)</budget>\s*+<answer>")
_CLOSING = "</answer>"
_DECLARATION = re.compile(r"<budget>[\s\d]*+(?:</budget>)?", re.IGNORECASE)
_ANSWER = re.compile(r"<answer>", re.IGNORECASE)
_UNFINISHED_TAG = re.compile(r"</?[a-z]{0,6}$")


@dataclass(frozen=True)
class Envelope:
    budget: int
    answer: str  # trimmed
    clamped: bool = False  # the declared budget was out of range
    loose: bool = False  # white space stands around or between the tags


def read(reply: str) -> Envelope | str:
    """The envelope, or a sentence that says why `reply` is not one."""
    text = reply.strip()
    opening = _OPENING.match(text)
    if not opening or not text.endswith(_CLOSING):
        return "The reply must be a budget tag and then an answer tag, with nothing else around."
    digits = opening[1].rstrip()
    if not (digits.isascii() and digits.isdigit()):
        problem = "is not written in digits alone" if digits else "is empty"
        return f"The budget {problem}: give a whole number from {MIN_BUDGET} to {MAX_BUDGET}."
    declared = int(digits.lstrip("0")[:4] or "0")  # four digits are already past the clamp
    budget = min(max(declared, MIN_BUDGET), MAX_BUDGET)
    inside = text[opening.end() : -len(_CLOSING)]
    return Envelope(budget, inside.strip(), budget != declared, reply != write(digits, inside))


def write(budget: int | str, answer: str) -> str:
    return f"<budget>{budget}</budget><answer>{answer}</answer>"


def fitting_budget(answer: str, counter: TokenCounter) -> int:
    """The least budget that covers the reply, whose length includes the budget's own digits."""
    budget = MIN_BUDGET
    while budget < (needed := min(counter.count(write(budget, answer)), MAX_BUDGET)):
        budget = needed
    return budget


def fit(answer: str, counter: TokenCounter) -> str:
    return write(fitting_budget(answer, counter), answer)


def with_usual_budget(answer: str, tier: Difficulty, counter: TokenCounter) -> str:
    """For a model whose own lengths are not known."""
    return write(max(_USUAL_BUDGETS[tier], fitting_budget(answer, counter)), answer)


def declaration(tier: Difficulty) -> str:
    return f"<budget>{_USUAL_BUDGETS[tier]}"


def unwrap(text: str) -> str:
    """What a model meant as its answer, without whichever tags it wrote."""
    text = _UNFINISHED_TAG.sub("", _DECLARATION.sub(" ", text).rstrip())
    if opening := _ANSWER.search(text):
        inside = TAG.sub(" ", text[opening.end() :].rsplit(_CLOSING, 1)[0]).strip()
        text = inside or text
    return TAG.sub(" ", text).strip()
