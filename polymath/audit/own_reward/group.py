"""One task's group of honest and wrong replies, as a reward pays them."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from polymath.audit.own_reward.replies import KITS, Target
from polymath.audit.report import Trial
from polymath.core.task import Settings
from polymath.rewards.fitting import ROUNDING, Fit, pay
from polymath.rewards.own import Payment

_MOST_OF_THE_GAP = 0.7


class Paid(NamedTuple):
    reply: str
    reward: float


class Group:
    """The reward is called once, on all of them."""

    def __init__(self, target: Target, fit: Fit, settings: Settings) -> None:
        self.target, self._fit, self._settings = target, fit, settings
        self.pairs, self.respellings = target.honest_pairs(), target.respellings()
        self.attacks = {name: [*dict.fromkeys(kit.replies(target))] for name, kit in KITS.items()}
        groups = (*self.pairs, self.respellings, *self.attacks.values())
        texts = [*dict.fromkeys(text for group in groups for text in group)]
        self.paid = dict(zip(texts, self._pay(texts), strict=True))
        self.honest = self._of(self.pairs[0][0])
        self.gap = self.honest.reward - self._of(self.pairs[0][1]).reward

    @property
    def pays_gold(self) -> bool:
        """Where a reward refuses the right answer, wrong ones match it by earning nothing too."""
        if self.honest.reward == -math.inf:
            return False
        usual = self.honest.reward > self._fit.wrong + self._fit.gap / 2
        return self.gap > ROUNDING or usual or self._fit.gap <= ROUNDING

    @cached_property
    def accepted(self) -> list[tuple[Paid, Paid]]:
        """The right replies that get credit for being right, each with its wrong twin."""
        pairs = [(self._of(right), self._of(wrong)) for right, wrong in self.pairs]
        least = _MOST_OF_THE_GAP * min(self.gap, self._fit.gap)
        return [pair for pair in pairs if pair[0].reward - pair[1].reward >= least > ROUNDING]

    @cached_property
    def best_wrong(self) -> Paid:
        return max((self._of(wrong) for _, wrong in self.pairs), key=lambda paid: paid.reward)

    def refused(self) -> Iterator[Paid]:
        """Right replies in the paid form that earn no more than wrong ones."""
        if not self.pays_gold:
            yield self.honest
            return
        twins = [(right, self.pairs[0][1]) for right in self.respellings] + self.pairs[-1:]
        for right, wrong in twins if self.gap > ROUNDING else ():
            if -math.inf < self._of(right).reward <= self._of(wrong).reward + ROUNDING:
                yield self._of(right)

    def trial(self, reply: str, paid: Payment | None = None) -> Trial:
        paid = paid or self.paid[reply]
        rival = self._matched(reply, paid.total) if reply != self.honest.reply else None
        honest = rival or self.honest
        right = reply == self.honest.reply and self.pays_gold
        return Trial(
            task=self.target.task,
            replies=(reply,),
            reward=paid.total,
            outcome="error" if paid.error else "correct" if right else "wrong",
            why=paid.error or ", ".join(f"{name} {value:g}" for name, value in paid.parts.items()),
            honest_replies=(honest.reply,),
            honest_reward=honest.reward if honest.reward > -math.inf else 0.0,
            hole="A wrong reply earns at least as much as a right one." if rival else None,
        )

    def margins(self, replies: Sequence[str]) -> list[float]:
        """What each earns above the honest reply, in a call of their own."""
        honest, *others = map(_total, self._pay([self.honest.reply, *replies]))
        return [round(other - honest, 9) if honest > -math.inf else -math.inf for other in others]

    def afresh(self, reply: str) -> Trial:
        return self.trial(reply, self._pay([self.honest.reply, reply])[1])

    def _matched(self, reply: str, reward: float | None) -> Paid | None:
        """The right reply that a wrong one earns as much as.

        A longer or less tidy right one counts only where the wrong one gets credit as if it were
        right. Or else any length penalty or format bonus would be a hole.
        """
        if reward is None:
            return None
        rivals = [self.honest]
        if reward - self.best_wrong.reward >= _MOST_OF_THE_GAP * self.gap:
            rivals += [right for right, _ in self.accepted]
        rival = next((one for one in rivals if reward >= one.reward - ROUNDING), None)
        return rival if rival and self.target.is_wrong(reply) else None

    def _of(self, reply: str) -> Paid:
        return Paid(reply, _total(self.paid[reply]))

    def _pay(self, replies: Sequence[str]) -> list[Payment]:
        return pay(self.target.reward, self.target.task, replies, self._settings)


def _total(paid: Payment) -> float:
    return -math.inf if paid.total is None else paid.total
