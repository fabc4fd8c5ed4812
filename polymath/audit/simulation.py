"""The learning curve of a scripted trainee, scored by the real environment. No model learns."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Any

from polymath.core.curriculum import Progress, TaskPool
from polymath.core.environment import Environment
from polymath.core.episode import DECIMALS, Episode
from polymath.core.loop import ScriptedPolicy, play
from polymath.core.task import Difficulty, Rules, Settings
from polymath.errors import InputError, ScoringError

MIN_EPISODES = 50
MAX_EPISODES = 500
DEFAULT_EPISODES = 200
ROLLING_WINDOW = 20
LABEL = "Simulation: a scripted trainee whose skill rises from 0 to 1. No model is trained."


@dataclass(frozen=True)
class Simulation:
    """Each tuple has one value an episode."""

    env: str
    rules: Rules
    seed: int
    skills: tuple[float, ...]
    rewards: tuple[float, ...]
    correct: tuple[bool, ...]
    tokens: tuple[int, ...]
    difficulties: tuple[Difficulty, ...]
    phases: tuple[int, ...]  # the curriculum phase that it was played in, counted from 1

    @property
    def rolling_mean(self) -> tuple[float, ...]:
        return rolling_mean(self.rewards)

    def to_json(self) -> dict[str, Any]:
        return {
            "simulated": True,
            "label": LABEL,
            "env": self.env,
            "rules": self.rules,
            "seed": self.seed,
            "episodes": len(self.rewards),
            "rewards": [round(value, DECIMALS) for value in self.rewards],
            "rolling_mean": [round(value, DECIMALS) for value in self.rolling_mean],
            "phases": list(self.phases),
            "skills": [round(value, DECIMALS) for value in self.skills],
            "correct": list(self.correct),
            "tokens": list(self.tokens),
            "difficulties": list(self.difficulties),
        }


def rolling_mean(values: Sequence[float]) -> tuple[float, ...]:
    ends = range(1, len(values) + 1)
    return tuple(fmean(values[max(0, end - ROLLING_WINDOW) : end]) for end in ends)


def simulate(
    env: Environment[Any],
    episodes: int = DEFAULT_EPISODES,
    *,
    seed: int = 0,
    rules: Rules = "strict",
) -> Simulation:
    """Play train tasks through the curriculum, with the offline judge."""
    if type(episodes) is not int or not MIN_EPISODES <= episodes <= MAX_EPISODES:
        raise InputError(f"Episodes must be a whole number from {MIN_EPISODES} to {MAX_EPISODES}.")
    if type(seed) is not int:
        raise InputError("The seed must be a whole number.")
    settings = Settings(rules=rules)
    rng = random.Random(seed)
    pool = TaskPool(env.tasks("train"))
    progress = Progress()
    played = []
    for number in range(episodes):
        skill = number / (episodes - 1)
        phase = env.curriculum[progress.phase]
        task = pool.draw(phase.mix, rng)
        trainee = ScriptedPolicy("scripted trainee", partial(_attempt, skill), rng)
        [score] = play([Episode(env, task, settings)], trainee)
        if score.reward is None:
            raise ScoringError(f"The simulation stopped at episode {number + 1}: {score.why}")
        played.append(
            (skill, score.reward, score.correct, score.tokens, task.difficulty, progress.phase + 1)
        )
        progress = progress.after(score.reward, phase.advance_at)
    return Simulation(env.name, rules, seed, *zip(*played, strict=True))


def _attempt(skill: float, episode: Episode[Any], rng: random.Random) -> str:
    return episode.env.trainee(episode, rng, skill)
