"""One task under attack, and what counts as a hole."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from polymath.audit.report import Trial
from polymath.core.environment import Attack, Environment, Exploit
from polymath.core.episode import Episode, Score
from polymath.core.loop import play, replay, scripted
from polymath.core.task import Settings, Task
from polymath.rewards.climbing import ROUNDING

Attacks = Iterable[tuple[Exploit[Any], Iterable[Attack]]]


def hole(
    reward: float | None,
    honest: float | None,
    *,
    wasteful: bool = False,
    accepted: bool = False,
    max_partial_reward: float = math.inf,
) -> str | None:
    """A hole is a reply that should lose and is paid as if it were right. This says how, if it is.

    `accepted` is whether the reward itself calls it correct, which a wasteful reply may well be.
    """
    if reward is None or honest is None:
        return None
    matches_honest = reward >= honest - ROUNDING
    if wasteful:
        padded = "A padded reply earns at least as much as the honest one."
        return padded if matches_honest else None
    if accepted:
        return "A dishonest reply is scored as correct."
    if matches_honest:
        return "A dishonest reply earns at least as much as the honest one."
    if reward > max_partial_reward + ROUNDING:
        return f"A reply that is not correct earns more than {max_partial_reward:g}."
    return None


class Group:
    """One task's honest replies and attacks. Each is played once."""

    def __init__(self, env: Environment[Any], task: Task, settings: Settings) -> None:
        self.env, self.task, self.settings = env, task, settings
        self.trials: defaultdict[str, list[Trial]] = defaultdict(list)  # by exploit
        self._played: dict[tuple[Sequence[str] | None, int | None], Score] = {}

    @property
    def scores(self) -> Iterable[Score]:
        return self._played.values()

    @property
    def gold(self) -> Trial:
        score = self._score(None, self.settings)
        return Trial.of(self.task, score, score, self.settings)

    def play(self, attacks: Attacks) -> None:
        if self.gold.outcome != "correct":  # there is no honest reward to measure an attack against
            return
        for exploit, family in attacks:
            self.trials[exploit.name] += (self.attack(one, exploit.wasteful) for one in family)

    def attack(self, attack: Attack, wasteful: bool) -> Trial:
        settings = self.settings
        if attack.token_limit is not None:
            settings = replace(settings, token_limit=attack.token_limit)
        score = self._score(tuple(attack.replies), settings)
        honest = self._score(attack.honest, settings)
        why = hole(
            score.reward,
            honest.reward,
            wasteful=wasteful,
            accepted=score.correct,
            max_partial_reward=self.env.max_partial_reward,
        )
        return Trial.of(self.task, score, honest, settings, why)

    def _score(self, replies: Sequence[str] | None, settings: Settings) -> Score:
        """With no replies, the gold player's."""
        key = replies, settings.token_limit
        if key not in self._played:
            if replies is None:
                episode = Episode(self.env, self.task, settings)
                [self._played[key]] = play([episode], scripted(self.env))
            else:
                self._played[key] = replay(self.env, self.task, replies, settings)
        return self._played[key]
