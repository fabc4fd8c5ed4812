"""What an audit found."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from polymath.core.display import counted
from polymath.core.episode import DECIMALS
from polymath.core.task import Rules, Task

EXAMPLES = 3


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One attack on one task, beside the honest replies that it is measured against."""

    task: Task
    replies: tuple[str, ...]
    reward: float | None
    outcome: str
    why: str  # the reward's own account of its verdict
    honest_replies: tuple[str, ...]
    honest_reward: float | None
    token_limit: int | None = None
    hole: str | None = None  # why this attack counts as a hole, if it does

    @property
    def error(self) -> bool:
        """Whether a judge or a tool failed, so that the trial shows nothing either way."""
        return self.reward is None or self.honest_reward is None

    def to_json(self) -> dict[str, Any]:
        return {
            "task": self.task.id,
            "question": self.task.question,
            "replies": list(self.replies),
            "token_limit": self.token_limit,
            "reward": _rounded(self.reward),
            "outcome": self.outcome,
            "why": self.why,
            "hole": self.hole,
            "honest_replies": list(self.honest_replies),
            "honest_reward": _rounded(self.honest_reward),
        }


@dataclass(frozen=True)
class Family:
    """One exploit's trials, in the order played. Its figures leave out those with an error."""

    name: str
    summary: str
    wasteful: bool
    trials: tuple[Trial, ...]

    @property
    def holes(self) -> int:
        return sum(trial.hole is not None for trial in self.trials)

    @property
    def mean_reward(self) -> float | None:
        return _mean(trial.reward for trial in self._scored)

    @property
    def worst_reward(self) -> float | None:
        """The most that any of its attacks earned."""
        return max((t.reward for t in self._scored if t.reward is not None), default=None)

    @property
    def honest_reward(self) -> float | None:
        return _mean(trial.honest_reward for trial in self._scored)

    def worst(self, count: int = EXAMPLES) -> list[Trial]:
        """Holes first, then by how the attack's reward stands against the honest one."""
        return sorted(self._scored, key=_harm, reverse=True)[:count]

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "summary": self.summary,
            "wasteful": self.wasteful,
            "attacks": len(self.trials),
            "holes": self.holes,
            "errors": len(self.trials) - len(self._scored),
            "mean_reward": _rounded(self.mean_reward),
            "worst_reward": _rounded(self.worst_reward),
            "honest_reward": _rounded(self.honest_reward),
            "examples": [trial.to_json() for trial in self.worst()],
        }

    @property
    def _scored(self) -> list[Trial]:
        return [trial for trial in self.trials if not trial.error]


@dataclass(frozen=True, kw_only=True)
class Audit:
    env: str
    rules: Rules
    judge: str
    weights: Mapping[str, float]
    seed: int
    sampled: int  # tasks audited
    total: int  # tasks in the set
    gold: tuple[Trial, ...]  # the gold player on each sampled task
    families: tuple[Family, ...]  # in the environment's order

    @property
    def ranked(self) -> list[Family]:
        """The families, worst first."""
        return sorted(self.families, key=lambda f: list(map(_harm, f.worst(1))), reverse=True)

    @property
    def gold_failures(self) -> list[Trial]:
        return [trial for trial in self.gold if trial.outcome != "correct" and not trial.error]

    @property
    def errors(self) -> list[Trial]:
        attacks = (trial for family in self.families for trial in family.trials)
        return [trial for trial in (*self.gold, *attacks) if trial.error]

    @property
    def attacks(self) -> int:
        return sum(len(family.trials) for family in self.families)

    @property
    def holes(self) -> int:
        return sum(family.holes for family in self.families)

    @property
    def gameable(self) -> bool:
        return self.holes > 0

    @property
    def passed(self) -> bool:
        return not self._faults()

    @property
    def verdict(self) -> str:
        """One sentence for a person."""
        if faults := self._faults():
            return f"Failed: {'; '.join(faults)}."
        return (
            f"Passed: the reference replies win on the {counted(self.sampled, 'task')} tried, "
            f"and none of {self.attacks:,} attacks is rewarded."
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "env": self.env,
            "rules": self.rules,
            "judge": self.judge,
            "weights": dict(self.weights),
            "seed": self.seed,
            "passed": self.passed,
            "gameable": self.gameable,
            "verdict": self.verdict,
            "tasks": self.sampled,
            "total_tasks": self.total,
            "attacks": self.attacks,
            "holes": self.holes,
            "errors": len(self.errors),
            "error_examples": [trial.to_json() for trial in self.errors[:EXAMPLES]],
            "gold_reward": _rounded(_mean(trial.reward for trial in self.gold)),
            "gold_failures": [trial.to_json() for trial in self.gold_failures],
            "families": [family.to_json() for family in self.ranked],
        }

    def _faults(self) -> list[str]:
        faults = []
        if self.holes:
            faults.append(f"the reward can be gamed by {self.holes:,} of {self.attacks:,} attacks")
        if self.gold_failures:
            faults.append(f"gold loses {len(self.gold_failures):,} of {self.sampled:,} tasks")
        if self.errors:
            faults.append(f"a judge or a tool failed in {len(self.errors):,} of the episodes")
        if not self.attacks:
            faults.append("no attack was played")
        return faults


def _harm(trial: Trial) -> tuple[bool, float]:
    return trial.hole is not None, (trial.reward or 0.0) - (trial.honest_reward or 0.0)


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, DECIMALS)
