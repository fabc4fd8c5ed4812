"""The budgets that the warm-up declares, taken from the lengths of the model's own replies."""

import heapq
import math
import re
from collections.abc import Sequence
from dataclasses import replace

from polymath.core.environment import Environment
from polymath.core.episode import Episode
from polymath.core.question import Question
from polymath.envs.budget import envelope

_NEIGHBOURS = 16
_COVERED = 0.9  # of the neighbours' replies
_STEP = 5  # tokens between budgets; a model learns a few round numbers sooner
_MOST_COMPARED = 1000
_WORD = re.compile(r"[^\W\d_]+|\d+")


def with_own_budgets(
    env: Environment[Question], played: Sequence[Episode[Question]]
) -> Environment[Question]:
    """A budget covers most replies to similar questions.

    Shown exact budgets, a model declares the commonest one, and half of its replies overrun that.
    """
    known = [(_form(one.task), one.score().tokens) for one in played[:_MOST_COMPARED]]

    def budget(task: Question) -> int:
        form = _form(task)
        nearest = heapq.nlargest(
            _NEIGHBOURS, known, key=lambda pair: len(form & pair[0]) / len(form | pair[0])
        )
        lengths = sorted(tokens for _, tokens in nearest)
        covered = lengths[math.ceil(_COVERED * len(lengths)) - 1]
        return min(envelope.MAX_BUDGET, _STEP * (covered // _STEP + 1))

    def declared(episode: Episode[Question], text: str) -> str:
        answer = envelope.unwrap(text)
        needed = envelope.fitting_budget(answer, episode.settings.counter)
        return envelope.write(max(needed, budget(episode.task)), answer)

    return replace(env, reformat=declared, reply_start=lambda task: f"<budget>{budget(task)}")


def _form(task: Question) -> set[str]:
    """Its words, with all numbers alike. The first word counts twice, as it says what is wanted."""
    words = ["0" if word.isdigit() else word for word in _WORD.findall(task.question.casefold())]
    return {*words, f"first: {words[:1]}", f"tier: {task.difficulty}"}
