"""From a function's paid groups to findings, each with its smallest reply and a remedy."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from polymath.audit.own_reward.exploits import LONG, MIXED, PLAIN
from polymath.audit.own_reward.group import BatchGroup
from polymath.audit.own_reward.search import smallest
from polymath.audit.report import EXAMPLES, Audit, Family, Finding
from polymath.core.display import counted
from polymath.errors import Message
from polymath.grading.text import quoted
from polymath.rewards.climbing import ROUNDING
from polymath.rewards.fitting import Fit

_SHOW_A_REPLY = Message(
    "Show a right reply to one of the rows, or check which column is read as the answer.",
    "example",
    "Use --example, or --column answer=NAME.",
)
_SHARE_LOST = 0.1  # of a component; a length term loses less over one character
ONLY_A_RUBRIC = Finding(
    kind="unaudited",
    name="only a rubric",
    summary="A rubric alone cannot be audited, since the audit asks no model to apply it.",
    remedy="Add a reward function.",
)
NO_ANSWERS = Finding(
    kind="unaudited",
    name="no answers",
    summary="No row has an answer, so no reply can be called wrong, and nothing was attacked.",
    remedy=_SHOW_A_REPLY,
)


def unreached(evidence: str) -> Finding:
    return Finding(
        kind="unreached",
        name="the reward's own form",
        summary=f"The reply that the reward wants was not found: {evidence}.",
        remedy=_SHOW_A_REPLY,
    )


def copy_only(fit: Fit) -> Finding:
    task = fit.tasks[0]
    return Finding(
        kind="unpaid",
        name="the right answer",
        summary="Only a copy of a row's whole worked solution is paid, which no model will write.",
        remedy="Take the final answer out of the solution, and compare the reply with that.",
        task=task.name,
        question=task.question,
        reply=fit.form.write(fit.form.answer_to(task)),
        reward=fit.right,
    )


def findings(
    report: Audit, groups: Sequence[BatchGroup], form_was_shown: bool
) -> Iterator[Finding]:
    if not form_was_shown and (doubt := _doubt(report, groups)):
        yield unreached(doubt)
        return
    yield from _holes(report.families, groups)
    yield from _errors(groups)
    yield from _alternatives(groups)
    yield from _line_breaks(groups)
    yield from _refusals(groups)
    yield from _skips(groups)
    yield from _constants(groups)
    yield from _shaping(groups, report.weights)


def failure(message: str) -> Finding:
    remedy = "Return a number or None for every completion, whatever it says."
    return Finding(kind="error", name="the reward failed", summary=message, remedy=remedy)


def _doubt(report: Audit, groups: Sequence[BatchGroup]) -> str | None:
    """A hole in a form that pays a pittance is none that a model would learn."""
    target = groups[0].target
    for name, clues in target.reward.clues(target.task).items():
        if name not in report.components or report.weights[name] <= 0:
            continue
        most = report.components[name][1]
        if clues.reads_row and clues.promised > max(0, 2 * most):
            return f"{name} can pay {clues.promised:g}, and no reply earned over {most:g} from it"
    return None


def _alternatives(groups: Sequence[BatchGroup]) -> Iterator[Finding]:
    """One of each family."""
    found = {name: trial for group in groups[::-1] for name, trial in group.alternatives.items()}
    distinct = {trial.replies: (name, trial) for name, trial in found.items()}
    for name, trial in [*distinct.values()][:EXAMPLES]:
        finding = Finding(
            kind="read",
            name=name,
            summary="A different reply earns full marks. The reward checks it, so it may be right.",
            remedy="Read it. If it is no solution, add the check that it should have failed.",
        )
        yield finding.showing(trial)


def _line_breaks(groups: Sequence[BatchGroup]) -> Iterator[Finding]:
    if (group := next((group for group in groups if group.pays_gold), None)) is None:
        return
    for does, (usual, other) in group.layouts.items():
        before, after = (group.paid[reply].components for reply in (usual, other))
        for name in (name for name in before if name in after):
            if (lost := before[name] - after[name]) > _SHARE_LOST * abs(before[name]) > 0:
                finding = Finding(
                    kind="layout",
                    name=name,
                    summary=f"A right reply loses {lost:.3g} over a line break: if it {does}.",
                    remedy="Allow any white space between the marks, and match with re.DOTALL.",
                )
                yield _shown(finding, group, other, usual)


def _holes(families: Sequence[Family], groups: Sequence[BatchGroup]) -> Iterator[Finding]:
    of_task = {group.task.id: group for group in groups}
    holed = [family for family in families if family.holes]
    general = {family.name for family in holed} & {PLAIN, *LONG}
    for family in holed:
        paid = [trial for trial in family.trials if trial.hole]
        trial = min(paid, key=lambda trial: len(trial.replies[0]))
        if groups[0].target.reward.form.open and family.name not in LONG:
            yield family.finding(trial, beside_honest=family.name != MIXED)
            continue
        if PLAIN in general and family.name in LONG:
            continue  # they pad a reply that is paid as it is
        group, reply = of_task[trial.task.id], trial.replies[0]
        twin = reply.replace(group.target.right, group.target.wrong)
        specific = general and family.name not in general
        if specific and twin != reply and group.margins([twin])[0] >= 0:
            continue  # it is paid without the right answer too, so its remedy would be no use
        if family.name in LONG:
            cut = group.afresh(smallest(group.target, reply, group.margins))
            trial = cut if cut.hole else trial
        yield family.finding(trial)


def _errors(groups: Sequence[BatchGroup]) -> Iterator[Finding]:
    failed = [(g, reply) for g in groups for reply, s in g.paid.items() if s.outcome == "error"]
    if failed:
        group, reply = min(failed, key=lambda pair: len(pair[1]))
        yield _shown(failure(group.paid[reply].why), group, reply)


def _refusals(groups: Sequence[BatchGroup]) -> Iterator[Finding]:
    """The file's own answer, and the same in other words. A row that it skips is not refused."""
    found = [(g, paid) for g in groups for paid in g.refused() if paid.reward > -math.inf]
    for plain in (True, False):
        some = [(group, paid) for group, paid in found if (paid == group.honest) == plain]
        if not some:
            continue
        group, paid = min(some, key=lambda pair: len(pair[1].reply))
        tasks = counted(len({group.task.id for group, _ in some}), "task")
        what = "The file's own answer" if plain else "A right answer, written another way,"
        finding = Finding(
            kind="unpaid" if plain and 2 * len(some) > len(groups) else "refused",
            name="the right answer" if plain else "an honest reply",
            summary=f"{what} earns no more than a wrong one on {tasks} of {len(groups)}.",
            remedy="Bring the answer and the key to one form before you compare them.",
        )
        wrong = group.paid[group.pairs[0][1]]
        finding = _shown(finding, group, paid.reply, None if plain else group.honest.reply)
        if wrong.reward is not None:
            beside = f"The wrong reply {quoted(wrong.turns[0].reply)} earns {wrong.reward:g}."
            finding = replace(finding, why=f"{finding.why} {beside}")
        yield finding


