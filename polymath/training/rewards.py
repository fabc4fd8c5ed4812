"""What the trainer learns from: the episodes' rewards, or a length term relative to the group."""

import math
from collections.abc import Sequence
from statistics import fmean, pstdev

from polymath.core.episode import Score

# A group of equal rewards can be a rounding error away from its own mean.
ZERO_ADVANTAGE = 1e-6


def group_rewards(group: Sequence[Score], length_weight: float | None) -> list[float | None]:
    """With a weight, a right reply earns 1 less up to that much for its length, and any other 0.

    Length is standardised among the group's right replies (Arora and Zanette 2025), so a hard
    task may take more tokens than an easy one.
    """
    if length_weight is None:
        return [score.reward for score in group]
    lengths = [score.tokens for score in group if _is_right(score)]
    mean, spread = (fmean(lengths), pstdev(lengths) or 1.0) if lengths else (0.0, 1.0)

    def reward(score: Score) -> float | None:
        if not _is_right(score):
            return None if score.reward is None else 0.0
        return 1 - length_weight / (1 + math.exp((mean - score.tokens) / spread))

    return [*map(reward, group)]


def has_signal(rewards: Sequence[float | None]) -> bool:
    known = [reward for reward in rewards if reward is not None]
    return bool(known) and max(known) - min(known) > ZERO_ADVANTAGE


def _is_right(score: Score) -> bool:
    return score.correct and not score.cut_short
