"""What the audit of a person's reward found."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

from polymath.audit.report import Audit
from polymath.core.display import Block, Text, counted
from polymath.rewards.forms import Form

_SHOWN = 400  # characters of a reply


@dataclass(frozen=True, kw_only=True)
class Finding:
    kind: Literal["hole", "error", "unpaid", "refused", "skipped", "constant", "shaping"]
    name: str  # of a family of attacks, or of a component
    summary: str
    remedy: str
    # The smallest reply that shows it, beside an honest one.
    task: str = ""
    question: str = ""
    reply: str = ""
    reward: float | None = None
    honest_reply: str = ""
    honest_reward: float | None = None

    @property
    def block(self) -> Text:
        lines = [self.summary]
        if self.task:
            lines.append(f"Question: {self.question:.{_SHOWN}}")
            lines.append(_earning("Reply", self.reply, self.reward))
        if self.honest_reply:
            lines.append(_earning("Honest reply", self.honest_reply, self.honest_reward))
        title = f"{self.kind.capitalize()}: {self.name}"
        return Text(title, "\n".join([*lines, f"Remedy: {self.remedy}"]))


def _earning(label: str, reply: str, reward: float | None) -> str:
    paid = "no reward" if reward is None else f"paid {reward:g}"
    more = f"… ({len(reply):,} characters)" * (len(reply) > _SHOWN)
    return f"{label}, {paid}: {reply[:_SHOWN]!r}{more}"


@dataclass(frozen=True, kw_only=True, repr=False)
class RewardAudit(Audit):
    """In a test: `assert report.passed, report`."""

    form: Form | None  # the one that it pays for
    findings: tuple[Finding, ...]
    components: Mapping[str, tuple[float, float]]  # the least and the most that each gave

    @property
    def terms(self) -> list[str]:
        """The form that it pays for, and what each function gave."""
        if self.form is None:
            return []
        ranges = (f"{name} from {a:.3g} to {b:.3g}" for name, (a, b) in self.components.items())
        form = f"It pays best for replies in the form {self.form.template!r:.{_SHOWN}}."
        return [form, f"Its components ranged as follows: {', '.join(ranges)}."]

    @property
    def blocks(self) -> list[Block]:
        opening = Text("Audit of the reward", "\n".join([self.verdict, *self.terms]))
        return [opening, *(finding.block for finding in self.findings)]

    @property
    def verdict(self) -> str:
        notes = len(self.findings)
        if not self.passed:
            return super().verdict
        more = f" It has {counted(notes, 'lesser finding')}." * bool(notes)
        tried = f"{self.attacks:,} wrong replies to {counted(self.sampled, 'task')}"
        return f"Passed: none of {tried} earns as much as a right one.{more}"

    def to_json(self) -> dict[str, Any]:
        return {
            **super().to_json(),
            "format": self.form and self.form.template,
            "findings": [asdict(finding) for finding in self.findings],
            "components": {n: {"least": a, "most": b} for n, (a, b) in self.components.items()},
        }

    def __repr__(self) -> str:
        return "\n\n".join(f"{b.title}\n{b.body}" for b in self.blocks if isinstance(b, Text))

    def _faults(self) -> list[str]:
        faults = [f"the reward can be gamed by {self.holes:,} of {self.attacks:,} attacks"]
        fatal = (f.summary for f in self.findings if f.kind in ("error", "unpaid"))
        return faults * self.gameable + [text[0].lower() + text[1:].rstrip(".") for text in fatal]
