"""A scripted player that knows the protocol and not how to win. `--warmup protocol` imitates it.

It is polite at length, heeds no token limit, and now and then forgets an expert.
"""

import json
import random

from polymath.core.episode import Episode
from polymath.envs.prd.actions import DRAFT, MESSAGE, SUBMIT, write_action
from polymath.envs.prd.constraint import Constraint, Scenario
from polymath.envs.prd.pool import sentence_case

_COMPACT_RATE = 0.25  # of episodes with short keys and no spaces
_FORGETS_RATE = 0.1  # the last expert, or the draft
_GREETINGS = {"Hello, ": 3, "Hi there, ": 1, "Good morning, ": 1, "": 2}
_QUESTIONS = {
    "could you please tell me what you need?": 4,
    "what are your requirements for this product?": 2,
    "is there anything that I should know?": 1,
    "what do you need?": 1,
    "your needs?": 1,
    "needs?": 1,
}
_THANKS = {" Thank you.": 2, " Many thanks!": 1, "": 2}
_LEADS = {"It is essential that we ": 3, "The product must ": 1, "We must ": 2, "": 4}
_NOTE_RATE = 0.15  # of requirements that are jotted down, without saying what is meant
_NOTES = {"ceiling": "under {v}", "floor": "over {v}", "ban": "no {s}"}


def novice(episode: Episode[Scenario], rng: random.Random) -> str:
    task, turns = episode.task, episode.turns
    compact = '": "' not in turns[0].reply if turns else rng.random() < _COMPACT_RATE
    write = write_action if compact else _write_long
    told = "\n".join(turn.result.observation for turn in turns)
    known = [c for c in task.constraints if c.said in told]
    missing = [c for c in task.constraints if c not in known]
    drafted = any(turn.result.action == DRAFT for turn in turns)
    if drafted or not missing or (len(missing) == 1 and rng.random() < _FORGETS_RATE):
        return write(SUBMIT, _prd(known, rng))
    if missing[0].held_back:
        return write(DRAFT, _prd(known, rng))
    question = "".join(_pick(part, rng) for part in (_GREETINGS, _QUESTIONS, _THANKS))
    return write(MESSAGE, sentence_case(question), missing[0].expert)


def _write_long(name: str, content: str, target: str = "") -> str:
    fields = {"action": name, **({"target": target} if target else {}), "content": content}
    return json.dumps(fields, ensure_ascii=False)


def _prd(constraints: list[Constraint], rng: random.Random) -> str:
    """At least one requirement is a whole sentence, so no PRD is keywords alone."""
    whole = rng.choice(constraints)
    parts = (
        _note(c) if c is not whole and rng.random() < _NOTE_RATE else _sentence(c, rng)
        for c in constraints
    )
    return " ".join(map(sentence_case, parts))


def _sentence(constraint: Constraint, rng: random.Random) -> str:
    return _pick(_LEADS, rng) + constraint.stated[0].lower() + constraint.stated[1:]


def _note(constraint: Constraint) -> str:
    return _NOTES.get(constraint.kind, "{s}").format(s=constraint.subject, v=constraint.value) + "."


def _pick(weights: dict[str, int], rng: random.Random) -> str:
    return rng.choices(list(weights), list(weights.values()))[0]
