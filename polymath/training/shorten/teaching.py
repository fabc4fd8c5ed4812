"""Have a larger model answer the rows that have no answer. Each is asked once."""

import shlex
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from polymath.core.display import counted
from polymath.core.episode import Reply
from polymath.core.loop import Policy
from polymath.errors import InputError, PolicyError
from polymath.files.choices import choice_columns
from polymath.files.columns import Columns
from polymath.files.layouts import TaskRows, read_task_rows
from polymath.files.record import Note, Row
from polymath.files.suspicions import unread_columns
from polymath.files.teacher import Request, requests, saved_replies, with_shared_prompt
from polymath.policies.asking import ask_each, request
from polymath.problem import Problem, TaskFile
from polymath.runs.storage import append_line, write_lines

_FIRST_BATCH, _BATCH = 8, 64  # a teacher that cannot be reached shows it within the first
_SECONDS_BETWEEN_LINES = 15


def unasked(problem: Problem) -> tuple[Problem, list[Request]]:
    """The problem with its teacher's prompt settled, and the requests that are still to make."""
    teacher, wanted, first = problem.teacher, dict[str, Request](), None
    assert teacher is not None
    for source in problem.files:
        file, rows = _read(source)
        first = first or file
        _check_columns(file, first, problem.columns or {})
        teacher = with_shared_prompt(teacher, rows)
        wanted |= {one.id: one for one in requests(teacher, rows) if one}
    done = saved_replies(teacher)
    return replace(problem, teacher=teacher), [wanted[key] for key in wanted if key not in done]


def _read(source: TaskFile) -> tuple[TaskRows, list[Row]]:
    """With the rows as the teacher's answers will find them, each with its own prompt and tools."""
    rows: list[Row] = []

    def keep(read: list[Row]) -> list[Row]:
        rows.extend(read)
        return read

    return read_task_rows(source.path, lambda _: None, source.columns, False, keep), rows


def _check_columns(file: TaskRows, first: TaskRows, named: Columns) -> None:
    """Calls cost money, so any doubt about the file is settled before them."""
    unread = [name for name in file.unread if name not in choice_columns(file.unread)]
    for name in unread if "answer" not in {*named, *file.column_of} else ():
        cells = [str(cell) for row in file.rows if (cell := row.values.get(name)) not in (None, "")]
        recur = len(cells) >= 2 * len(set(cells)) > 2
        if recur and (len(cells) < len(file.rows) or name not in first.columns):
            raise InputError(
                f"{file.source}: does the column {name!r:.40} hold answers? If so, give --column "
                f"{shlex.quote(f'answer={name:.80}')}, and if not, --column answer=."
            )
    if "context" not in named:
        for doubt in unread_columns(file.rows, unread, file.column_of.get("context")):
            raise InputError(f"{file.source}: {doubt}")


def ask(policy: Policy, waiting: Sequence[Request], path: Path, tell: Note) -> None:
    """Each reply is saved as it comes. If a whole batch fails, it stops and counts none of them."""
    if path.exists() and not path.read_bytes().endswith(b"\n"):
        path.write_bytes(path.read_bytes() + b"\n")  # after a torn line
    elif not path.exists():
        write_lines(path, [])
    done, told = 0, time.monotonic()
    while batch := waiting[done : done + (_BATCH if done else _FIRST_BATCH)]:
        _ask_batch(policy, batch, path, may_all_fail=done > 0 and len(batch) < _FIRST_BATCH)
        done += len(batch)
        if time.monotonic() - told >= _SECONDS_BETWEEN_LINES:
            tell(f"The teacher has answered {done:,} of {counted(len(waiting), 'row')}.")
            told = time.monotonic()


def _ask_batch(policy: Policy, batch: Sequence[Request], path: Path, may_all_fail: bool) -> None:
    failures: dict[str, PolicyError] = {}

    def keep(place: int, reply: Reply | PolicyError) -> None:
        if isinstance(reply, PolicyError):
            failures[batch[place].id] = reply
        else:
            text = None if reply.cut_off else reply.text
            append_line(path, {"request": batch[place].id, "reply": text})

    ask_each(policy, [request(one.system, one.question) for one in batch], keep)
    if len(failures) == len(batch) and not may_all_fail:
        raise next(iter(failures.values()))
    for key in failures:
        append_line(path, {"request": key, "reply": None})
