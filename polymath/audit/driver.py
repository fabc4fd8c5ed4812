"""The audit: play gold and every exploit against a reward, and report what it pays for."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from polymath.audit.attacker import Attacker
from polymath.audit.attacks import exploits_of
from polymath.audit.group import Group
from polymath.audit.own_reward.attacker import function_attacker
from polymath.audit.own_reward.findings import NO_ANSWERS, failure
from polymath.audit.report import Audit, Family, Finding, Trial
from polymath.core.environment import Attack, Environment, T
from polymath.core.row_task import RowTask
from polymath.core.task import DIFFICULTIES, SPLITS, Settings, Task, has_key
from polymath.envs.custom import own_reward
from polymath.errors import InputError, ScoringError
from polymath.files.columns import Columns
from polymath.problem import reward_environment
from polymath.results.scoring import each
from polymath.rewards.own import Given

QUICK_SAMPLE, FULL_SAMPLE = 12, 120  # tasks; the first is few enough for a page to wait for
# Exploits borrow from this many tasks, so a task meets the same attacks whatever the sample's size.
NEIGHBOURS = 120


def audit(
    env: Environment[Any],
    settings: Settings | None = None,
    *,
    sample: int | None = QUICK_SAMPLE,
    seed: int = 0,
    example: str | None = None,
) -> Audit:
    """Play gold and every exploit on `sample` tasks, or on all of them for None.

    `example` is a reply that the reward pays for, where its form cannot be guessed.
    To audit other tasks than the environment's own, pass `with_tasks(env, tasks)`.
    """
    _check_sample(sample)
    settings = settings or Settings()
    tasks = spread_tasks(env, seed)
    report = Audit(
        env=env.name,
        rules=settings.rules,
        judge=type(settings.judge).__name__,
        weights=settings.weights or env.weights,
        seed=seed,
        sampled=0,
        total=len(tasks),
    )
    try:
        attacker = _attacker(env, tasks, settings, seed, example)
        if isinstance(attacker, Finding):
            return replace(report, findings=(attacker,))
        return _attack(replace(report, sampled=len(attacker.tasks[:sample])), attacker, settings)
    except ScoringError as hang:
        return replace(report, findings=(failure(str(hang)),))


def audit_reward(
    reward: Given | Sequence[Given],
    tasks: str | Path,
    *,
    example: str | None = None,
    system_prompt: str | None = None,
    columns: Columns | None = None,
    sample: int | None = FULL_SAMPLE,
    seed: int = 0,
) -> Audit:
    env = reward_environment(reward, tasks, system_prompt=system_prompt, columns=columns)
    return audit(env, sample=sample, seed=seed, example=example)


def _attacker(
    env: Environment[Any], tasks: Sequence[Any], settings: Settings, seed: int, example: str | None
) -> Attacker | Finding:
    if reward := own_reward(env):
        return function_attacker(env, reward, tasks, settings, seed, example)
    tasks = [task for task in tasks if has_key(task) or not isinstance(task, RowTask)]
    return (
        Attacker(tasks, exploits_of(env), partial(Group, env, settings=settings))
        if tasks
        else NO_ANSWERS
    )


def _attack(report: Audit, attacker: Attacker, settings: Settings) -> Audit:
    """The report, filled in."""
    tasks, neighbours = attacker.tasks[: report.sampled], attacker.tasks[:NEIGHBOURS]

    def examine(task: Task) -> Group:
        def rng(name: str) -> random.Random:
            return random.Random(f"{report.seed}:{name}:{task.id}")

        group = attacker.group(task)
        group.play(
            (exploit, exploit.attacks(task, neighbours, settings, rng(exploit.name)))
            for exploit in attacker.exploits
        )
        return group

    # A function is called from one thread, and its audit asks no judge.
    remote = settings.judge.remote and attacker.form is None
    groups = list(each(examine, tasks, remote))
    attacker.follow_up(groups)
    families = (
        Family(
            exploit.name,
            exploit.summary,
            exploit.wasteful,
            exploit.remedy,
            tuple(trial for group in groups for trial in group.trials[exploit.name]),
        )
        for exploit in attacker.exploits
    )
    report = replace(
        report,
        gold=tuple(gold for group in groups if (gold := group.gold).outcome != "skipped"),
        families=tuple(families),
        form=attacker.form,
        components=_ranges(groups),
        most=max(
            (s.reward for g in groups for s in g.scores if s.reward is not None), default=None
        ),
    )
    report = replace(report, findings=tuple(attacker.findings(report, groups)))
    return report if report.has_verdict else replace(report, families=())


def _ranges(groups: Sequence[Group]) -> dict[str, tuple[float, float]]:
    values = defaultdict(list)
    for score in (score for group in groups for score in group.scores):
        for name, value in score.components.items():
            values[name].append(value)
    return {name: (min(seen), max(seen)) for name, seen in values.items()}


def _check_sample(sample: int | None) -> None:
    if sample is not None and (type(sample) is not int or sample < 1):
        raise InputError("The sample must be a whole number of tasks, 1 or more.")


def try_attack(
    env: Environment[T],
    task: T,
    attack: Attack,
    settings: Settings | None = None,
    *,
    wasteful: bool = False,
) -> Trial:
    """Play one attack of a person's own. It is taken to be wrong, unless it is `wasteful`."""
    return Group(env, task, settings or Settings()).attack(attack, wasteful)


def gold_failures(
    env: Environment[T], tasks: Sequence[T], settings: Settings | None = None
) -> list[Trial]:
    """The tasks that the gold player does not win, with those that could not be scored."""
    terms = settings or Settings()
    played = each(lambda task: Group(env, task, terms).gold, tasks, terms.judge.remote)
    return [trial for trial in played if trial.outcome != "correct"]


def spread_tasks(env: Environment[T], seed: int = 0) -> list[T]:
    """Every task: the examples, then the tiers in turn, so that any first few are a fair sample."""
    tasks = [task for split in SPLITS for task in env.tasks(split)]
    random.Random(seed).shuffle(tasks)
    tiers = ([task for task in tasks if task.difficulty == tier] for tier in DIFFICULTIES)
    return [*env.examples, *filter(None, chain.from_iterable(zip_longest(*tiers)))]
