"""A task of the negotiation, and the constraints that its experts hold."""

from dataclasses import dataclass
from typing import Literal

from polymath.core.task import Task

# ceiling, floor: a bound on a quantity. feature, ban: a thing to have or not. duty: a thing to do.
Kind = Literal["ceiling", "floor", "feature", "ban", "duty"]


@dataclass(frozen=True, kw_only=True)
class Constraint:
    expert: str
    kind: Kind
    subject: str  # "hosting costs", "dark mode", or for a duty "encrypt backups"
    value: str = ""  # of a bound, as written: "$50k", "30 days"
    said: str  # the expert's own sentence
    stated: str  # the shortest plain sentence for a PRD
    keywords: tuple[str, ...]  # classic rules look for any one of these, in lower case
    held_back: bool = False  # comes out only as an objection to a draft

    def has_keyword_in(self, text: str) -> bool:
        lowered = text.lower()
        return any(keyword in lowered for keyword in self.keywords)


@dataclass(frozen=True, kw_only=True)
class Scenario(Task):
    product: str
    constraints: tuple[Constraint, ...]  # in the experts' order; one that is held back comes last

    @property
    def experts(self) -> tuple[str, ...]:
        return tuple(c.expert for c in self.constraints if not c.held_back)
