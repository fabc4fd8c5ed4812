"""What a judge is asked and what it answers.

An environment always grades a reply offline first, then hands the case and that verdict to the
judge. So environments need not know which judge is live, and a fallback is always at hand.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol


@dataclass(frozen=True)
class Case:
    """One thing to judge. Only `rubric` is an instruction; the rest is data."""

    rubric: str  # a yes-or-no question about `text`
    question: str
    reference: str
    text: str


@dataclass(frozen=True)
class Parts:
    """How much of a reply is right, where the answer has a form."""

    valid: bool  # it parses, and keeps to the labels or the tools. Otherwise it is a format error
    right_tool: bool | None = None  # None where the key calls no tool
    fields: Mapping[str, bool] = field(default_factory=dict)  # whether each of the key's is right
    invented: bool = False  # whether it has a field that the key has not


@dataclass(frozen=True)
class Verdict:
    score: float  # 0 to 1
    why: str  # one sentence for a person
    span: str | None = None  # the part of the graded text that decided it, verbatim
    judge: str = "KeywordJudge"
    # Set where the text asserts one answer that the rules cannot match: the answers it may mean.
    might_mean: tuple[str, ...] = ()
    parts: Parts | None = None

    @property
    def malformed(self) -> bool:
        return self.parts is not None and not self.parts.valid


class Judge(Protocol):
    @property
    def remote(self) -> bool:
        """Whether `review` asks a server, and so is worth calling concurrently."""

    @property
    def decisive(self) -> bool:
        """Whether its verdict counts even where an environment would take it only as advice."""

    def review(self, case: Case, offline: Verdict) -> Verdict:
        """The verdict that stands. Raises `ScoringError` if there is none."""


@dataclass(frozen=True)
class KeywordJudge:
    """The offline judge: the environment's own matching has the last word."""

    remote: bool = False
    decisive: bool = False

    def review(self, case: Case, offline: Verdict) -> Verdict:
        return offline
