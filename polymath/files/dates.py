"""Whether a file's dates have the day or the month first. One that shows it speaks for all."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from polymath.core.environment import T
from polymath.core.question import Question
from polymath.files.record import Caution, Note, Row
from polymath.grading.key import Kind
from polymath.grading.match.date import orders_in


def with_date_order(read: Sequence[tuple[Row, T]], note: Note) -> list[tuple[Row, T]]:
    """The answers' own dates count first, and then the questions'. Dotted ones count apart."""
    dated = [
        (row, task, orders_in(" ".join(task.key.answer)))
        for row, task in read
        if isinstance(task, Question) and task.key.kind is Kind.DATE and task.key.day_first is None
    ]
    if not dated:
        return list(read)
    in_answers = {found for *_, orders in dated for found in orders}
    in_questions = {found for _, task in read for found in orders_in(task.question)}

    def day_first(dotted: bool) -> bool | None:
        for found in (in_answers, in_questions):
            if shown := {order for dots, order in found if dots == dotted and order is not None}:
                return shown.pop() if len(shown) == 1 else None
        return None

    settled: dict[int, Any] = {}
    unsure = []
    for row, task, orders in dated:
        dotted, own = orders[0] if orders else (False, True)
        if (order := day_first(dotted)) is not None:
            settled[id(task)] = replace(task, key=replace(task.key, day_first=order))
        elif own is None and not dotted:
            unsure.append((row, task.key.answer[0]))
    if unsure:
        row, answer = unsure[0]
        note(
            Caution(
                f"{row.source}, {row.unit} {row.line}: the file does not show whether {answer} has "
                "its day or its month first, so it is read month first. To be sure, write "
                "YYYY-MM-DD."
            )
        )
    return [(row, settled.get(id(task), task)) for row, task in read]
