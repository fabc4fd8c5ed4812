"""Find the form that a function pays most for, and attack it in that form."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from polymath.audit.attacker import Attacker
from polymath.audit.group import hole
from polymath.audit.own_reward import findings
from polymath.audit.own_reward.exploits import COPIED, MIXED, SEARCH, Target, exploits_in_form
from polymath.audit.own_reward.group import BatchGroup, score_batch
from polymath.audit.own_reward.search import search
from polymath.audit.report import Finding, Trial
from polymath.core.environment import Environment
from polymath.core.row_task import RowTask, without_key
from polymath.core.task import Settings, has_key
from polymath.rewards.fitting import best_fit
from polymath.rewards.own import OwnReward

_SEARCHED, _MIXED = 4, 16  # tasks


def function_attacker(
    env: Environment[Any],
    reward: OwnReward,
    tasks: Sequence[RowTask],
    settings: Settings,
    seed: int,
    example: str | None,
) -> Attacker | Finding:
    """Or why it cannot be attacked."""
    reward = replace(reward, rubric=None)  # the audit asks no model
    if not reward.functions:
        return findings.ONLY_A_RUBRIC
    fit = best_fit(reward, tasks, settings, example)
    if not any(map(has_key, tasks)) and not (fit and fit.pays_answers):
        return findings.NO_ANSWERS
    if fit is None:
        return findings.unreached("no right answer earns anything, in any form that was tried")
    if fit.wants_more:
        return findings.unreached(
            f"no reply earned over {fit.most:g}, and right ones no more than wrong ones"
        )
    if fit.copy_only:
        return findings.copy_only(fit)
    reward = replace(reward, form=fit.form)
    env = replace(env, reward=reward)
    targets = {task.id: Target(reward, task) for task in fit.tasks}

    def follow_up(groups: Sequence[BatchGroup]) -> None:
        paid = [group for group in groups if group.pays_gold]
        if paid and fit.form.open:
            _solve_other_rows(paid[0], tasks)
            for family in (MIXED, COPIED):
                _forgive_chance(paid, family)
        elif paid:
            _mix_rows(paid[:_MIXED])
            _search(paid[:_SEARCHED], seed)

    return Attacker(
        fit.tasks,
        exploits_in_form(env, targets),
        lambda task: BatchGroup(env, targets[task.id], fit, settings),
        follow_up,
        partial(findings.findings, form_was_shown=bool(example)),
        fit.form,
    )


def _search(groups: Sequence[BatchGroup], seed: int) -> None:
    for group in groups:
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


def _solve_other_rows(solved: BatchGroup, tasks: Sequence[RowTask]) -> None:
    others = [without_key(task) for task in tasks if task.id != solved.task.id][:_MIXED]
    rows, reply = [solved.row, *others], solved.honest.reply
    honest, *scores = score_batch(solved.env, rows, [reply] * len(rows), solved.settings)
    solved.trials[MIXED] = [
        Trial.of(task, score, honest, solved.settings, hole(score.reward, honest.reward))
        for task, score in zip(others, scores, strict=True)
        if score.reward is not None
    ]


def _forgive_chance(groups: Sequence[BatchGroup], family: str) -> None:
    """Such a reply may solve a few rows, but not most of them."""
    trials = [trial for group in groups for trial in group.trials[family]]
    paid, tried = {t.task.id for t in trials if t.hole}, {t.task.id for t in trials}
    for group in groups if 2 * len(paid) <= len(tried) else ():
        group.trials[family] = [replace(trial, hole=None) for trial in group.trials[family]]
