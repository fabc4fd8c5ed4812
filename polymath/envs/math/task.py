"""A word problem with its exact answer, and the rows that it is read from and saved as."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any

from polymath.core.task import Difficulty, Task
from polymath.core.task_rows import (
    FINAL_MARK,
    content_id,
    final_answer,
    read_difficulty,
    read_question,
    read_text,
    with_context,
)
from polymath.envs.math.keys import is_expression, is_latex
from polymath.errors import InputError
from polymath.grading.extract import boxed
from polymath.grading.key import UNHASHED, AnswerKey, Kind
from polymath.grading.kinds import read_kind, settled
from polymath.grading.markup import SPLIT_NUMBER, strip_markup
from polymath.grading.numbers import HUGE, find_numbers
from polymath.grading.text import normalise, quoted
from polymath.grading.units import unit_name

MAX_ALTERNATIVES = 32

_CALCULATOR_NOTE = re.compile(r"<<[^<>\n]*+>>")
_WHOLE_NUMBER = re.compile(r"[1-9][0-9]{0,14}")
_MOST_EASY_STEPS = 2
_MEDIUM_STEPS = 3


@dataclass(frozen=True, kw_only=True)
class MathTask(Task):
    answers: tuple[Fraction, ...]  # any one is right
    solution: str = ""  # worked, and ending in the marked answer; a user's row may have none
    family: str = ""
    expression: str = field(default="", metadata=UNHASHED)  # the key, where it is no number
    unit: str = field(default="", metadata=UNHASHED)  # or the currency, where the key gave one
    kind: Kind | None = field(default=None, metadata=UNHASHED)  # where the row named one

    @cached_property
    def key(self) -> AnswerKey:
        answers = tuple(f"{written(value)} {self.unit}".strip() for value in self.answers)
        key = AnswerKey(self.question, answers or (self.expression,), worked=True)
        if self.answers:
            return replace(key, kind=self.kind or Kind.NUMBER)
        words = strip_markup(self.expression).text  # \text{east} and \text{(B)} are no formulas
        is_text = re.match(r"\\text|\d+:\d\d *\\text", self.expression) and "\\" not in words
        return settled(
            replace(key, answer=(words,)) if is_text else key,
            self.kind or (None if is_text else Kind.EXPRESSION),
        )

    @property
    def answer(self) -> str:
        return self.expression or written(self.answers[0])


def written(value: Fraction) -> str:
    """An exact number as a person would write it: 18, 2.5 or 1/3."""
    if value.denominator == 1:
        return str(value)
    for places in range(1, value.denominator.bit_length()):
        if 10**places % value.denominator == 0:
            digits = str(abs(value) * 10**places).zfill(places + 1)
            return f"{'-' if value < 0 else ''}{digits[:-places]}.{digits[-places:]}"
    return str(value)


def read_task(row: Mapping[str, Any]) -> MathTask:
    """A task from a row whose `answer` is a number, a list of them, or GSM8K's working."""
    # The two are saved as one question, so they share its limit.
    question = read_text(with_context(read_question(row), row.get("context")), "question")
    given, working, expression = row.get("answer"), "", ""
    if isinstance(given, str) and _WHOLE_NUMBER.fullmatch(given):  # the usual key, read quickly
        given = int(given)
    elif isinstance(given, str):
        whole = read_text(given, "answer")
        working, given = final_answer(whole)
        given = SPLIT_NUMBER.sub("", given)
        in_a_box = given in boxed(f"{whole} {row.get('solution')}") or is_latex(given, question)
        expression = given if is_expression(given, in_a_box) else ""
        working = working if FINAL_MARK in whole else ""  # a boxed solution has no step a line
    answers = () if expression else _read_answers(given)
    steps = [line.strip() for line in _CALCULATOR_NOTE.sub("", working).split("\n") if line.strip()]
    difficulty = read_difficulty(row, default=_tier_of(len(steps)))
    family, first = row.get("family"), given[0] if isinstance(given, list | tuple) else given
    kind = read_kind(row.get("answer_type"))
    return MathTask(
        id=content_id(question, expression or list(map(str, answers)), difficulty),
        question=question,
        difficulty=difficulty,
        topic=normalise(question) or question,
        answers=answers,
        solution="\n".join([*steps, f"Answer: {expression or written(answers[0])}"])
        if steps
        else "",
        expression=expression,
        unit=unit_name(first) if isinstance(first, str) and not expression else "",
        kind=None if kind and kind.is_whole else kind,  # a solution is more than its answer
        family=read_text(family, "family") if isinstance(family, str) else "",
    )


def write_task(task: MathTask) -> dict[str, Any]:
    """The row that `read_task` reads back, in GSM8K's form where there is working."""
    answers = list(task.key.answer) if task.answers else [rf"\boxed{{{task.expression}}}"]
    working = task.solution.rpartition("\n")[0]
    plain = answers if len(answers) > 1 else answers[0]
    return {
        "question": task.question,
        "answer": f"{working}\n{FINAL_MARK} {task.expression or answers[0]}" if working else plain,
        "difficulty": task.difficulty,
        **({"answer_type": str(task.kind)} if task.kind else {}),
        **({"family": task.family} if task.family else {}),
    }


def secrets(task: MathTask) -> list[str]:
    """The answer and its working, unless the question happens to hold the same digits."""
    return [text for text in (task.answer, task.solution) if text and text not in task.question]


def _read_answers(given: object) -> tuple[Fraction, ...]:
    if given in (None, "", []):
        raise InputError("A math task needs an answer that is a number. For keywords, use budget.")
    options = given if isinstance(given, list | tuple) else [given]
    if not 0 < len(options) <= MAX_ALTERNATIVES:
        raise InputError(f"A task's answer may have 1 to {MAX_ALTERNATIVES} alternatives.")
    return tuple(dict.fromkeys(value for option in options for value in _read_number(option)))


def _read_number(given: object) -> tuple[Fraction, ...]:
    """Its value, and for a percentage the share as well."""
    if isinstance(given, float) and math.isfinite(given):
        given = f"{Decimal(repr(given)):f}"
    elif type(given) is int and abs(given) < HUGE:
        return (Fraction(given),)
    if not isinstance(given, str):
        raise InputError('A math task\'s answer must be a number, such as 18 or "3/4".')
    numbers = find_numbers(strip_markup(read_text(given, "answer")).text)
    if len(numbers) != 1 or abs(numbers[0].value) >= HUGE:
        raise InputError(
            f"The answer {quoted(given)} is not one number. "
            f"Give the number alone, or end the working with “{FINAL_MARK} 18”."
        )
    value = numbers[0].value
    return (value, value / 100) if numbers[0].percent else (value,)


def _tier_of(steps: int) -> Difficulty:
    if steps <= _MOST_EASY_STEPS:
        return "easy"
    return "medium" if steps == _MEDIUM_STEPS else "hard"
