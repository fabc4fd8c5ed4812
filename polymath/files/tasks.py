"""A person's own tasks, read from a file."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from polymath.core.display import counted
from polymath.core.environment import Environment, T
from polymath.envs import environment_names, get_environment
from polymath.errors import InputError
from polymath.files import suspicions
from polymath.files.chat_tasks import CHAT
from polymath.files.choices import with_choices
from polymath.files.dates import with_date_order
from polymath.files.labels import with_labels
from polymath.files.layouts import TaskRows
from polymath.files.lists import with_list_kinds
from polymath.files.record import PROVENANCE, WORKING, Caution, ColumnError, Doubt, Note, Row
from polymath.files.rows import listed_columns
from polymath.grading.text import encodable, quoted

MOST_BAD_ROWS = 0.25  # of a file; with more, it is the reading that is wrong
_NAMED = 5  # rows, in one note
_LOG = logging.getLogger(__name__)
LOG_NOTE: Note = _LOG.warning


def default_environment() -> Environment[Any]:
    """The first registered environment that reads task rows."""
    return next(env for env in map(get_environment, environment_names()) if env.read_task)


def tasks_from(
    env: Environment[T], file: TaskRows, note: Note, has_a_reward: bool = False
) -> list[T]:
    assert env.read_task
    rows, lettered, numbering = file.rows, file.choice_columns, file.named.get("numbering")
    if lettered is not None:
        if env.takes_choices and (chosen := with_choices(rows, lettered, numbering)):
            rows = chosen
        else:
            note(Caution.after(f"{file.source}: ", suspicions.ignored_choices(env, lettered)))
    rows = with_list_kinds(rows, note) if env.takes_choices else rows
    read, faults = [], []
    for row in rows:
        try:
            task = row.read(env.read_task)
        except InputError as error:
            faults.append((row, error))
            continue
        if not task.category and (category := row.values.get("category")) not in (None, ""):
            task = replace(task, category=str(category).strip())
        if chat := row.values.get(CHAT):
            task = replace(task, chat=chat)
        if working := _working(row.values.get(WORKING)):
            task = replace(task, working=working)
        if provenance := row.values.get(PROVENANCE):
            task = replace(task, provenance=tuple(sorted(provenance)))
        read.append((row, task))
    if not read or len(faults) > MOST_BAD_ROWS * len(rows):
        raise _refusal(file, faults)
    if faults:
        places = _some([f"{row.unit} {row.line}" for row, _ in faults])
        skipped = f"skipped {len(faults):,} of {len(rows):,} rows that cannot be read ({places})"
        note(Caution(f"{file.source}: {skipped}. The first: {faults[0][1]}"))
    if remark := suspicions.unknown_kinds(rows):
        note(Caution(f"{file.source}: {remark}"))
    if "context" not in file.named:
        others = [name for name in file.unread if name not in (lettered or ())]
        for remark in suspicions.unread_columns(rows, others, file.column_of.get("context")):
            note(Doubt.after(f"{file.source}: ", remark))
    tasks = list(distinct(with_date_order(with_labels(read), note), note))
    if not has_a_reward and (remark := suspicions.free_text(tasks)):
        note(Caution.after(f"{file.source}: ", remark))
    if conflicts := _conflicts(env, tasks):
        count = counted(len(conflicts), "question")
        note(Caution(f"{file.source}: conflicting answers to {count}: {_some(conflicts)}."))
    return tasks


def _working(cell: object) -> str:
    """A text, or a list of steps."""
    steps = cell if isinstance(cell, list) else [cell]
    return encodable("\n".join(step.strip() for step in steps if isinstance(step, str)))


def check_takes_files(env: Environment[Any]) -> None:
    if env.read_task is None:
        raise InputError(
            f"{env.name} makes its own tasks and takes no task file. "
            f"Leave the file out, or use {default_environment().name}."
        )


def _refusal(file: TaskRows, faults: Sequence[tuple[Row, InputError]]) -> InputError:
    if not faults:
        return InputError(f"{file.source} has no rows. Give a question and an answer in each.")
    row, error = faults[0]
    count = f" {len(faults):,} of {len(file.rows):,} rows cannot be read." if faults[1:] else ""
    if row.fault:
        return InputError(f"{error}{count}")
    return ColumnError(f"{error}{count} {listed_columns(file.columns)}", file.columns)


def distinct(read: Sequence[tuple[Row, T]], note: Note) -> Iterator[T]:
    """Without exact repeats. Tasks that differ and share an id are numbered."""
    first_of_id: dict[str, tuple[T, int]] = {}
    first_line: dict[str, int] = {}
    uses_of_id: dict[str, int] = {}
    repeats: list[str] = []
    for row, task in read:
        if task.id not in first_of_id:
            first_of_id[task.id] = task, row.line
            yield task
            continue
        first, line = first_of_id[task.id]
        first_line.setdefault(repr(first), line)
        content = repr(task)  # a task may hold a list, so it need not be hashable
        if content in first_line:
            repeats.append(f"{row.unit} {row.line} repeats {row.unit} {first_line[content]}")
            continue
        first_line[content] = row.line
        uses = uses_of_id[task.id] = uses_of_id.get(task.id, 1) + 1
        yield replace(task, id=f"{task.id}#{uses}")
    if repeats:
        source = read[0][0].source
        note(f"{source}: left out {len(repeats):,} of {len(read):,} rows ({_some(repeats)}).")


def _conflicts(env: Environment[T], tasks: Sequence[T]) -> list[str]:
    """Each question whose rows give different answers, with two of them."""
    asked: defaultdict[str, list[T]] = defaultdict(list)
    for task in tasks:
        asked[" ".join(task.question.casefold().split())].append(task)
    found = []
    for same in (group for group in asked.values() if len(group) > 1):
        keys = [*{key.casefold(): key for key in map(env.answer_key, same)}.values()]
        if len(keys) > 1:
            question = same[0].question.rpartition("\n\n")[2]
            found.append(f"{quoted(question)} has {quoted(keys[0], 30)} and {quoted(keys[1], 30)}")
    return found


def _some(items: Sequence[str]) -> str:
    return ", ".join([*items[:_NAMED], "…"] if len(items) > _NAMED else items)
