"""A row's own working, written as a reply that its reward calls right."""

import re

from polymath.core.environment import Environment
from polymath.core.episode import Episode
from polymath.core.loop import replayed
from polymath.core.task import Settings, Task

_ARITHMETIC = re.compile(r"[\d\s.+\-*/()]*\d[\s)]*[+\-*/][\d\s.+\-*/()]+")
_ZERO_DECIMALS = re.compile(r"(?<=\d)\.0+(?!\d)")


def worked(env: Environment[Task], gold: Episode[Task], settings: Settings) -> Episode[Task]:
    """The gold episode itself, where the row has no working or no form of it is right."""
    task, answer = gold.task, gold.turns[0].reply
    if not task.working:
        return gold
    forms = [f"{task.working}\n{answer}", task.working]
    if _ARITHMETIC.fullmatch(task.working):
        forms.insert(0, f"{_compact(task.working)}={env.answer_key(task).partition(' / ')[0]}")
    tries = (replayed(env, task, [form], settings) for form in forms)
    return next((one for one in tries if one.score().correct and not one.score().cut_short), gold)


def _compact(expression: str) -> str:
    """`( 76.0 - 25.0 )` is `76-25`, in under half the tokens."""
    text = _ZERO_DECIMALS.sub("", "".join(expression.split()))
    while text.startswith("(") and _closing(text) == len(text) - 1:
        text = text[1:-1]
    return text


def _closing(text: str) -> int:
    """Where the bracket that it opens with is closed."""
    depth = 0
    for at, char in enumerate(text):
        depth += {"(": 1, ")": -1}.get(char, 0)
        if not depth:
            return at
    return -1
