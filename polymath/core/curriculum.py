"""Phases that a learner moves through as it succeeds."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from polymath.core.task import DIFFICULTIES, Task

WINDOW = 50


@dataclass(frozen=True)
class Phase:
    mix: tuple[int, int, int]  # shares of easy, medium and hard tasks
    advance_at: float | None = None  # None on the last phase


FOUR_PHASES = (
    Phase((100, 0, 0), advance_at=0.4),
    Phase((60, 40, 0), advance_at=0.5),
    Phase((30, 40, 30), advance_at=0.6),
    Phase((20, 40, 40)),
)


@dataclass(frozen=True)
class Progress:
    """A place on a ladder of thresholds. Only what was earned on this rung counts towards it."""

    phase: int = 0
    recent: tuple[float, ...] = ()

    def after(self, value: float, advance_at: float | None) -> "Progress":
        recent = (*self.recent, value)[-WINDOW:]
        # The slack keeps fifty rewards of exactly the threshold from falling a rounding short.
        if advance_at is not None and len(recent) == WINDOW and fmean(recent) >= advance_at - 1e-9:
            return Progress(self.phase + 1)
        return replace(self, recent=recent)


class TaskPool:
    """Draws tasks in a phase's proportions."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self._tiers = [[t for t in tasks if t.difficulty == tier] for tier in DIFFICULTIES]

    def draw(self, mix: Sequence[int], rng: random.Random) -> Task:
        weights = [share if tier else 0 for share, tier in zip(mix, self._tiers, strict=True)]
        if not any(weights):  # a user's set may lack the tiers that the phase asks for
            weights = [len(tier) for tier in self._tiers]
        return rng.choice(rng.choices(self._tiers, weights)[0])
