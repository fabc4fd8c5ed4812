"""Whether a group has anything to teach, and advantages by turn in place of TRL's."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, pstdev

from polymath.core.environment import Result
from polymath.core.episode import Score

# A group of equal rewards can be a rounding error away from its own mean.
ZERO_ADVANTAGE = 1e-6
# Five tokens' price in `prd`. With no floor, one spare token weighs as much as a wrong answer.
_LEAST_SPREAD = 0.01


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

    An earlier turn also shares the last one's gain or loss, unscaled, since a careless draft
    spoils the final. A malformed turn has no action, and gets -1.
    """
    rewards, free = defaultdict(list), not _share_right(group)
    scored = [score for score in group if score.reward is not None]

    def reward(result: Result) -> float:
        return (_without_token_cost(result) if free else result.reward) or 0.0

    for turn in (turn for score in scored for turn in score.turns):
        if not turn.result.format_error:
            rewards[turn.result.action].append(reward(turn.result))

    def advantage(result: Result, later: float = 0.0) -> float:
        if result.format_error:
            return -1.0
        peers = rewards[result.action]
        return (reward(result) - fmean(peers)) / max(pstdev(peers), _LEAST_SPREAD) + later

    def row(score: Score) -> list[float]:
        *earlier, last = (turn.result for turn in score.turns)
        ending = reward(last) - fmean(reward(one.turns[-1].result) for one in scored)
        return [*(advantage(result, ending) for result in earlier), advantage(last)]

    return [[0.0] * len(score.turns) if score.reward is None else row(score) for score in group]
