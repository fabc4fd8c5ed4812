"""A question with its answer key, read from a row."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from string import ascii_uppercase
from typing import Any

from polymath.core.task import Task
from polymath.core.task_rows import (
    content_id,
    final_answer,
    read_difficulty,
    read_question,
    read_text,
    with_context,
)
from polymath.core.tools import read_tools
from polymath.errors import InputError
from polymath.grading.key import UNHASHED, AnswerKey, Kind
from polymath.grading.kinds import read_kind, settled
from polymath.grading.text import normalise
from polymath.grading.whole import item_set, json_value, sql

MAX_ALTERNATIVES = 1_000
MAX_POINTS = 32

_EXAMPLE = "gold_explanation"


@dataclass(frozen=True, kw_only=True)
class Question(Task):
    """A task with an answer key. The key gives a single-turn environment its gold and its audit."""

    key: AnswerKey
    choices: tuple[str, ...] = field(default=(), metadata=UNHASHED)  # the key is one's letter

    @staticmethod
    def of(question: str, answer: object = None, **row: Any) -> "Question":
        """From the fields of a task file's row, such as `context`, `choices` or `answer_type`."""
        return read_task({"question": question, "answer": answer, **row})


def read_task(row: Mapping[str, Any]) -> Question:
    """A task from a user's row. Keys that `write_task` does not write are ignored."""
    key, difficulty = read_key(row), read_difficulty(row)
    choices = _read_choices(row.get("choices"), key)
    asked = with_context(key.question, row.get("context"))
    shown = asked + lettered(choices)
    tools, day_first = read_tools(row.get("tools")), row.get("day_first")
    placed = replace(
        key,
        options=choices,
        context=asked.removesuffix(key.question).strip(),
        tools=tools.text,
        day_first=day_first if isinstance(day_first, bool) else None,
    )
    labels = row.get("labels")
    labels = [*map(str, labels if isinstance(labels, list | tuple) else tools.names)]
    return Question(
        id=content_id(shown, key.answer, key.keywords, difficulty),
        question=shown,
        difficulty=difficulty,
        topic=normalise(shown) or shown,
        key=settled(placed, read_kind(row.get("answer_type")), labels[:MAX_ALTERNATIVES]),
        choices=choices,
    )


def write_task(task: Question) -> dict[str, Any]:
    """The row that `read_task` turns back into a task which scores every reply the same."""
    key = task.key
    row: dict[str, Any] = {"question": key.question, "difficulty": task.difficulty}
    if key.context:
        row["context"] = key.context
    if task.choices:
        row["choices"] = list(task.choices)
    if not key.free_text:  # which only inference makes it
        row["answer_type"] = str(key.kind)
    if key.options and key.kind in (Kind.LABEL, Kind.SET, Kind.JSON):
        row["labels"] = list(key.options)
    if key.day_first is not None:
        row["day_first"] = key.day_first
    if key.kind in (Kind.JSON, Kind.SET) and len(key.answer) == 1:
        return row | {"answer": key.answer[0]}
    if not key.keywords:
        return row | {"answer": list(key.answer)}
    row["keywords"] = [list(point) for point in key.keywords]
    return row | {_EXAMPLE: key.example} if key.example else row


def _read_choices(given: object, key: AnswerKey) -> tuple[str, ...]:
    """A row's options, where its answer is the letter of one."""
    if not isinstance(given, list | tuple) or not all(isinstance(one, str) for one in given):
        return ()
    if not 1 < len(given) <= len(ascii_uppercase) or len(key.answer) != 1:
        return ()
    is_a_letter = key.answer[0] in list(ascii_uppercase[: len(given)])
    return tuple(read_text(one, "choice") for one in given) if is_a_letter else ()


def lettered(choices: Sequence[str]) -> str:
    lines = (" ".join(choice.split()) for choice in choices)
    return "".join(
        f"\n{letter}. {line}" for letter, line in zip(ascii_uppercase, lines, strict=False)
    )


def read_key(row: Mapping[str, Any], example: str = "") -> AnswerKey:
    question = read_question(row)
    kind = read_kind(row.get("answer_type"))
    answer, keywords = _written(row.get("answer"), kind), row.get("keywords")
    # A table with both columns leaves one of them blank in each row.
    if keywords in (None, "", []):
        if answer in (None, "", []):
            raise InputError("A task needs an answer, or keywords that an answer must cover.")
        if isinstance(answer, str) and not _is_whole(answer.strip(), kind):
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


def _written(answer: object, kind: Kind | None) -> object:
    """A structured answer as its text. A list of plain values stays, as alternatives."""
    if answer is None or isinstance(answer, str):
        return answer
    items = answer if isinstance(answer, list | tuple) else [answer]
    if kind is Kind.SET:
        return item_set.written([_as_text(item, "answer").strip() for item in items])
    if items and all(isinstance(item, str) and json_value.fits(item) for item in items):
        return answer
    nested = any(isinstance(item, Mapping | list | tuple) for item in items)
    return json_value.compact(answer) if nested or kind is Kind.JSON else answer


def _is_whole(answer: str, kind: Kind | None) -> bool:
    """Then it is no worked solution, whatever marks stand inside it."""
    if kind is not None and kind.is_whole:
        return True
    return answer.startswith("```") or json_value.fits(answer) or sql.fits(answer)


def _alternatives(value: object, name: str) -> tuple[str, ...]:
    if isinstance(value, str) and (text := read_text(value, name)):
        return (text,)
    values = value if isinstance(value, list | tuple) else [value]
    if len(values) > MAX_ALTERNATIVES:
        raise InputError(f"A task's {name} may have {MAX_ALTERNATIVES:,} alternatives. Give fewer.")
    texts = (read_text(_as_text(one, name), name) for one in values)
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
