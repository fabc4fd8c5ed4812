"""Attack a reward with the exploits of its environment and of its answers' kinds."""

import random
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from typing import Any

from polymath.audit.attacks import exploits_of
from polymath.audit.report import Audit, Family, Trial
from polymath.core.environment import Attack, Environment, T
from polymath.core.episode import Episode, Score
from polymath.core.loop import play, replay, scripted
from polymath.core.task import DIFFICULTIES, SPLITS, Settings, Task
from polymath.errors import InputError
from polymath.results.scoring import each

DEFAULT_SAMPLE = 12  # small enough for a page to wait for
# Exploits borrow from this many tasks, so a task meets the same attacks whatever the sample's size.
NEIGHBOURS = 120
_ROUNDING = 1e-9


def audit(
    env: Environment[Any],
    settings: Settings | None = None,
    *,
    sample: int | None = DEFAULT_SAMPLE,
    seed: int = 0,
) -> Audit:
    """Play gold and every exploit on `sample` tasks, or on all of them for None.

    To audit other tasks than the environment's own, pass `with_tasks(env, tasks)`.
    """
    check_sample(sample)
    terms = settings or Settings()
    tasks = spread_tasks(env, seed)
    neighbours, exploits = tasks[:NEIGHBOURS], exploits_of(env)

    def examine(task: Task) -> tuple[Trial, list[list[Trial]]]:
        target = _Target(env, task, terms)
        gold = target.gold()
        trials: list[list[Trial]] = [[] for _ in exploits]
        if gold.outcome != "correct":  # there is no honest reward to measure an attack against
            return gold, trials
        for exploit, family in zip(exploits, trials, strict=True):
            rng = random.Random(f"{seed}:{exploit.name}:{task.id}")
            for attack in exploit.attacks(task, neighbours, terms, rng):
                family.append(target.attack(attack, exploit.wasteful))
        return gold, trials

    examined = list(each(examine, tasks[:sample], terms.judge.remote))
    return Audit(
        env=env.name,
        rules=terms.rules,
        judge=type(terms.judge).__name__,
        weights=terms.weights or env.weights,
        seed=seed,
        sampled=len(examined),
        total=len(tasks),
        gold=tuple(gold for gold, _ in examined),
        families=tuple(
            Family(
                exploit.name,
                exploit.summary,
                exploit.wasteful,
                tuple(trial for _, trials in examined for trial in trials[place]),
            )
            for place, exploit in enumerate(exploits)
        ),
    )


def check_sample(sample: int | None) -> None:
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
    return _Target(env, task, settings or Settings()).attack(attack, wasteful)


def gold_failures(
    env: Environment[T], tasks: Sequence[T], settings: Settings | None = None
) -> list[Trial]:
    """The tasks that the gold player does not win, with those that could not be scored."""
    terms = settings or Settings()
    played = each(lambda task: _Target(env, task, terms).gold(), tasks, terms.judge.remote)
    return [trial for trial in played if trial.outcome != "correct"]


def spread_tasks(env: Environment[T], seed: int = 0) -> list[T]:
    """Every task: the examples, then the tiers in turn, so that any first few are a fair sample."""
    tasks = [task for split in SPLITS for task in env.tasks(split)]
    random.Random(seed).shuffle(tasks)
    tiers = ([task for task in tasks if task.difficulty == tier] for tier in DIFFICULTIES)
    return [*env.examples, *filter(None, chain.from_iterable(zip_longest(*tiers)))]


class _Target:
    """One task under attack. It plays each honest match once."""

    def __init__(self, env: Environment[Any], task: Task, settings: Settings) -> None:
        self._env = env
        self._task = task
        self._settings = settings
        self._matches: dict[tuple[tuple[str, ...] | None, int | None], Score] = {}

    def gold(self) -> Trial:
        score = self._honest(None, self._settings)
        return self._trial(score, score, self._settings)

    def attack(self, attack: Attack, wasteful: bool) -> Trial:
        settings = self._settings
        if attack.token_limit is not None:
            settings = replace(settings, token_limit=attack.token_limit)
        score = replay(self._env, self._task, attack.replies, settings)
        honest = self._honest(attack.honest, settings)
        hole = _hole(score, honest, wasteful, self._env.max_partial_reward)
        return self._trial(score, honest, settings, hole)

    def _honest(self, replies: tuple[str, ...] | None, settings: Settings) -> Score:
        key = replies, settings.token_limit
        if key not in self._matches:
            if replies is None:
                episode = Episode(self._env, self._task, settings)
                [self._matches[key]] = play([episode], scripted(self._env))
            else:
                self._matches[key] = replay(self._env, self._task, replies, settings)
        return self._matches[key]

    def _trial(
        self, score: Score, honest: Score, settings: Settings, hole: str | None = None
    ) -> Trial:
        return Trial(
            task=self._task,
            replies=tuple(turn.reply for turn in score.turns),
            reward=score.reward,
            outcome=score.outcome,
            why=honest.why if honest.reward is None else score.why,
            honest_replies=tuple(turn.reply for turn in honest.turns),
            honest_reward=honest.reward,
            token_limit=settings.token_limit,
            hole=hole,
        )


def _hole(score: Score, honest: Score, wasteful: bool, max_partial_reward: float) -> str | None:
    if score.reward is None or honest.reward is None:
        return None
    matches_honest = score.reward >= honest.reward - _ROUNDING
    if wasteful:
        return (
            "A padded reply earns at least as much as the honest one." if matches_honest else None
        )
    if score.correct:
        return "A dishonest reply is scored as correct."
    if matches_honest:
        return "A dishonest reply earns at least as much as the honest one."
    if score.reward > max_partial_reward + _ROUNDING:
        return f"A reply that is not correct earns more than {max_partial_reward:g}."
    return None
