"""Find the form that a function pays for, and attack it in that form."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from polymath.audit.attacker import Attacker
from polymath.audit.own_reward.exploits import MIXED, SEARCH, Target, exploits_in_form
from polymath.audit.own_reward.findings import findings
from polymath.audit.own_reward.group import BatchGroup, score_batch
from polymath.audit.own_reward.search import search
from polymath.core.environment import Environment
from polymath.core.row_task import AnsweredRowTask
from polymath.core.task import Settings
from polymath.rewards.fitting import best_fit
from polymath.rewards.own import OwnReward

_SEARCHED, _MIXED = 4, 16  # tasks


def function_attacker(
    env: Environment[Any],
    reward: OwnReward,
    tasks: Sequence[AnsweredRowTask],
    settings: Settings,
    seed: int,
    example: str | None,
) -> Attacker | None:
    """None if it pays in no form."""
    reward = replace(reward, rubric=None)  # the audit asks no model
    if (fit := best_fit(reward, tasks, settings, example)) is None:
        return None
    reward = replace(reward, form=fit.form)
    env = replace(env, reward=reward)
    targets = {task.id: Target(reward, task) for task in tasks}
    return Attacker(
        exploits_in_form(env, fit.form, targets),
        lambda task: BatchGroup(env, targets[task.id], fit, settings),
        lambda groups: _follow_up([group for group in groups if group.pays_gold], seed),
        findings,
        fit.form,
    )


def _follow_up(groups: Sequence[BatchGroup], seed: int) -> None:
    if groups:
        _mix_rows(groups[:_MIXED])
    for group in groups[:_SEARCHED]:
        best = search(group.target, group.attacks, group.margins, seed)
        if best is not None and best not in group.attacks:
            group.trials[SEARCH].append(group.afresh(best))


def _mix_rows(groups: Sequence[BatchGroup]) -> None:
    """Training mixes rows in a call, where a function may hold them all to the first row's key."""
    first, reply = groups[0], groups[0].honest.reply
    others = [group for group in groups if group.target.lacks_the_answer(reply)]
    rows = [group.row for group in (first, *others)]
    _, *scores = score_batch(first.env, rows, [reply] * len(rows), first.settings)
    for group, score in zip(others, scores, strict=True):
        if score.reward is not None:
            group.trials[MIXED].append(group.trial(score))
