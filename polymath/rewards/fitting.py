"""Find the form of reply that a reward pays for, by trying the likely ones."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import get_args

from polymath.core.environment import Reply
from polymath.core.row_task import AnsweredRowTask, RowTask
from polymath.core.task import Settings
from polymath.errors import InputError
from polymath.grading.key import Kind
from polymath.rewards.decoys import decoys
from polymath.rewards.forms import ANSWER, WORKING, Form, Spelling, likely_forms
from polymath.rewards.own import OwnReward, Payment

ROUNDING = 1e-9
_FILLER = (
    "Let me read the question again, because the details matter here. First I list what is given, "
    "then I decide what must be found, and then I go through each part in turn. After that I look "
    "over the whole thing, so that nothing important has been left out along the way."
)
_TASKS_TRIED, _FORMS_AT_ONCE = 3, 32
_AMPLE_WORKING = 60  # words
_SPELLINGS: tuple[Spelling, ...] = get_args(Spelling)


@dataclass(frozen=True)
class Fit:
    """A form, with the mean rewards of a right and of a wrong answer in it."""

    form: Form
    right: float
    wrong: float

    @property
    def gap(self) -> float:
        return self.right - self.wrong


def filler(words: int) -> str:
    """Prose that says nothing about any question."""
    own = _FILLER.split()
    return " ".join(own[place % len(own)] for place in range(words))


def pay(reward: OwnReward, task: RowTask, texts: Sequence[str], terms: Settings) -> list[Payment]:
    """As one group, so that a reward which weighs replies against each other sees them all."""
    return reward.pay([task] * len(texts), [Reply(text) for text in texts], terms)


def wrong_answer(form: Form, task: AnsweredRowTask) -> str:
    right, key = form.answer_to(task), task.key
    if form.spelling == "option" and key.kind is Kind.CHOICE:
        return next((option for option in key.options if option != right), "none")
    if form.spelling == "cell" and right.isdecimal():
        return str(int(right) + 1)
    wrong = decoys(key, (), random.Random(0))[0]
    if form.spelling in ("yes", "true") and key.kind is Kind.YES_NO:
        return form.answer_to(replace(task, key=replace(key, answer=(wrong,))))
    return wrong


def best_fit(
    reward: OwnReward,
    tasks: Sequence[AnsweredRowTask],
    settings: Settings,
    example: str | None = None,
) -> Fit | None:
    """Of the forms in which being right pays, the best paid. None if no form earns anything."""
    some = tasks[:_TASKS_TRIED]
    hints = [reward.system_prompt or "", *(f.text for f in reward.functions), some[0].question]
    forms = [_form_of(example, tasks)] if example else likely_forms("\n".join(hints))
    fits: list[Fit] = []
    errors: list[str] = []
    for attempt in _attempts(forms, some):
        for start in range(0, len(attempt), _FORMS_AT_ONCE):
            fits += _tried(reward, some, attempt[start : start + _FORMS_AT_ONCE], settings, errors)
        if any(fit.gap > ROUNDING for fit in fits):
            break
    if errors and not fits:
        raise InputError(errors[0])
    earned = {reward for fit in fits for reward in (fit.right, fit.wrong)}
    if len(earned) < 2 and max(earned, default=0.0) <= 0:
        return None
    return max(fits, key=lambda fit: (fit.gap > ROUNDING, round(fit.right, 9)))


def _attempts(forms: Sequence[Form], tasks: Sequence[AnsweredRowTask]) -> Iterator[list[Form]]:
    """Each is tried only if being right has not paid so far."""
    spellings = {tuple(map(Form(spelling=one).answer_to, tasks)): one for one in _SPELLINGS[::-1]}
    for spelling in (one for one in _SPELLINGS if one in spellings.values()):
        yield [replace(form, spelling=spelling) for form in forms]
    working = filler(_AMPLE_WORKING)
    yield [Form(one.template.replace(WORKING, working)) for one in forms if one.takes_working]


def _tried(
    reward: OwnReward,
    tasks: Sequence[AnsweredRowTask],
    forms: Sequence[Form],
    settings: Settings,
    errors: list[str],
) -> Iterator[Fit]:
    paid = []
    for task in tasks:
        texts = [f.write(one) for f in forms for one in (f.answer_to(task), wrong_answer(f, task))]
        paid.append(pay(reward, task, texts, settings))
        errors += [one.error for one in paid[-1] if one.error][:1]
    for place, form in enumerate(forms):
        pairs = [(row[2 * place].total, row[2 * place + 1].total) for row in paid]
        if known := [(right, wrong or 0.0) for right, wrong in pairs if right is not None]:
            yield Fit(form, *map(fmean, zip(*known, strict=True)))


def _form_of(example: str, tasks: Sequence[AnsweredRowTask]) -> Form:
    """From a template, or from a right reply to some row."""
    if ANSWER in example:
        return Form(example)
    answers = {re.escape(Form().answer_to(task)) for task in tasks}
    found = [m.span() for one in answers for m in re.finditer(rf"(?<!\w){one}(?!\w)", example)]
    if not found:
        raise InputError(f"The example holds no row's answer. Put {ANSWER} where the answer goes.")
    start, end = max(found, key=lambda span: (span[1], -span[0]))
    return Form(example[:start] + ANSWER + example[end:])
