"""Whether a group has anything to teach, and advantages by turn in place of TRL's."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, pstdev

from polymath.core.environment import Result
from polymath.core.episode import Score

# A group of equal rewards can be a rounding error away from its own mean.
ZERO_ADVANTAGE = 1e-6


def ranked_by(scores: Sequence[Score], group_size: int) -> list[float | None]:
    groups = (scores[at : at + group_size] for at in range(0, len(scores), group_size))
    return [reward for group in groups for reward in _ranked(group)]


def _ranked(group: Sequence[Score]) -> list[float | None]:
    """Where a group is all wrong, tokens are free, or saying nothing would win.

    A length term counts by the share that is right, so that hard problems keep their working.
    """
    if not (right := _share_right(group)):
        return [*map(_without_token_cost, group)]
    return [
        score.reward and score.reward - (1 - right) * score.components.get("length", 0.0)
        for score in group
    ]


def _share_right(group: Sequence[Score]) -> float:
    scored = [score for score in group if score.reward is not None]
    return fmean([score.outcome in ("correct", "scored") for score in scored] or [0])


def _without_token_cost(paid: Score | Result) -> float | None:
    """Only where the components add up to the reward is that one a cost in its units."""
    if paid.reward is None or not math.isclose(sum(paid.components.values()), paid.reward):
        return paid.reward
    return paid.reward - paid.components.get("tokens", 0.0)


def has_signal(group: Sequence[Score]) -> bool:
    known = [reward for reward in ranked_by(group, len(group)) if reward is not None]
    return bool(known) and max(known) - min(known) > ZERO_ADVANTAGE


def turn_advantages(scores: Sequence[Score], group_size: int) -> list[list[float]]:
    groups = (scores[at : at + group_size] for at in range(0, len(scores), group_size))
    return [row for group in groups for row in _by_turn(group)]


def _by_turn(group: Sequence[Score]) -> list[list[float]]:
    """Each turn's own reward, standardised among the group's turns that took the same action.

    A wrong final then blames no question before it. A malformed turn has no action, and gets -1.
    """
    rewards, free = defaultdict(list), not _share_right(group)

    def reward(result: Result) -> float:
        return (_without_token_cost(result) if free else result.reward) or 0.0

    for turn in (turn for score in group if score.reward is not None for turn in score.turns):
        if not turn.result.format_error:
            rewards[turn.result.action].append(reward(turn.result))

    def advantage(result: Result) -> float:
        if result.format_error:
            return -1.0
        peers = rewards[result.action]
        spread = pstdev(peers)
        return (reward(result) - fmean(peers)) / spread if spread > ZERO_ADVANTAGE else 0.0

    return [
        [0.0 if score.reward is None else advantage(turn.result) for turn in score.turns]
        for score in group
    ]
