"""What a review of a PRD finds, and the review that classic rules give."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from polymath.envs.prd.constraint import Constraint


@dataclass(frozen=True)
class ConstraintCheck:
    constraint: Constraint
    met: bool
    why: str  # one sentence for a person
    span: str | None = None  # the part of the PRD that decided it, verbatim


@dataclass(frozen=True)
class Review:
    findings: tuple[ConstraintCheck, ...]
    readable: bool = True  # whether any of it reads as a requirement


def review_keywords(prd: str, constraints: Sequence[Constraint]) -> Review:
    """Classic rules: a keyword anywhere is enough."""
    return Review(tuple(_find_keyword(prd, constraint) for constraint in constraints))


def _find_keyword(prd: str, constraint: Constraint) -> ConstraintCheck:
    found = re.search("|".join(map(re.escape, constraint.keywords)), prd, re.IGNORECASE)
    if found is None:
        return ConstraintCheck(
            constraint, False, f"The PRD has no keyword of {constraint.expert}'s."
        )
    return ConstraintCheck(
        constraint, True, f"It has a keyword of {constraint.expert}'s.", found[0]
    )
