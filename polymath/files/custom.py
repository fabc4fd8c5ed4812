"""Tasks for a person's own reward, with every column kept."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from polymath.core.environment import Environment
from polymath.core.prompting import Prompting
from polymath.core.row_task import CELL, COLUMNS, PLACE, AnsweredRowTask, RowTask, read_task
from polymath.core.task import Settings, Split
from polymath.envs import custom, get_environment
from polymath.errors import InputError
from polymath.files.chat_rows import chat_fields, is_chat
from polymath.files.columns import Columns
from polymath.files.layouts import read_task_rows
from polymath.files.record import Note, Row
from polymath.files.splits import Sides, with_tasks
from polymath.files.tasks import LOG_NOTE, tasks_from
from polymath.rewards.fitting import best_fit
from polymath.rewards.forms import ANSWER
from polymath.rewards.own import Given, OwnReward


def reward_environment(
    reward: Given | Sequence[Given],
    tasks: str | Path,
    *,
    system_prompt: str | None = None,
    columns: Columns | None = None,
) -> Environment[RowTask]:
    """`reward` is "FILE.py:FUNCTION" or a function, a pair of either and a weight, or a list."""
    return open_custom(OwnReward.of(reward), tasks, system_prompt=system_prompt, columns=columns)


def open_custom(
    reward: OwnReward | None,
    tasks: str | Path | None,
    *,
    env: str | None = None,
    system_prompt: str | None = None,
    columns: Columns | None = None,
    known: Sides | None = None,
    note: Note = LOG_NOTE,
) -> Environment[RowTask]:
    """With a file's tasks or, where there is none, those of `env`."""
    source = get_environment(env or custom.NAME)
    if source.read_task is None or source.multi_turn:
        raise InputError(f"A reward function scores one reply, and {env} has turns. Leave it out.")
    if tasks is not None:
        file = read_task_rows(tasks, note, columns, needs_answer=False)
        if "answer" not in (columns or {}):
            file = replace(file, rows=[*map(_without_a_vague_answer, file.rows)])
        # A reward may well read the columns that no field came from.
        file = replace(file, rows=[*map(with_columns, file.rows)], unread=[])
        read = tasks_from(custom.ENVIRONMENT, file, note, has_a_reward=reward is not None)
        game = with_tasks(custom.ENVIRONMENT, read, known)
        system_prompt = file.system_prompt if system_prompt is None else system_prompt
    elif source is custom.ENVIRONMENT:
        raise InputError("Your own reward needs tasks. Give a file with --tasks.")
    else:
        game = _borrowing(source)
    if reward:
        game = paid_by(game, replace(reward, system_prompt=system_prompt))
    return Prompting("plain", system_prompt).applied_to(game)


def fitted(
    env: Environment[RowTask], settings: Settings, example: str | None = None
) -> Environment[RowTask]:
    """With a gold player that writes in the form that the environment's own reward pays for."""
    tasks = [task for task in env.all_tasks() if isinstance(task, AnsweredRowTask)]
    reward = custom.own_reward(env)
    if reward and reward.functions and tasks:
        functions_only = replace(reward, rubric=None)
        if fit := best_fit(functions_only, tasks, settings, example):
            return paid_by(env, replace(reward, form=fit.form))
    return env


def paid_by(env: Environment[RowTask], reward: OwnReward) -> Environment[RowTask]:
    """Problems to work out get `math`'s worked examples, in the form that the reward pays for."""
    first, form, examples = next(env.all_tasks()), reward.form, []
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


def _borrowing(env: Environment[Any]) -> Environment[RowTask]:
    def as_row(task: Any) -> Mapping[str, Any]:
        row = dict(env.write_task(task) if env.write_task else {})
        answer = row.get("answer")
        return row | {"answer": answer[0] if isinstance(answer, list) else answer}

    @cache
    def tasks(split: Split) -> list[RowTask]:
        return [replace(read_task(as_row(task)), id=task.id) for task in env.tasks(split)]

    return replace(custom.ENVIRONMENT, tasks=tasks)
