"""What an answer is graded against."""

from dataclasses import dataclass, field
from enum import StrEnum

# Marks a field that a task's hash leaves out, so that saved episodes still pair with new ones.
UNHASHED = {"hashed": False}


class Kind(StrEnum):
    TEXT = "text"
    NUMBER = "number"
    EXPRESSION = "expression"
    DATE = "date"
    CHOICE = "choice"
    LABEL = "label"
    YES_NO = "yes_no"
    SEQUENCE = "sequence"
    POINTS = "points"
    JSON = "json"
    SET = "set"
    SQL = "sql"
    EXACT = "exact"

    @property
    def is_whole(self) -> bool:
        """Whether the whole reply is compared with the key, and no answer is sought inside it."""
        return self in (Kind.JSON, Kind.SET, Kind.SQL, Kind.EXACT)


@dataclass(frozen=True)
class AnswerKey:
    """A question with either one answer or several points, each given as its alternatives."""

    question: str
    answer: tuple[str, ...] = ()
    keywords: tuple[tuple[str, ...], ...] = ()
    # An answer known to be right. For keywords, it shows the sense in which each point is meant.
    example: str = ""
    kind: Kind = field(default=Kind.TEXT, metadata=UNHASHED)
    # A choice's options, in the order of their letters, or all the labels, or the tools' names.
    options: tuple[str, ...] = field(default=(), metadata=UNHASHED)
    context: str = field(default="", metadata=UNHASHED)
    worked: bool = field(default=False, metadata=UNHASHED)  # replies are working, then a result
    # The tools that were on offer, as JSON, unless the context shows them.
    tools: str = field(default="", metadata=UNHASHED, repr=False)
    day_first: bool | None = field(default=None, metadata=UNHASHED)  # where a whole file shows it
    # It is exact only for want of a judge or a reward: other words might be as good.
    free_text: bool = field(default=False, metadata=UNHASHED)

    @property
    def points(self) -> tuple[tuple[str, ...], ...]:
        return self.keywords or (self.answer,)

    def __str__(self) -> str:
        """For a person or an LLM judge to read."""
        points = "; ".join(" / ".join(point) for point in self.points)
        return f"Needs every point: {points}" if self.keywords else points
