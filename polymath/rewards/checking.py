"""Tell a reward that checks a solution from one that compares the reply with a key."""

from dataclasses import replace
from typing import Any

from polymath.core.row_task import AnsweredRowTask, spelled
from polymath.grading.key import Kind
from polymath.grading.text import normalise
from polymath.grading.whole.fence import unfenced
from polymath.rewards.cases import case_of
from polymath.rewards.climbing import Case, Climber, Tried

_ONE_ANSWER = (Kind.NUMBER, Kind.CHOICE, Kind.LABEL, Kind.YES_NO)
_MOST_OF_THE_GAP = 0.75


def checks_a_solution(climber: Climber, usual: Tried, task: AnsweredRowTask) -> bool:
    """Whether it runs a query, or pays a right reply though the row no longer has it."""
    form, inner = usual.form.narrowed(task)
    if inner.key.kind in _ONE_ANSWER:
        return False
    if inner.key.kind is Kind.SQL:
        query = unfenced(inner.key.answer[0]).rstrip("; ")
        case = Case(task, f"SELECT * FROM ({query}) AS t", f"not {query}")
    else:
        _, right, wrong = case_of(usual.form, task)
        columns = _without(dict(task.columns), right, wrong, inner.key.kind is not Kind.SET)
        if columns == dict(task.columns):  # the key is there in a shape that was not found
            return False
        form, case = usual.form, Case(replace(task, columns=columns, cell=wrong), right, wrong)
    least = _MOST_OF_THE_GAP * usual.gap
    found = climber.tried([form], [case])
    return any(one.gap > least and one.right > usual.wrong + least for one in found)


def _without(value: Any, answer: str, other: str, in_order: bool) -> Any:
    """The row's cells, with `other` wherever the answer stood, as a text or as a list."""
    words, wanted = (normalise(spelled(one)).split() for one in (value, answer))
    if (words == wanted if in_order else sorted(words) == sorted(wanted)) and wanted:
        return [other] if isinstance(value, list) else other
    if isinstance(value, dict):
        return {name: _without(part, answer, other, in_order) for name, part in value.items()}
    if isinstance(value, list):
        return [_without(part, answer, other, in_order) for part in value]
    return value.replace(answer, other) if isinstance(value, str) else value
