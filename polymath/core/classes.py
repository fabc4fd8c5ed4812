"""The answers that a set of tasks gives again and again, such as Yes and No, or a team's name."""

from collections import Counter
from collections.abc import Sequence

from polymath.core.environment import Environment, T
from polymath.core.task import Task, has_key, key_of
from polymath.grading.key import Kind
from polymath.grading.whole import json_value

_FEWEST_IN_A_CLASS = 4
_SMALLEST_SHARE = 0.02  # unless nearly every answer is a class, as with a long list of intents
_NEARLY_ALL = 0.8
_MOST_NUMBERED_CLASSES = 12  # as in ratings; more numbers than this are results, not labels


def answer_classes(env: Environment[T], tasks: Sequence[T]) -> dict[str, str]:
    """By a task's id, its answer or the tool that it calls, where that is a class."""
    if env.worked_examples:  # its answers are results, however few of them there are
        return {}
    keys = [_tool(task) or env.answer_key(task) for task in tasks]
    folded = [key.casefold().rstrip(".") for key in keys]
    counts = Counter(folded)
    few = len(counts) <= _MOST_NUMBERED_CLASSES
    common = {
        key: count
        for key, count in counts.items()
        if key and count >= _FEWEST_IN_A_CLASS and (few or any(map(str.isalpha, key)))
    }
    if sum(common.values()) < _NEARLY_ALL * len(tasks):
        common = {k: count for k, count in common.items() if count >= _SMALLEST_SHARE * len(tasks)}
    spelling = dict(sorted((f, key) for f, key in zip(folded, keys, strict=True) if f in common))
    return {task.id: spelling[f] for task, f in zip(tasks, folded, strict=True) if f in common}


def _tool(task: Task) -> str:
    if not has_key(task) or key_of(task).kind is not Kind.JSON:
        return ""
    return ", ".join(sorted(set(json_value.tools_in(key_of(task).answer[0]))))
