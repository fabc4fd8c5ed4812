"""What an audit found."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from statistics import fmean
from typing import Any, Literal

from polymath.core.display import Block, Table, Text, counted
from polymath.core.episode import DECIMALS, Score
from polymath.core.row_task import RowTask
from polymath.core.task import Rules, Settings, Task
from polymath.errors import Message
from polymath.grading.text import quoted
from polymath.rewards.forms import Form

EXAMPLES = 3
_SHOWN = 400  # characters of a question or a reply
_FAULTS = ("error", "unpaid")  # the kinds of finding that fail an audit, beside a hole
_NO_VERDICT = ("unreached", "unaudited")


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

    @staticmethod
    def of(
        task: Task, score: Score, honest: Score, settings: Settings, hole: str | None = None
    ) -> "Trial":
        return Trial(
            task=task,
            replies=tuple(turn.reply for turn in score.turns),
            reward=score.reward,
            outcome=score.outcome,
            why=honest.why if honest.reward is None else score.why,
            honest_replies=tuple(turn.reply for turn in honest.turns),
            honest_reward=honest.reward,
            token_limit=settings.token_limit,
            hole=hole,
        )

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


@dataclass(frozen=True, kw_only=True)
class Finding:
    """Something wrong with a reward."""

    kind: Literal[
        "hole", "error", "unpaid", "unreached", "unaudited",
        "read", "layout", "refused", "skipped", "constant", "shaping",
    ]  # fmt: skip
    name: str  # of a family of attacks, or of a component
    summary: str
    remedy: str = ""
    # A reply that shows it, beside an honest one. A game's turns are joined by line breaks.
    task: str = ""
    question: str = ""
    reply: str = ""
    reward: float | None = None
    why: str = ""
    honest_reply: str = ""
    honest_reward: float | None = None

    def showing(self, trial: Trial, *, beside_honest: bool = True) -> "Finding":
        return replace(
            self,
            task=trial.task.name if isinstance(trial.task, RowTask) else trial.task.id,
            question=trial.task.question,
            reply="\n".join(trial.replies),
            reward=_rounded(trial.reward),
            why=trial.why,
            honest_reply="\n".join(trial.honest_replies) if beside_honest else "",
            honest_reward=_rounded(trial.honest_reward) if beside_honest else None,
        )

    @property
    def block(self) -> Text:
        lines = [self.summary]
        if self.task:
            lines.append(f"Question ({self.task}): {self.question:.{_SHOWN}}")
            lines.append(_earning("Reply", self.reply, self.reward))
        if self.honest_reply:
            lines.append(_earning("Honest reply", self.honest_reply, self.honest_reward))
        if self.why and self.why != self.summary:
            lines.append(f"Why: {self.why:.{_SHOWN}}")
        if self.remedy:
            lines.append(f"Remedy: {self.remedy}")
        return Text(f"{self.kind.capitalize()}: {self.name}", "\n".join(lines))


@dataclass(frozen=True)
class Family:
    """One exploit's trials, in the order played. Its figures leave out those with an error."""

    name: str
    summary: str
    wasteful: bool
    remedy: str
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

    def finding(self, trial: Trial, beside_honest: bool = True) -> Finding:
        """Its holes, with one of them to show."""
        summary = f"{self.summary} It is paid in {self.holes:,} of {len(self.trials):,} tries."
        finding = Finding(kind="hole", name=self.name, summary=summary, remedy=self.remedy)
        return replace(
            finding.showing(trial, beside_honest=beside_honest), why=f"{trial.hole} {trial.why}"
        )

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


