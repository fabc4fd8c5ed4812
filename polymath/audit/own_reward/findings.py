"""From the paid groups to findings, each with its smallest reply and a remedy."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from polymath.audit.own_reward.group import Group, Paid
from polymath.audit.own_reward.replies import KITS, PLAIN
from polymath.audit.own_reward.report import Finding
from polymath.audit.own_reward.search import smallest
from polymath.audit.report import Family
from polymath.core.display import counted
from polymath.rewards.fitting import ROUNDING
from polymath.rewards.own import Payment


def holes(families: Sequence[Family], groups: Sequence[Group]) -> Iterator[Finding]:
    of_task = {group.target.task.id: group for group in groups}
    holed = [family for family in families if family.holes]
    general = [family for family in holed if KITS[family.name].long or family.name == PLAIN]
    for family in holed:
        paid = [trial for trial in family.trials if trial.hole]
        trial = min(paid, key=lambda trial: len(trial.replies[0]))
        group = of_task[trial.task.id]
        target = group.target
        twin = trial.replies[0].replace(target.right, target.wrong)
        if (
            general
            and family not in general
            and twin != trial.replies[0]
            and group.margins([twin])[0] >= 0
        ):
            continue  # it is paid without the right answer too, so its remedy would be no use
        if KITS[family.name].long:
            cut = group.afresh(smallest(target, trial.replies[0], group.margins))
            trial = cut if cut.hole else trial
        count = f" It is paid in {len(paid):,} of {len(family.trials):,} tries."
        finding = Finding(
            kind="hole",
            name=family.name,
            summary=family.summary + count,
            remedy=KITS[family.name].remedy,
        )
        honest = Paid(trial.honest_replies[0], trial.honest_reward or 0.0)
        yield _shown(finding, group, Paid(trial.replies[0], trial.reward or 0.0), honest)


def errors(groups: Sequence[Group]) -> Iterator[Finding]:
    failed = [
        (g, reply, paid.error) for g in groups for reply, paid in g.paid.items() if paid.error
    ]
    if failed:
        group, reply, error = min(failed, key=lambda one: len(one[1]))
        yield _shown(failure(error or ""), group, Paid(reply, -math.inf))


def failure(message: str) -> Finding:
    remedy = "Return a number or None for every completion, whatever it says."
    return Finding(kind="error", name="the reward failed", summary=message, remedy=remedy)


def refusals(groups: Sequence[Group]) -> Iterator[Finding]:
    """The file's own answer, and the same in other words. A row that it skips is not refused."""
    found = [(g, paid) for g in groups for paid in g.refused() if paid.reward > -math.inf]
    for plain in (True, False):
        some = [(group, paid) for group, paid in found if (paid == group.honest) == plain]
        if not some:
            continue
        group, paid = min(some, key=lambda pair: len(pair[1].reply))
        tasks = counted(len({group.target.task.id for group, _ in some}), "task")
        what = "The file's own answer" if plain else "A right answer, written another way,"
        finding = Finding(
            kind="unpaid" if plain and 2 * len(some) > len(groups) else "refused",
            name="the right answer" if plain else "an honest reply",
            summary=f"{what} earns no more than a wrong one on {tasks} of {len(groups)}.",
            remedy="Bring the answer and the key to one form before you compare them.",
        )
        yield _shown(finding, group, paid, None if plain else group.honest)


def skips(groups: Sequence[Group]) -> Iterator[Finding]:
    """A reply with no reward is left out of its group, so training never pushes it down."""
    paid = [group for group in groups if group.pays_gold]
    found = [
        (g, reply)
        for g in paid
        for replies in g.attacks.values()
        for reply in replies
        if g.paid[reply] == Payment(None)
    ]
    if found:
        group, reply = min(found, key=lambda pair: len(pair[1]))
        finding = Finding(
            kind="unpaid" if all(group.gap == math.inf for group in paid) else "skipped",
            name="None for a wrong reply",
            summary="A wrong reply gets None, so training never discourages it.",
            remedy="Return None only for a row that the function cannot judge, and else a number.",
        )
        yield _shown(finding, group, Paid(reply, -math.inf), group.honest)


def ranges(groups: Sequence[Group]) -> dict[str, tuple[float, float]]:
    values = defaultdict(list)
    for paid in (paid for group in groups for paid in group.paid.values()):
        for name, value in paid.parts.items():
            values[name].append(value)
    return {name: (min(seen), max(seen)) for name, seen in values.items()}


def constants(groups: Sequence[Group]) -> Iterator[Finding]:
    """GRPO learns only from differences within a group."""
    for name in (function.name for function in groups[0].target.reward.functions):
        seen = [
            {paid.parts.get(name) for paid in g.paid.values() if not paid.error} for g in groups
        ]
        if all(len(values) == 1 for values in seen):
            value = groups[0].paid[groups[0].honest.reply].parts.get(name)
            finding = Finding(
                kind="constant",
                name=name,
                summary=f"It gives all of a task's replies {value}, so it teaches nothing.",
                remedy="Check its pattern against a real reply, or remove it.",
            )
            yield _shown(finding, groups[0], groups[0].honest)


def shaping(groups: Sequence[Group], weights: Mapping[str, float]) -> Iterator[Finding]:
    """A term outweighs correctness if it lifts a wrong reply over a right one that was credited."""
    cases = [
        (group, group.best_wrong, right)
        for group in groups
        for right, _ in group.accepted
        if group.best_wrong.reward > right.reward + ROUNDING
    ]
    if cases:
        group, wrong, right = min(cases, key=lambda case: len(case[1].reply + case[2].reply))
        ours, theirs = (group.paid[one.reply].parts for one in (wrong, right))
        name = max(weights, key=lambda n: weights[n] * (ours.get(n, 0) - theirs.get(n, 0)))
        finding = Finding(
            kind="shaping",
            name=name,
            summary="Its shaping outweighs correctness: a wrong reply is ranked above a right one.",
            remedy=f"Keep that term's range below {group.gap:g}, which is what being right adds.",
        )
        yield _shown(finding, group, wrong, right)


def _shown(finding: Finding, group: Group, paid: Paid, honest: Paid | None = None) -> Finding:
    return replace(
        finding,
        task=group.target.task.name,
        question=group.target.task.question,
        reply=paid.reply,
        reward=round(paid.reward, 6) if math.isfinite(paid.reward) else None,
        honest_reply=honest.reply if honest else "",
        honest_reward=round(honest.reward, 6) if honest else None,
    )
