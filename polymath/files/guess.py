"""Settle by their values the columns that names leave open, where there is only one reading."""

import re
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import Any

from polymath.core.tools import read_tools
from polymath.files import ratings
from polymath.files.chat_rows import is_chat, is_reply
from polymath.files.choices import choice_columns
from polymath.files.columns import (
    LAYOUT_NAMES,
    Columns,
    candidates,
    is_guess,
    named,
    plain_name,
)
from polymath.files.paths import at_path, find_path
from polymath.grading.whole import json_value, sql

_SAMPLED = 400  # rows
_BOOKKEEPING = re.compile(
    r"(?i:(?:^|[\W_])(?:id|idx|index|uuid|no|nr|timestamp|created|updated)(?:[\W_]+at)?\W*$)"
    r"|[a-z]I[dD]$|#|^Unnamed"
)
_REJECTED = re.compile(r"rejected|(?:non_?|dis)preferred")
_LONGER = 1.5  # times the words of the other column
_PROSE = 3  # words


def guessed_columns(
    rows: Sequence[Mapping[str, Any]], columns: Columns, needs_answer: bool
) -> dict[str, str]:
    """For each field that this settles, its column, or no name where it has none."""
    sample = rows[:: len(rows) // _SAMPLED + 1]
    table = _Table(sample, columns)
    in_an_object = any(isinstance(v, dict) for v in table.values(table.column("question")))
    if (in_an_object or not table.has("question")) and (path := table.path_to(is_chat)):
        table.take("question", path)
    question = next(iter(table.found.get("question", ())), "")
    chats = [value for value in table.values(question) if is_chat(value)]
    if chats:
        _around_chats(table, question, complete=is_reply(chats[0][-1]))
    if not any(read_tools(value).names for value in table.values(table.column("tools"))):
        table.drop("tools")
    if rating := ratings.rating_column(sample, table.found, bool(chats) and is_reply(chats[0][-1])):
        table.take("rating", rating)
    _beside_keywords(table, question)
    answered = table.has("answer") or table.has("keywords") or any(map(_holds_a_reply, chats))
    answered |= any(is_chat(value) and not chats for row in sample for value in row.values())
    _from_the_rest(table, wants_answer=needs_answer and not answered)
    return table.guessed


class _Table:
    def __init__(self, sample: Sequence[Mapping[str, Any]], columns: Columns) -> None:
        self.sample, self.given = sample, columns
        self.keys = [*dict.fromkeys(key for row in sample for key in row)]
        self.guessed: dict[str, str] = {}

    @property
    def found(self) -> dict[str, list[str]]:
        keys = dict.fromkeys([*self.keys, *filter(None, self.guessed.values())])
        return candidates(keys, named(LAYOUT_NAMES, {**self.guessed, **self.given}))

    def has(self, field: str) -> bool:
        return field in self.found or field in self.given

    def column(self, field: str) -> str:
        return next(iter(self.found.get(field, ())), "")

    def take(self, field: str, column: str) -> None:
        if field not in self.given and column not in filter(None, self.given.values()):
            self.guessed[field] = column

    def drop(self, field: str) -> None:
        if field in self.found:
            self.take(field, "")

    def values(self, column: str) -> list[Any]:
        found = []
        for row in self.sample:
            try:
                found.append(row[column] if column in row else at_path(row, column))
            except LookupError:
                continue
        return [value for value in found if value not in (None, "")]

    def path_to(self, wanted: Callable[[Any], bool], outside: str = "") -> str | None:
        """In the first row that has one. A rejected reply is never what a file teaches."""
        for row in self.sample:
            kept = {
                k: v
                for k, v in row.items()
                if not _REJECTED.match(k) and k.partition(".")[0] != outside
            }
            if path := find_path(kept, wanted):
                return path
        return None


def _holds_a_reply(chat: list[Any]) -> bool:
    return any(map(is_reply, chat))


def _around_chats(table: _Table, question: str, complete: bool) -> None:
    """A logged request has its tools beside its messages, and the response somewhere else."""
    request = question.rpartition(".")[0]
    beside = {"tools": "tools", "functions": "tools", "system": "system", "instructions": "system"}
    for key, field in beside.items():
        if request and not table.has(field) and table.values(f"{request}.{key}"):
            table.take(field, f"{request}.{key}")
    if complete and plain_name(table.column("answer")) == "category":
        table.drop("answer")
    response = table.path_to(is_reply, outside=re.split(r"[.\[]", question)[0])
    if response and not (complete or table.has("answer")):
        table.take("answer", response)


def _beside_keywords(table: _Table, question: str) -> None:
    """Beside a label, or a text that asks nothing, keywords only describe their row."""
    if not table.has("keywords"):
        return
    others = [key for key in table.keys if key != table.column("keywords")]
    answer = next(iter(candidates(others, LAYOUT_NAMES).get("answer", ())), "")
    asks_nothing = not question or is_guess(question, "question")
    labelled = plain_name(answer) == "label" or (asks_nothing and (answer or _spare(table)))
    if table.given.get("answer") or (labelled and not table.has("answer")):
        table.drop("keywords")


def _spare(table: _Table) -> list[str]:
    """The columns that no field has, but for ids and those that are mostly empty or never vary."""
    taken = {re.split(r"[.\[]", key)[0] for keys in table.found.values() for key in keys}
    taken |= {key for keys in table.found.values() for key in keys}
    rest = [key for key in table.keys if key not in taken]
    spare = []
    for key in rest:
        values = [*map(str, table.values(key))]
        counts = values in ([*map(str, range(n, len(values) + n))] for n in (0, 1))
        is_a_part = key.partition(".")[0] in table.keys and "." in key
        varies = len(set(values)) > 1 or len(table.sample) == 1
        filled = 2 * len(values) > len(table.sample)
        if (
            filled
            and varies
            and not (is_a_part or _BOOKKEEPING.search(key) or _REJECTED.match(key))
        ):
            spare += [] if counts and len(values) > _PROSE and key == table.keys[0] else [key]
    return [key for key in spare if key not in choice_columns(rest)]


def _from_the_rest(table: _Table, wants_answer: bool) -> None:
    spare = _spare(table)
    if table.has("question"):
        if wants_answer and len(spare) == 1:
            table.take("answer", spare[0])
        return
    context = table.column("context")
    if wants_answer:
        pair = [key for key in table.keys if key in spare or key == context]
        if len(pair) == 2 and (question := _question_of(table, *pair)):
            table.take("question", question)
            table.take("answer", pair[pair[0] == question])
        return
    prose = [key for key in spare if _words(table.values(key)) >= _PROSE]
    if len(texts := prose or spare) == 1 or (not spare and context):
        table.take("question", texts[0] if texts else context)
    elif len(prose) == 2 and not context:  # both are shown, so their order hardly matters
        table.take("context", prose[0])
        table.take("question", prose[1])


def _question_of(table: _Table, first: str, second: str) -> str | None:
    """Of two columns: the one that asks, has no structure or repeats less, or a longer first."""
    ours, theirs = table.values(first), table.values(second)
    for sign in (_asks, _is_plain_text, _is_varied):
        if sign(ours) != sign(theirs):
            return first if sign(ours) else second
    in_order = first == "column 1"
    return first if in_order or _words(ours) >= _LONGER * _words(theirs) else None


def _asks(values: Sequence[Any]) -> bool:
    return 2 * sum(str(value).rstrip().endswith(("?", "？")) for value in values) > len(values)


def _is_plain_text(values: Sequence[Any]) -> bool:
    plain = [
        isinstance(value, str)
        and any(map(str.isalpha, value))
        and not (json_value.fits(value) or sql.fits(value))
        for value in values
    ]
    return 2 * sum(plain) > len(plain)


def _is_varied(values: Sequence[Any]) -> bool:
    return 3 * len(set(map(str, values))) > 2 * len(values)


def _words(values: Sequence[Any]) -> float:
    return fmean([len(value.split()) if isinstance(value, str) else 0 for value in values] or [0])
