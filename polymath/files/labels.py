"""Notice that a file's answers come from a small closed set, which makes it a labelling task."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from polymath.core.environment import T
from polymath.core.question import Question
from polymath.files.record import Row
from polymath.grading.key import Kind
from polymath.grading.kinds import read_kind, settled

_MOST_LABELS = 200
_FEWEST_USES = 3  # of a label, for it to show that the set is closed
_NEARLY_ALL = 0.9


def with_labels(read: Sequence[tuple[Row, T]]) -> list[tuple[Row, T]]:
    """Each category may be a set of labels, and so may all the rows that are left."""
    groups: defaultdict[str | None, list[Question]] = defaultdict(list)
    for row, task in read:
        if isinstance(task, Question) and task.key.kind in (Kind.TEXT, Kind.LABEL):
            named = read_kind(row.values.get("answer_type"))
            if named is not Kind.TEXT and len(task.key.options) < 2:
                groups[None if named else task.category].append(task)
    named_so = groups.pop(None, [])
    closed = [tasks for tasks in groups.values() if _is_closed(tasks)]
    rest = [task for tasks in groups.values() if not _is_closed(tasks) for task in tasks]
    labelled: dict[int, Any] = {}
    for tasks in (*closed, named_so, rest if _is_closed(rest) else []):
        labels = sorted({t.key.answer[0].casefold(): t.key.answer[0] for t in tasks}.values())
        for one in tasks:
            labelled[id(one)] = replace(
                one, key=settled(one.key, Kind.LABEL, labels[:_MOST_LABELS])
            )
    return [(row, labelled.get(id(task), task)) for row, task in read]


def _is_closed(tasks: Sequence[Question]) -> bool:
    uses = Counter(task.key.answer[0].casefold() for task in tasks)
    repeated = sum(count for count in uses.values() if count >= _FEWEST_USES)
    return 1 < len(uses) <= _MOST_LABELS and repeated >= _NEARLY_ALL * len(tasks)