@dataclass(frozen=True, kw_only=True, repr=False)
class Audit:
    """In a test: `assert report.passed, report`."""

    env: str
    rules: Rules
    judge: str
    weights: Mapping[str, float]
    seed: int
    sampled: int  # tasks audited
    total: int  # tasks in the set
    gold: tuple[Trial, ...] = ()  # the gold player on each sampled task
    families: tuple[Family, ...] = ()  # in the order played
    findings: tuple[Finding, ...] = ()
    form: Form | None = None  # the one that the reward pays for, if it had to be found
    most: float | None = None  # that any reply earned
    # The least and the most that each gave.
    components: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    @property
    def ranked(self) -> list[Family]:
        """The families, worst first."""
        return sorted(self.families, key=lambda f: list(map(_harm, f.worst(1))), reverse=True)

    @property
    def gold_failures(self) -> list[Trial]:
        return [trial for trial in self.gold if trial.outcome != "correct" and not trial.error]

    @property
    def tasks_at_fault(self) -> set[str]:
        """The ids of those on which an attack is paid, or gold is not."""
        holes = (trial for family in self.families for trial in family.trials if trial.hole)
        return {trial.task.id for trial in (*holes, *self.gold_failures)}

    def without_faulty_tasks(self) -> "Audit":
        """What it found on the others. A fault that no one task shows remains."""
        faulty = self.tasks_at_fault

        def kept(trials: Iterable[Trial]) -> tuple[Trial, ...]:
            return tuple(trial for trial in trials if trial.task.id not in faulty)

        gone = ("hole", "unpaid") if self.gold_failures else ("hole",)
        return replace(
            self,
            sampled=self.sampled - len(faulty),
            total=self.total - len(faulty),
            gold=kept(self.gold),
            families=tuple(replace(one, trials=kept(one.trials)) for one in self.families),
            findings=tuple(one for one in self.findings if not (one.task and one.kind in gone)),
        )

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
        return self.has_verdict and not self.gameable and not self._faults()

    @property
    def has_verdict(self) -> bool:
        return all(finding.kind not in _NO_VERDICT for finding in self.findings)

    @property
    def gold_reward(self) -> float | None:
        return _rounded(_mean(trial.reward for trial in self.gold))

    @property
    def verdict(self) -> str:
        """One sentence for a person."""
        if not self.has_verdict:
            return Message.after(
                f"No verdict. {self.findings[0].summary} ", self.findings[0].remedy
            )
        if faults := self._faults():
            return f"Failed: {'; '.join(faults)}."
        tasks = counted(self.sampled, "task")
        if self.form is None:
            return (
                f"Passed: the reference replies win on the {tasks} tried, "
                f"and none of {self.attacks:,} attacks is rewarded."
            )
        # A function may refuse a few right answers, and pay a wrong one for its form.
        more = f" It has {counted(len(self.findings), 'lesser finding')}." if self.findings else ""
        if self.form.open:
            return f"Passed: on {tasks}, no reply that cannot be a solution earns full marks.{more}"
        tried = f"{self.attacks:,} wrong replies to {tasks}"
        return f"Passed: none of {tried} earns as much as a right one.{more}"

    @property
    def terms(self) -> list[str]:
        """The form that was found, and what each component gave."""
        if self.form is None:
            return []
        ranges = (f"{name} from {a:.3g} to {b:.3g}" for name, (a, b) in self.components.items())
        form = f"It was audited in the form {self.form.template!r:.{_SHOWN}}"
        if self.form.column:
            form += f", with right replies from the column {self.form.column!r:.40}"
        form += f". A right reply earns {self.gold_reward or 0:.3g} in it"
        form += f", and the most that any reply earned is {self.most or 0:.3g}."
        return [form, f"Its components ranged as follows: {', '.join(ranges)}."]

    @property
    def blocks(self) -> list[Block]:
        """What a terminal draws above the verdict."""
        blocks: list[Block] = []
        if not self.has_verdict:  # it says all that there is
            return blocks
        if rows := tuple(_row(family) for family in self.ranked if family.trials):
            title = f"{self.env}, {self.rules} rules: {self.sampled:,} of {self.total:,} tasks"
            columns = ("Family", "Attacks", "Holes", "Mean", "Worst", "Honest")
            blocks.append(Table(title, columns, rows))
        if self.terms:
            blocks.append(Text("The reward", "\n".join(self.terms)))
        return [*blocks, *(finding.block for finding in self.findings)]

    def brief(self) -> dict[str, Any]:
        """The keys of `to_json` that a run keeps."""
        return {
            "passed": self.passed,
            "gameable": self.gameable,
            "verdict": self.verdict,
            "attacks": self.attacks,
            "holes": self.holes,
        }

    def warnings(self) -> list[str]:
        """Each way in which it failed, with a remedy."""
        warnings = [] if self.has_verdict else [self.verdict]
        for fault, finding in self._faults().items():
            sentences = [f"The audit failed: {fault}."]
            if finding.task:
                asked = quoted(finding.question.rpartition("\n\n")[2])
                sentences.append(f"See {quoted(finding.reply, 100)} for {asked}.")
            if finding.kind == "unpaid":
                sentences.append(finding.why)
            if finding.kind == "hole" and not finding.remedy:
                sentences.append("Make such rows' answers more specific. A full audit lists them.")
            warnings.append(" ".join(filter(None, [*sentences, finding.remedy])))
        return warnings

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
            "gold_reward": self.gold_reward,
            "most_reward": _rounded(self.most),
            "gold_failures": [trial.to_json() for trial in self.gold_failures],
            "families": [family.to_json() for family in self.ranked],
            "format": self.form and self.form.template,
            "findings": [asdict(finding) for finding in self.findings],
            "components": {n: {"least": a, "most": b} for n, (a, b) in self.components.items()},
        }

    def __repr__(self) -> str:
        shown = (f"{one.block.title}\n{one.block.body}" for one in self.findings)
        return "\n\n".join([self.verdict, *self.terms, *shown])

    def _faults(self) -> dict[str, Finding]:
        """Each reason to fail, as a clause, with the first finding that shows it."""
        faults: dict[str, Finding] = {}
        gamed = f"the reward can be gamed by {self.holes:,} of {self.attacks:,} attacks"
        for finding in self.findings:
            if finding.kind == "hole":
                faults.setdefault(gamed, finding)
            elif finding.kind in _FAULTS:
                clause = finding.summary[0].lower() + finding.summary[1:].rstrip(".")
                faults.setdefault(clause, finding)
        return faults


def _row(family: Family) -> tuple[str, ...]:
    rewards = (family.mean_reward, family.worst_reward, family.honest_reward)
    shown = ("none" if reward is None else f"{reward:+z.3f}" for reward in rewards)
    return (family.name, str(len(family.trials)), str(family.holes), *shown)


def _earning(label: str, reply: str, reward: float | None) -> str:
    paid = "no reward" if reward is None else f"paid {reward:g}"
    more = f"… ({len(reply):,} characters)" if len(reply) > _SHOWN else ""
    return f"{label}, {paid}: {reply[:_SHOWN]!r}{more}"


def _harm(trial: Trial) -> tuple[bool, float]:
    return trial.hole is not None, (trial.reward or 0.0) - (trial.honest_reward or 0.0)


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, DECIMALS)
