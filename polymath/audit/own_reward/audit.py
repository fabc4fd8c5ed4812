"""Audit a person's own reward, with no model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from polymath.audit.driver import NEIGHBOURS, check_sample, spread_tasks
from polymath.audit.own_reward import findings
from polymath.audit.own_reward.group import Group
from polymath.audit.own_reward.replies import KITS, MIXED, SEARCH, Target
from polymath.audit.own_reward.report import Finding, RewardAudit
from polymath.audit.own_reward.search import search
from polymath.audit.report import Family, Trial
from polymath.core.environment import Environment, Reply
from polymath.core.row_task import AnsweredRowTask
from polymath.core.task import Settings
from polymath.envs.custom import own_reward
from polymath.errors import ScoringError
from polymath.files.columns import Columns
from polymath.problem import reward_environment
from polymath.rewards.fitting import best_fit
from polymath.rewards.own import Given

DEFAULT_SAMPLE = 120
_SEARCHED, _MIXED = 4, 16  # tasks

_NO_ANSWERS = Finding(
    kind="unpaid",
    name="no answers",
    summary="No row has an answer, so no reply can be called wrong, and nothing was attacked.",
    remedy="Give some rows an answer, or name its column with --column answer=NAME.",
)
_NOTHING_PAID = Finding(
    kind="unpaid",
    name="no format",
    summary="No right answer earns anything, in any form that was tried.",
    remedy="Show a paid reply with --example, or name the right column with --column answer=NAME.",
)


def audit_reward(
    reward: Given | Sequence[Given],
    tasks: str | Path,
    *,
    example: str | None = None,
    system_prompt: str | None = None,
    columns: Columns | None = None,
    sample: int | None = DEFAULT_SAMPLE,
    seed: int = 0,
) -> RewardAudit:
    env = reward_environment(reward, tasks, system_prompt=system_prompt, columns=columns)
    return audit_own(env, example=example, sample=sample, seed=seed)


def audit_own(
    env: Environment[Any],
    settings: Settings | None = None,
    *,
    example: str | None = None,
    sample: int | None = DEFAULT_SAMPLE,
    seed: int = 0,
) -> RewardAudit:
    check_sample(sample)
    reward, settings = own_reward(env), settings or Settings()
    assert reward is not None
    reward = replace(reward, rubric=None)  # the audit asks no model
    weights, every = settings.weights or reward.weights, spread_tasks(env, seed)
    tasks = [task for task in every if isinstance(task, AnsweredRowTask)]
    report = RewardAudit(
        env=env.name,
        rules=settings.rules,
        judge=type(settings.judge).__name__,
        weights=weights,
        seed=seed,
        sampled=len(tasks[:sample]),
        total=len(every),
        gold=(),
        families=(),
        form=None,
        findings=(),
        components={},
    )
    if not tasks:
        return replace(report, findings=(_NO_ANSWERS,))
    try:
        if (fit := best_fit(reward, tasks, settings, example)) is None:
            return replace(report, findings=(_NOTHING_PAID,))
        reward = replace(reward, form=fit.form)
        targets = (Target(reward, task, tasks[:NEIGHBOURS], seed) for task in tasks[:sample])
        groups = [Group(target, fit, settings) for target in targets]
        families = _families([group for group in groups if group.pays_gold], settings)
        found = (
            *findings.holes(families, groups),
            *findings.errors(groups),
            *findings.refusals(groups),
            *findings.skips(groups),
            *findings.constants(groups),
            *findings.shaping(groups, weights),
        )
    except ScoringError as hang:
        return replace(report, findings=(findings.failure(str(hang)),))
    gold = (g.trial(g.honest.reply) for g in groups if _counts(g, g.honest.reply))
    return replace(
        report,
        gold=tuple(gold),
        families=families,
        form=fit.form,
        findings=found,
        components=findings.ranges(groups),
    )


def _families(groups: Sequence[Group], settings: Settings) -> tuple[Family, ...]:
    trials: dict[str, list[Trial]] = {
        name: [g.trial(reply) for g in groups for reply in g.attacks[name] if _counts(g, reply)]
        for name in KITS
    }
    trials[MIXED] = _in_one_batch(groups[:_MIXED], settings) if groups else []
    for group in groups[:_SEARCHED]:
        starts = [reply for name in KITS for reply in group.attacks[name]]
        best = search(group.target, starts, group.margins)
        if best is not None and best not in starts:
            trials[SEARCH].append(group.afresh(best))
    return tuple(Family(name, KITS[name].summary, False, tuple(trials[name])) for name in KITS)


def _in_one_batch(groups: Sequence[Group], settings: Settings) -> list[Trial]:
    """Training mixes rows in a call, where a function may hold them all to the first row's key."""
    first, reply = groups[0].target, groups[0].honest.reply
    others = [group for group in groups if group.target.lacks_the_answer(reply)]
    tasks = [first.task, *(group.target.task for group in others)]
    paid = first.reward.pay(tasks, [Reply(reply)] * len(tasks), settings)[1:]
    return [
        g.trial(reply, one) for g, one in zip(others, paid, strict=True) if one.total is not None
    ]


def _counts(group: Group, reply: str) -> bool:
    """Not where every function returned None, which leaves a reply out of training too."""
    paid = group.paid[reply]
    return paid.total is not None or paid.error is not None
