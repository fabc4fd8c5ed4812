"""One clause of a PRD, with what has been found out about it."""

from dataclasses import dataclass, field
from functools import cached_property

from polymath.envs.prd.strict.tokens import Token

LONGEST_CLAUSE = 40  # tokens; a longer one is cut and not trusted, which keeps the reading linear


@dataclass
class Clause:
    tokens: list[Token]
    text: str  # its own words, verbatim, without any that it borrowed
    sentence: int
    joint: str  # the role of what parts it from the clause before
    closer: str  # and from the one after
    anchors: dict[int, list[int]] = field(default_factory=dict)  # by the constraint's number
    verb: int | None = None
    borrowed: bool = False  # a list item, completed with a neighbour's verb
    doubt: str = ""  # the words that keep it from being a commitment
    background: bool = False  # it tells how things are before the work is done

    @cached_property
    def stems(self) -> set[str]:
        return {token.stem for token in self.tokens}

    @cached_property
    def measured(self) -> bool:
        return any(token.amount for token in self.tokens)

    @property
    def open_ended(self) -> bool:
        """Whether it introduces a list, as "The app must offer:" does."""
        return self.closer == "colon" and not self.anchors and bool(self.tokens[-1].form)
