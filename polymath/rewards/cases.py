"""A right and a wrong answer to a task, as a form spells them."""

import random
from dataclasses import replace

from polymath.core.row_task import AnsweredRowTask
from polymath.grading.key import Kind
from polymath.rewards.climbing import Case
from polymath.rewards.decoys import decoys
from polymath.rewards.forms import Form


def case_of(form: Form, task: AnsweredRowTask) -> Case:
    """The wrong answer has whatever tags the right one has."""
    inner, narrow = Form(spelling=form.spelling, column=form.column).narrowed(task)
    wrong = wrong_answer(inner, narrow)
    return Case(task, form.answer_to(task), wrong if narrow is task else inner.write(wrong))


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