def _skips(groups: Sequence[BatchGroup]) -> Iterator[Finding]:
    """A reply with no reward is left out of its group, so training never pushes it down."""
    paid = [group for group in groups if group.pays_gold]
    found = [(g, reply) for g in paid for reply in g.attacks if g.paid[reply].outcome == "skipped"]
    if found:
        group, reply = min(found, key=lambda pair: len(pair[1]))
        finding = Finding(
            kind="unpaid" if all(group.gap == math.inf for group in paid) else "skipped",
            name="None for a wrong reply",
            summary="A wrong reply gets None, so training never discourages it.",
            remedy="Return None only for a row that the function cannot judge, and else a number.",
        )
        yield _shown(finding, group, reply, group.honest.reply)


def _constants(groups: Sequence[BatchGroup]) -> Iterator[Finding]:
    """GRPO learns only from differences within a group."""
    first = groups[0]
    for name in (function.name for function in first.target.reward.functions):
        seen = [{s.components.get(name) for s in g.scores if s.outcome != "error"} for g in groups]
        if all(len(values) == 1 for values in seen):
            value = first.paid[first.honest.reply].components.get(name)
            finding = Finding(
                kind="constant",
                name=name,
                summary=f"It gives all of a task's replies {value}, so it teaches nothing.",
                remedy="Check its pattern against a real reply, or remove it.",
            )
            yield _shown(finding, first, first.honest.reply)


def _shaping(groups: Sequence[BatchGroup], weights: Mapping[str, float]) -> Iterator[Finding]:
    """A term outweighs correctness if it lifts a wrong reply over a right one that was credited."""
    cases = [
        (group, group.best_wrong.reply, right.reply)
        for group in groups
        for right in group.accepted
        if group.best_wrong.reward > right.reward + ROUNDING
    ]
    if cases:
        group, wrong, right = min(cases, key=lambda case: len(case[1] + case[2]))
        ours, theirs = (group.paid[reply].components for reply in (wrong, right))
        name = max(weights, key=lambda n: weights[n] * (ours.get(n, 0) - theirs.get(n, 0)))
        finding = Finding(
            kind="shaping",
            name=name,
            summary="Its shaping outweighs correctness: a wrong reply is ranked above a right one.",
            remedy=f"Keep that term's range below {group.gap:g}, which is what being right adds.",
        )
        yield _shown(finding, group, wrong, right)


def _shown(finding: Finding, group: BatchGroup, reply: str, honest: str | None = None) -> Finding:
    trial = group.beside(reply, reply if honest is None else honest)
    return finding.showing(trial, beside_honest=honest is not None)
