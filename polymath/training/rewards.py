"""What the trainer learns from: the episodes' rewards, or a length term relative to the group."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean, pstdev

from polymath.core.environment import Result
from polymath.core.episode import Score

# A group of equal rewards can be a rounding error away from its own mean.
ZERO_ADVANTAGE = 1e-6


def group_rewards(group: Sequence[Score], length_weight: float | None) -> list[float | None]:
    """With a weight, a right reply earns 1 less up to that much for its length, and a wrong one 0.

    A partly right one earns its credit, scaled to stay under the least that a right one can earn.
    Length is standardised among the group's right replies (Arora and Zanette 2025), so a hard
    task may take more tokens than an easy one.
    """
    if length_weight is None:
        return [score.reward for score in group]
    cost = _length_cost([score.tokens for score in group if _is_right(score)], length_weight)

    def reward(score: Score) -> float | None:
        if score.outcome == "partial" and not score.cut_short:
            return (1 - length_weight) * score.components.get("correctness", 0.0)
        if not _is_right(score):
            return None if score.reward is None else 0.0
        return 1 - cost(score.tokens)

    return [*map(reward, group)]


def less_for_length(group: Sequence[Score], length_weight: float | None) -> list[float | None]:
    """A person's own rewards. With a weight, the better replies lose up to that share of the
    group's range for their length. The worse lose nothing, or saying nothing would come to pay.
    """
    rewards = [score.reward for score in group]
    known = [reward for reward in rewards if reward is not None]
    if not (length_weight and known):
        return rewards
    scale, usual = max(known) - min(known) or abs(known[0]), fmean(known) - ZERO_ADVANTAGE
    better = [
        s for s in group if s.reward is not None and s.reward >= usual and s.outcome != "wrong"
    ]
    cost = _length_cost([score.tokens for score in better], length_weight * scale)
    return [
        s.reward - cost(s.tokens) if s.reward is not None and s in better else s.reward
        for s in group
    ]


def turn_advantages(group: Sequence[Score]) -> list[list[float]]:
    """Each turn's own reward, standardised among the group's turns that took the same action.

    A wrong final then blames no question before it. A malformed turn has no action, and gets -1.
    """
    rewards = defaultdict(list)
    for turn in (turn for score in group if score.reward is not None for turn in score.turns):
        if not turn.result.format_error:
            rewards[turn.result.action].append(turn.result.reward or 0.0)

    def advantage(result: Result) -> float:
        if result.format_error:
            return -1.0
        peers = rewards[result.action]
        spread = pstdev(peers)
        return ((result.reward or 0.0) - fmean(peers)) / spread if spread > ZERO_ADVANTAGE else 0.0

    return [
        [0.0 if score.reward is None else advantage(turn.result) for turn in score.turns]
        for score in group
    ]


def _length_cost(lengths: Sequence[int], most: float) -> Callable[[int], float]:
    mean, spread = (fmean(lengths), pstdev(lengths) or 1.0) if lengths else (0.0, 1.0)
    return lambda tokens: most / (1 + math.exp((mean - tokens) / spread))


def has_signal(rewards: Sequence[float | None]) -> bool:
    known = [reward for reward in rewards if reward is not None]
    return bool(known) and max(known) - min(known) > ZERO_ADVANTAGE


def _is_right(score: Score) -> bool:
    return score.correct and not score.cut_short
