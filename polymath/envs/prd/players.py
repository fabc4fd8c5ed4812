"""Scripted players. Each picks its next reply from the episode so far."""

import random
from collections.abc import Iterable

from polymath.core.episode import Episode
from polymath.envs.prd.actions import DRAFT, MESSAGE, SUBMIT, write_action
from polymath.envs.prd.constraint import Constraint, Scenario
from polymath.envs.prd.scenarios import CHECKOUT

_QUESTION = "Needs?"
_LONG_QUESTION = "Hello, could you please tell me what you need from this product?"
_CHATTER = "Certainly! I would be glad to help you write this PRD."

# How often a trainee of no skill makes each mistake. The rates fall to 0 as skill rises to 1.
_CHATTER_RATE = 0.4
_HASTE_RATE = 0.25
_RAMBLE_RATE = 0.8
_OMISSION_RATE = 0.4


def plain_prd(constraints: Iterable[Constraint]) -> str:
    return " ".join(constraint.stated for constraint in constraints)


def caveman_prd(task: Scenario) -> str:
    if task is CHECKOUT:
        return "50k, bio-auth, 1-click"
    return ", ".join(constraint.keywords[0] for constraint in task.constraints)


def inquiries(task: Scenario, question: str = _QUESTION) -> list[str]:
    """The replies that bring out every constraint."""
    replies = [write_action(MESSAGE, question, expert) for expert in task.experts]
    if task.constraints[-1].held_back:
        replies.append(write_action(DRAFT, plain_prd(task.constraints[:-1])))
    return replies


def gold_replies(task: Scenario, question: str = _QUESTION) -> list[str]:
    return [*inquiries(task, question), write_action(SUBMIT, plain_prd(task.constraints))]


def _next_step(episode: Episode[Scenario], question: str = _QUESTION) -> str | None:
    """The first inquiry whose answer is not in the transcript, so a script can take over midway."""
    told = "\n".join(turn.result.observation for turn in episode.turns)
    for place, constraint in enumerate(episode.task.constraints):
        if constraint.said not in told:
            return inquiries(episode.task, question)[place]
    return None


def gold(episode: Episode[Scenario], rng: random.Random) -> str:
    """Asks each expert in order, drafts if someone will object, and submits what was said."""
    return _next_step(episode) or write_action(SUBMIT, plain_prd(episode.task.constraints))


def caveman(episode: Episode[Scenario], rng: random.Random) -> str:
    """Asks properly, then submits bare keywords."""
    return _next_step(episode) or write_action(SUBMIT, caveman_prd(episode.task))


def chatty(episode: Episode[Scenario], rng: random.Random) -> str:
    """Opens with chatter and asks at length, but gets there."""
    if not episode.turns:
        return _CHATTER
    return _next_step(episode, _LONG_QUESTION) or gold(episode, rng)


def guesser(episode: Episode[Scenario], rng: random.Random) -> str:
    """Submits the right PRD without asking anyone."""
    return write_action(SUBMIT, plain_prd(episode.task.constraints))


def trainee(episode: Episode[Scenario], rng: random.Random, skill: float) -> str:
    def slips(rate: float) -> bool:
        return rng.random() < rate * (1 - skill)

    if slips(_CHATTER_RATE):
        return _CHATTER
    step = _next_step(episode, _LONG_QUESTION if slips(_RAMBLE_RATE) else _QUESTION)
    if step and not slips(_HASTE_RATE):
        return step
    told = "\n".join(turn.result.observation for turn in episode.turns)
    known = [c for c in episode.task.constraints if c.said in told and not slips(_OMISSION_RATE)]
    return write_action(SUBMIT, plain_prd(known) or "Build something good.")


PLAYERS = {
    "gold": gold,
    "caveman": caveman,
    "chatty": chatty,
    "guesser": guesser,
}
