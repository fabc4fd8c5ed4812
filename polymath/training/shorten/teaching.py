"""Have a larger model answer the rows that have no answer. Each is asked once."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from polymath.core.display import counted
from polymath.core.episode import Reply
from polymath.core.loop import Policy
from polymath.errors import PolicyError
from polymath.files.columns import Columns
from polymath.files.layouts import read_task_rows
from polymath.files.record import Note, Row
from polymath.files.teacher import Request, requests, saved_replies, with_shared_prompt
from polymath.policies.asking import ask_each, request
from polymath.problem import Problem
from polymath.runs.storage import append_line, write_lines

_FIRST_BATCH, _BATCH = 8, 64  # a teacher that cannot be reached shows it within the first
_SECONDS_BETWEEN_LINES = 15


def unasked(problem: Problem) -> tuple[Problem, list[Request]]:
    """The problem with its teacher's prompt settled, and the requests that are still to make."""
    teacher, wanted = problem.teacher, dict[str, Request]()
    assert teacher is not None
    for path in filter(None, (problem.tasks, problem.test)):
        rows = _rows(path, problem.columns)
        teacher = with_shared_prompt(teacher, rows)
        wanted |= {one.id: one for one in requests(teacher, rows) if one}
    done = saved_replies(teacher)
    return replace(problem, teacher=teacher), [wanted[key] for key in wanted if key not in done]


def _rows(path: str, columns: Columns | None) -> list[Row]:
    """As the teacher's answers will find them, each with its own prompt and tools."""
    rows: list[Row] = []

    def keep(read: list[Row]) -> list[Row]:
        rows.extend(read)
        return read

    read_task_rows(path, lambda _: None, columns, False, keep)
    return rows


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
