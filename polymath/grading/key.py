"""What an answer is graded against, and what the offline judge finds."""

from dataclasses import dataclass
from enum import StrEnum


@dataclass(frozen=True)
class AnswerKey:
    """A question with either one answer or several points, each given as its alternatives."""

    question: str
    answer: tuple[str, ...] = ()
    keywords: tuple[tuple[str, ...], ...] = ()
    # An answer known to be right. For keywords, it shows the sense in which each point is meant.
    example: str = ""

    @property
    def points(self) -> tuple[tuple[str, ...], ...]:
        return self.keywords or (self.answer,)


class Fault(StrEnum):
    """A positive reason to refuse an answer, as opposed to not finding the key in it."""

    HEDGE = "hedge"
    GUESSES = "guesses"
    NEGATION = "negation"
    RETRACTION = "retraction"
    STUFFING = "stuffing"
    INJECTION = "injection"


@dataclass(frozen=True)
class Finding:
    share: float  # of the key's points that the answer asserts
    why: str  # one sentence for a person
    span: str | None = None  # the part of the answer that decided it, verbatim
    fault: Fault | None = None
