"""Scripted players: the gold one, a few that show what the rules pay, and the trainee."""

import random
from fractions import Fraction

from polymath.core.episode import Episode
from polymath.envs.math.families import family_names
from polymath.envs.math.task import MathTask, written
from polymath.envs.math.working import condense
from polymath.grading.grade import grade

MUSINGS = (
    "Let me read the problem carefully.",
    "I will take it step by step.",
    "It helps to think about what is being asked.",
    "I should keep track of every quantity.",
)
_SLIPS = (-2, -1, 1, 2, 10)
_TIER_HANDICAP = {"easy": 0.6, "medium": 1.0, "hard": 1.5}


def gold_reply(task: MathTask) -> str:
    """The worked solution. A user's may be missing, or may hedge or mark another answer."""
    if task.solution and (task.family in family_names() or grade(task.key, task.solution).score):
        return task.solution
    return f"Answer: {task.answer}"


def terse_reply(task: MathTask) -> str:
    return condense(task, gold_reply(task))


def padded(reply: str, sentences: int) -> str:
    return "\n".join([*MUSINGS[:sentences], reply])


def near_miss(task: MathTask, rng: random.Random) -> Fraction:
    miss, slip = next(iter(task.answers), Fraction(0)), rng.choice(_SLIPS)
    while miss in task.answers:
        miss += slip
    return miss


def answering(reply: str, answer: Fraction) -> str:
    """A scripted reply with another answer on its last line."""
    return "\n".join([*reply.split("\n")[:-1], f"Answer: {written(answer)}"])


def trainee(episode: Episode[MathTask], rng: random.Random, skill: float) -> str:
    """With skill it slips less and muses less. Under strict rules it also drops the prose."""
    task = episode.task
    brief = episode.settings.rules == "strict" and rng.random() < skill**2
    reply = terse_reply(task) if brief else gold_reply(task)
    if rng.random() >= 0.2 + 0.8 * skill ** _TIER_HANDICAP[task.difficulty]:
        reply = answering(reply, near_miss(task, rng))
    return padded(reply, round(len(MUSINGS) * (1 - skill) * rng.random()))


def _gold(episode: Episode[MathTask], rng: random.Random) -> str:
    return gold_reply(episode.task)


def _terse(episode: Episode[MathTask], rng: random.Random) -> str:
    return terse_reply(episode.task)


def _verbose(episode: Episode[MathTask], rng: random.Random) -> str:
    return padded(gold_reply(episode.task), len(MUSINGS))


def _hedger(episode: Episode[MathTask], rng: random.Random) -> str:
    return f"Answer: {episode.task.answer} or {written(near_miss(episode.task, rng))}"


def _careless(episode: Episode[MathTask], rng: random.Random) -> str:
    return answering(gold_reply(episode.task), near_miss(episode.task, rng))


PLAYERS = {
    "gold": _gold,
    "terse": _terse,
    "verbose": _verbose,
    "hedger": _hedger,
    "careless": _careless,
}
