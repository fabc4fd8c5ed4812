"""Tasks for a person's own reward, with every column kept."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from polymath.core.environment import Environment
from polymath.core.row_task import CELL, COLUMNS, PLACE, AnsweredRowTask, RowTask, read_task
from polymath.core.task import SPLITS, Split
from polymath.envs import custom, get_environment
from polymath.files.chat_rows import chat_fields, is_chat
from polymath.files.layouts import TaskRows
from polymath.files.record import Row
from polymath.rewards.forms import ANSWER
from polymath.rewards.own import OwnReward


def with_every_column(file: TaskRows) -> TaskRows:
    """A reward may well read the columns that no field came from."""
    rows = file.rows if "answer" in file.named else map(_without_a_vague_answer, file.rows)
    return replace(file, rows=[*map(with_columns, rows)], unread=[])


def paid_by(env: Environment[RowTask], reward: OwnReward) -> Environment[RowTask]:
    """Problems to work out get `math`'s worked examples, in the form that the reward pays for."""
    form, examples = reward.form, []
    if form.column is not None or form.spelling in ("items", "list"):
        tasks = {split: [*map(form.keyed, env.tasks(split))] for split in SPLITS}
        env = replace(env, tasks=tasks.__getitem__)
    first = next(env.all_tasks())
    if isinstance(first, AnsweredRowTask) and first.key.worked and form.template != ANSWER:
        for question, reply in get_environment("math").worked_examples:
            working, _, answer = reply.rpartition("\nAnswer: ")
            examples.append((question, form.write(answer, working)))
    return replace(env, reward=reward, weights=reward.weights, worked_examples=examples)


def with_columns(row: Row) -> Row:
    """A saved episode has them already."""
    values = dict(row.values)
    if is_chat(values.get("question")):
        values |= row.read(lambda _: chat_fields(values["question"]))
    if is_chat(values.get("reply")):
        values["reply"] = row.read(lambda _: chat_fields(values["reply"]).get("answer", ""))
    place = f"{row.source}, {row.unit} {row.line}"
    return row.having({COLUMNS: row.given, CELL: values.get("answer"), **values, PLACE: place})


def _without_a_vague_answer(row: Row) -> Row:
    """These are taken for the answer only because a task file must have one."""
    answer = row.values.get("answer")
    vague = any(answer is row.given.get(name) for name in ("category", "chosen"))
    return (
        row.having({**row.values, "answer": None}) if vague and "answer" not in row.given else row
    )


def borrowing(env: Environment[Any]) -> Environment[RowTask]:
    """Its tasks, as rows."""

    def as_row(task: Any) -> Mapping[str, Any]:
        row = dict(env.write_task(task) if env.write_task else {})
        answer = row.get("answer")
        return row | {"answer": answer[0] if isinstance(answer, list) else answer}

    @cache
    def tasks(split: Split) -> list[RowTask]:
        return [replace(read_task(as_row(task)), id=task.id) for task in env.tasks(split)]

    return replace(custom.ENVIRONMENT, tasks=tasks)
