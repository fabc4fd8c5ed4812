"""A question with its answer key, read from the bank or from a user's row."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache
from string import ascii_uppercase
from typing import Any

from polymath.core.task import UNHASHED, Split, Task
from polymath.core.task_rows import (
    content_id,
    final_answer,
    read_difficulty,
    read_question,
    read_text,
    with_context,
)
from polymath.errors import InputError
from polymath.grading.key import AnswerKey
from polymath.grading.text import normalise

MAX_ALTERNATIVE_CHARACTERS = 1_000
MAX_ALTERNATIVES = 1_000
MAX_POINTS = 32

_EXAMPLE = "gold_explanation"


@dataclass(frozen=True, kw_only=True)
class BudgetTask(Task):
    key: AnswerKey
    choices: tuple[str, ...] = field(default=(), metadata=UNHASHED)  # the key is one's letter


def read_task(row: Mapping[str, Any]) -> BudgetTask:
    """A task from a user's row. Keys that `write_task` does not write are ignored."""
    key, difficulty = _read_key(row), read_difficulty(row)
    choices = _read_choices(row.get("choices"), key)
    shown = with_context(key.question, row.get("context")) + _listed(choices)
    return BudgetTask(
        id=content_id(shown, key.answer, key.keywords, difficulty),
        question=shown,
        difficulty=difficulty,
        topic=normalise(shown) or shown,
        key=key,
        choices=choices,
    )


def write_task(task: BudgetTask) -> dict[str, Any]:
    """The row that `read_task` turns back into a task which scores every reply the same."""
    key = task.key
    row: dict[str, Any] = {"question": key.question, "difficulty": task.difficulty}
    if context := task.question.removesuffix(key.question + _listed(task.choices)).strip():
        row["context"] = context
    if task.choices:
        row["choices"] = list(task.choices)
    if not key.keywords:
        return row | {"answer": list(key.answer)}
    row["keywords"] = [list(point) for point in key.keywords]
    return row | {_EXAMPLE: key.example} if key.example else row


@cache
def bank_tasks(split: Split) -> tuple[BudgetTask, ...]:
    from polymath.envs.budget.bank import question_rows  # scoring a user's rows needs no bank

    return tuple(
        BudgetTask(
            id=row["id"],
            question=row["question"],
            difficulty=read_difficulty(row),
            topic=row["topic"],
            key=_read_key(row, example=row["gold"]),
        )
        for row in question_rows()
        if row["split"] == split
    )


def describe_key(task: BudgetTask) -> str:
    """The key for a person or an LLM judge to read."""
    points = "; ".join(" / ".join(point) for point in task.key.points)
    return f"Needs every point: {points}" if task.key.keywords else points


def secrets(task: BudgetTask) -> list[str]:
    """The right answer, unless the question offers it, as "Which is larger, 3 or 5?" does."""
    hidden = [*task.key.answer[:1], task.key.example] if task.key.answer else [task.key.example]
    return [text for text in hidden if text and text.lower() not in task.question.lower()]


def _read_choices(given: object, key: AnswerKey) -> tuple[str, ...]:
    """A row's options, where its answer is the letter of one."""
    if not isinstance(given, list | tuple) or not all(isinstance(one, str) for one in given):
        return ()
    if not 1 < len(given) <= len(ascii_uppercase) or len(key.answer) != 1:
        return ()
    lettered = key.answer[0] in list(ascii_uppercase[: len(given)])
    return tuple(read_text(one, "choice") for one in given) if lettered else ()


def _listed(choices: Sequence[str]) -> str:
    lines = (" ".join(choice.split()) for choice in choices)
    return "".join(
        f"\n{letter}. {line}" for letter, line in zip(ascii_uppercase, lines, strict=False)
    )


def _read_key(row: Mapping[str, Any], example: str = "") -> AnswerKey:
    question = read_question(row)
    answer, keywords = row.get("answer"), row.get("keywords")
    # A table with both columns leaves one of them blank in each row.
    if keywords in (None, "", []):
        if answer in (None, "", []):
            raise InputError("A task needs an answer, or keywords that an answer must cover.")
        if isinstance(answer, str):
            answer = final_answer(answer)[1] or answer
        return AnswerKey(question, answer=_alternatives(answer, "answer"), example=example)
    if not isinstance(keywords, list | tuple) or not 0 < len(keywords) <= MAX_POINTS:
        raise InputError(
            f"A task's keywords must be a list of 1 to {MAX_POINTS} points, "
            'such as ["oxygen", ["water", "moist"]].'
        )
    if answer not in (None, "", []):
        raise InputError("A task has an answer or keywords, not both. Remove one of them.")
    points = tuple(_alternatives(point, "keyword") for point in keywords)
    if isinstance(given := row.get(_EXAMPLE), str):
        example = read_text(given, _EXAMPLE)
    return AnswerKey(question, keywords=points, example=example)


def _alternatives(value: object, name: str) -> tuple[str, ...]:
    if isinstance(value, str) and (text := read_text(value, name, MAX_ALTERNATIVE_CHARACTERS)):
        return (text,)
    values = value if isinstance(value, list | tuple) else [value]
    if len(values) > MAX_ALTERNATIVES:
        raise InputError(f"A task's {name} may have {MAX_ALTERNATIVES:,} alternatives. Give fewer.")
    texts = (read_text(_as_text(one, name), name, MAX_ALTERNATIVE_CHARACTERS) for one in values)
    if alternatives := tuple(dict.fromkeys(filter(None, texts))):
        return alternatives
    raise InputError(f"A task's {name} is empty. Give it some text.")


def _as_text(value: object, name: str) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        number = Decimal(value) if isinstance(value, int) else Decimal(repr(value))
        return f"{number:f}".removesuffix(".0")
    raise InputError(f"A task's {name} must be text, a number, or a list of such alternatives.")
