"""What a reward supplies to the audit. The defaults suit an environment's own reward."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from polymath.audit.group import Group
from polymath.audit.report import EXAMPLES, Audit, Finding
from polymath.core.environment import Exploit
from polymath.core.task import Task
from polymath.rewards.forms import Form


def _findings(report: Audit, groups: Sequence[Group]) -> Iterator[Finding]:
    """An environment promises that gold wins every task, so a single loss fails it."""
    for family in report.ranked:
        if family.holes:
            yield family.finding(family.worst(1)[0])
    if lost := report.gold_failures:
        finding = Finding(
            kind="unpaid",
            name="the right answer",
            summary=f"Gold loses {len(lost):,} of {report.sampled:,} tasks.",
            remedy="Reword those answers or leave the rows out.",
        )
        yield from (finding.showing(trial, beside_honest=False) for trial in lost[:EXAMPLES])
    if errors := report.errors:
        summary = f"A judge or a tool failed in {len(errors):,} of the episodes."
        finding = Finding(kind="error", name="the reward failed", summary=summary)
        yield from (finding.showing(trial, beside_honest=False) for trial in errors[:EXAMPLES])
    if not report.attacks:
        yield Finding(kind="unpaid", name="no attacks", summary="No attack was played.")


@dataclass(frozen=True)
class Attacker:
    tasks: Sequence[Task]  # those that can be attacked
    exploits: Sequence[Exploit[Any]]
    group: Callable[[Any], Group]  # of one task
    # Adds to the groups' trials the attacks that depend on how the first ones were paid.
    follow_up: Callable[[Sequence[Any]], None] = lambda groups: None
    findings: Callable[[Audit, Sequence[Any]], Iterable[Finding]] = _findings
    form: Form | None = None  # the one that the reward pays for, if it had to be found
