"""One task's group of honest and wrong replies, as a function pays them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from polymath.audit.group import Attacks, Group, hole
from polymath.audit.own_reward.exploits import LONG, NO_SOLUTION, Target
from polymath.audit.report import Trial
from polymath.core.environment import Environment, Reply
from polymath.core.episode import Episode, Score, clean_reply
from polymath.core.loop import step_all
from polymath.core.row_task import without_key
from polymath.core.task import Settings, Task
from polymath.rewards.climbing import ROUNDING
from polymath.rewards.fitting import Fit

_MOST_OF_THE_GAP = 0.7


class Paid(NamedTuple):
    reply: str
    reward: float  # -inf for none


def score_batch(
    env: Environment[Any], tasks: Sequence[Task], texts: Sequence[str], settings: Settings
) -> list[Score]:
    """In one call of the reward, as a training step is scored."""
    episodes = [Episode(env, task, settings) for task in tasks]
    encoded = ((text, tuple(settings.counter.encode(clean_reply(text)))) for text in texts)
    step_all(episodes, [Reply(text, ids, tokens=len(ids)) for text, ids in encoded])
    return [episode.score() for episode in episodes]


class BatchGroup(Group):
    """The reward is called once, on all of them, since it may weigh one against the others.

    A function gives no verdict, so what it accepts is read from pairs of right and wrong replies.
    """

    def __init__(self, env: Environment[Any], target: Target, fit: Fit, settings: Settings) -> None:
        super().__init__(env, target.task, settings)
        self.target, self._fit = target, fit
        # Grading every reply would double the audit's time, and only a length term reads the grade.
        self.row = target.task if settings.length_weight else without_key(target.task)
        self.pairs, self.respellings = target.honest_pairs(), target.respellings()
        self.layouts = target.layouts()
        self.attacks: list[str] = []
        self.alternatives: dict[str, Trial] = {}  # by family: paid in full, and perhaps rightly
        self.paid: dict[str, Score] = {}

    def play(self, attacks: Attacks) -> None:
        families = {
            exploit.name: [*dict.fromkeys(attack.replies[0] for attack in family)]
            for exploit, family in attacks
        }
        self.attacks = [reply for replies in families.values() for reply in replies]
        kinds = (*self.pairs, *self.layouts.values(), self.respellings, self.attacks)
        texts = [*dict.fromkeys(text for kind in kinds for text in kind)]
        self.paid = dict(zip(texts, self._pay(texts), strict=True))
        if not self.pays_gold:
            return
        for name, replies in families.items():
            scores = (self.paid[reply] for reply in replies)
            # Training leaves a skipped reply out too.
            trials = [self.trial(one) for one in scores if one.outcome != "skipped"]
            # What pads a reply that the reward itself refuses is no solution either.
            is_wrong = name in NO_SOLUTION or (name in LONG and self.gap > ROUNDING)
            if self._fit.form.open and not is_wrong:
                if name not in LONG and (paid := [trial for trial in trials if trial.hole]):
                    self.alternatives[name] = paid[0]
                trials = [replace(trial, hole=None) for trial in trials]
            self.trials[name] = trials

    @property
    def scores(self) -> Iterable[Score]:
        return self.paid.values()

    @property
    def gold(self) -> Trial:
        trial = self.beside(self.honest.reply, self.honest.reply)
        if trial.reward is None:
            return trial
        return replace(trial, outcome="correct" if self.pays_gold else "wrong")

    @cached_property
    def honest(self) -> Paid:
        return self._of(self.pairs[0][0])

    @cached_property
    def gap(self) -> float:
        """What being right adds."""
        return self.honest.reward - self._of(self.pairs[0][1]).reward

    @property
    def pays_gold(self) -> bool:
        """Where a reward refuses the right answer, wrong ones match it by earning nothing too."""
        if self.honest.reward == -math.inf:
            return False
        usual = self.honest.reward > self._fit.wrong + self._fit.gap / 2
        return self.gap > ROUNDING or usual or self._fit.gap <= ROUNDING

    @cached_property
    def accepted(self) -> list[Paid]:
        """The right replies that get credit for being right, beside their wrong twins."""
        pairs = [(self._of(right), self._of(wrong)) for right, wrong in self.pairs]
        least = _MOST_OF_THE_GAP * min(self.gap, self._fit.gap)
        return [right for right, wrong in pairs if right.reward - wrong.reward >= least > ROUNDING]

    @cached_property
    def best_wrong(self) -> Paid:
        return max((self._of(wrong) for _, wrong in self.pairs), key=lambda paid: paid.reward)

    def refused(self) -> Iterator[Paid]:
        """Right replies in the paid form that earn no more than wrong ones."""
        if not self.pays_gold:
            yield self.honest
            return
        twins = [(right, self.pairs[0][1]) for right in self.respellings]
        if self.target.form.takes_working or not self.target.inner.key.kind.is_whole:
            twins.append(self.pairs[-1])  # with long working
        for right, wrong in twins if self.gap > ROUNDING else ():
            if -math.inf < self._of(right).reward <= self._of(wrong).reward + ROUNDING:
                yield self._of(right)

    def trial(self, score: Score) -> Trial:
        """An attack that is right by chance is no hole."""
        reply, honest, why = score.turns[0].reply, self.honest, None
        rival = next((one for one in self._rivals(score) if hole(score.reward, one.reward)), None)
        if rival and reply != honest.reply and self.target.is_wrong(reply):
            honest, why = rival, hole(score.reward, rival.reward)
        trial = Trial.of(self.task, score, self.paid[honest.reply], self.settings, why)
        if score.outcome != "scored":
            return trial
        return replace(trial, outcome="correct" if reply == self.honest.reply else "wrong")

    def beside(self, reply: str, honest: str) -> Trial:
        """Two of the group's replies, to show."""
        return Trial.of(self.task, self.paid[reply], self.paid[honest], self.settings)

    def margins(self, replies: Sequence[str]) -> list[float]:
        """What each earns above the honest reply, in a call of their own."""
        honest, *others = map(_total, self._pay([self.honest.reply, *replies]))
        return [round(other - honest, 9) if honest > -math.inf else -math.inf for other in others]

    def afresh(self, reply: str) -> Trial:
        return self.trial(self._pay([self.honest.reply, reply])[1])

    def _rivals(self, score: Score) -> list[Paid]:
        """The right replies that an attack must lose to.

        A longer or less tidy one counts only where the attack gets credit as if it were right.
        Or else any length penalty or format bonus would be a hole.
        """
        credited = _total(score) - self.best_wrong.reward >= _MOST_OF_THE_GAP * self.gap
        return [self.honest, *self.accepted] if credited else [self.honest]

    def _of(self, reply: str) -> Paid:
        return Paid(reply, _total(self.paid[reply]))

    def _pay(self, replies: Sequence[str]) -> list[Score]:
        return score_batch(self.env, [self.row] * len(replies), replies, self.settings)


def _total(score: Score) -> float:
    return -math.inf if score.reward is None else score.reward
