"""Notice that a file's answers come from a small closed set: labels, a set's items, or tools."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from polymath.core.environment import T
from polymath.core.question import Question
from polymath.files.record import Row
from polymath.grading.key import Kind
from polymath.grading.kinds import read_kind, settled
from polymath.grading.text import normalise
from polymath.grading.whole import item_set, json_value

_MOST_LABELS = 200
_FEWEST_USES = 3  # different questions with one label, for it to show that the set is closed
_NEARLY_ALL = 0.9
_NAMES: dict[Kind, Callable[[str], Sequence[str]]] = {
    Kind.SET: item_set.items_in,
    Kind.JSON: json_value.tools_in,
}


def with_labels(read: Sequence[tuple[Row, T]]) -> list[tuple[Row, T]]:
    questions = [(row, task) for row, task in read if isinstance(task, Question)]
    labelled: dict[int, Any] = {}
    for tasks in _label_sets(questions):
        labels = _spellings([task.key.answer[0] for task in tasks])
        for task in tasks:
            key = settled(replace(task.key, free_text=False), Kind.LABEL, labels[:_MOST_LABELS])
            labelled[id(task)] = replace(task, key=key)
    labelled |= _like_the_rest([pair for pair in questions if id(pair[1]) not in labelled])
    for kind, names_in in _NAMES.items():
        tasks = [task for _, task in questions if task.key.kind is kind and not task.key.options]
        # An item shares its rows with others, so fewer of them show as much.
        if _is_closed(tasks, names_in, _FEWEST_USES - (kind is Kind.SET)):
            names = _spellings([name for task in tasks for name in names_in(task.key.answer[0])])
            labelled |= {id(t): replace(t, key=replace(t.key, options=names)) for t in tasks}
    return [(row, labelled.get(id(task), task)) for row, task in read]


def _like_the_rest(read: Sequence[tuple[Row, Question]]) -> dict[int, Question]:
    """Where most answers are code or sentences, a shorter one of several words is one too."""
    whole = [task.key for _, task in read if task.key.kind is Kind.EXACT]
    if len(whole) < _FEWEST_USES or 2 * len(whole) < len(read):
        return {}
    prose = 2 * sum(key.free_text for key in whole) > len(whole)
    return {
        id(task): replace(task, key=replace(task.key, kind=Kind.EXACT, free_text=prose))
        for row, task in read
        if task.key.kind is Kind.TEXT
        and not read_kind(row.values.get("answer_type"))
        and (not prose or len(task.key.answer[0].split()) > 2)
    }


def _label_sets(read: Sequence[tuple[Row, Question]]) -> Iterator[list[Question]]:
    """Each category may be a set of labels, and so may all the rows that are left."""
    groups: defaultdict[str | None, list[Question]] = defaultdict(list)
    for row, task in read:
        if task.key.kind in (Kind.TEXT, Kind.LABEL, Kind.EXACT) and len(task.key.options) < 2:
            named = read_kind(row.values.get("answer_type"))
            if named in (None, Kind.LABEL) and not task.key.tools:
                groups[None if named else task.category].append(task)
    yield groups.pop(None, [])
    rest: list[Question] = []
    for tasks in groups.values():
        if _is_closed(tasks):
            yield tasks
        else:
            rest += tasks
    if _is_closed(rest):
        yield rest


def _is_closed(
    tasks: Sequence[Question],
    names_in: Callable[[str], Sequence[str]] = lambda answer: [answer],
    fewest: int = _FEWEST_USES,
) -> bool:
    """A question that stands in many rows, as in a log of samples, counts once."""
    asked = {
        (normalise(task.question) or task.question, name.casefold())
        for task in tasks
        for name in names_in(task.key.answer[0])
    }
    uses = Counter(name for _, name in asked)
    repeated = sum(count for count in uses.values() if count >= fewest)
    return 1 < len(uses) <= _MOST_LABELS and repeated >= _NEARLY_ALL * len(asked)


def _spellings(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(sorted({name.casefold(): name for name in names}.values()))
