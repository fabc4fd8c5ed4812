"""Whether a group has anything to teach, and advantages by turn in place of TRL's."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, pstdev

from polymath.core.environment import Result
from polymath.core.episode import Score

# A group of equal rewards can be a rounding error away from its own mean.
ZERO_ADVANTAGE = 1e-6


def has_signal(group: Sequence[Score]) -> bool:
    known = [score.reward for score in group if score.reward is not None]
    return bool(known) and max(known) - min(known) > ZERO_ADVANTAGE


def turn_advantages(scores: Sequence[Score], group_size: int) -> list[list[float]]:
    groups = (scores[at : at + group_size] for at in range(0, len(scores), group_size))
    return [row for group in groups for row in _by_turn(group)]


def _by_turn(group: Sequence[Score]) -> list[list[float]]:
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
