"""From the layouts that data sets come in to flat rows with a question and an answer."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from polymath.errors import InputError, Message
from polymath.files import suspicions
from polymath.files.chat_rows import chat_fields, is_chat, is_reply
from polymath.files.chat_tasks import chat_tasks, settle_chats, texts
from polymath.files.choices import choice_columns
from polymath.files.columns import (
    LAYOUT_NAMES,
    WORKING_NAMES,
    Columns,
    Names,
    fields,
    is_guess,
    missing,
    named,
    plain_name,
)
from polymath.files.guess import guessed_columns
from polymath.files.lists import ALTERNATIVES
from polymath.files.nesting import unnested
from polymath.files.paths import leaf_paths, with_named_paths
from polymath.files.prompts import settle_system_prompts, settle_tools
from polymath.files.question_lines import question_lines
from polymath.files.ratings import without_bad
from polymath.files.record import WORKING, ColumnError, Note, Row
from polymath.files.rows import check_columns, listed_columns, parse_file, tell_columns
from polymath.files.text import read_bytes, source_name

_QUESTION_KEYS = ("stem", "text")
_ANSWER_KEYS = ("text", "value", "aliases")
_ROWS_WITH_PATHS = 20  # from which a refusal's paths are listed


@dataclass(frozen=True)
class TaskRows:
    """A task file, before an environment reads it."""

    source: str
    rows: list[Row]
    columns: list[str]  # all that the file has, and the paths inside them
    unread: list[str]  # those that no field came from
    system_prompt: str | None  # if every row has the same one
    column_of: Mapping[str, str] = field(default_factory=dict)  # for each field that was found
    named: Columns = field(default_factory=dict)  # what the person said of it
    shows_system: bool = False  # whether each row's system prompt was put above its question

    @property
    def choice_columns(self) -> list[str] | None:
        """Those with a choice each. Empty if one has them all, and None if there are none."""
        listed = any(row.values.get("choices") for row in self.rows)
        return [] if listed else choice_columns(self.unread) or None

    def tell_unread(self, note: Note) -> None:
        """For the commands that show how a file was read."""
        used = [*choice_columns(self.unread), self.column_of.get("working")]
        if unread := [name for name in self.unread if name not in used]:
            note(f"{self.source}: did not read {', '.join(map(repr, unread)):.300}.")


def read_task_rows(
    path: str | Path,
    note: Note,
    columns: Columns | None = None,
    needs_answer: bool = True,
    answering: Callable[[list[Row]], list[Row]] | None = None,
) -> TaskRows:
    """`answering` may give the rows answers, before their prompts and tools are settled."""
    given, source = columns or {}, source_name(path)
    data = read_bytes(path)
    if answering and (lines := question_lines(data, source, given)):
        table, columns = lines, given
    else:
        table, columns = _table(data, source, given, needs_answer, note)
    names, rows = named(LAYOUT_NAMES, columns), list[Row]()
    renamings: dict[tuple[str, ...], dict[str, str]] = {}
    for row in table:
        if (keys := tuple(row.values)) not in renamings:
            renamings[keys] = fields(keys, names, source)
        try:
            rows += map(row.having, _arranged(row.values, renamings[keys], columns))
        except InputError as error:
            rows.append(replace(row, fault=row.fault or str(error)))
    found = list(dict.fromkeys(key for keys in renamings for key in keys))
    deeper = (path for row in table[:_ROWS_WITH_PATHS] for path in leaf_paths(row.given))
    offered = list(dict.fromkeys([*found, *deeper]))
    check_columns(source, offered, given)
    field_of = {key: name for renaming in renamings.values() for key, name in renaming.items()}
    column_of = {name: key for key, name in field_of.items()}
    if found and "question" not in column_of:
        refusal = f"{source}: no column is named as the question. {listed_columns(offered)}"
        raise ColumnError(refusal, offered)
    tell_columns(source, renamings, note)
    if "rating" in column_of:
        rows = without_bad(rows, column_of["rating"], source, note)
    if unanswerable := sum(row.values.get("is_impossible") is True for row in rows):
        note(f"{source}: left out {unanswerable:,} questions that are marked as having no answer.")
        rows = [row for row in rows if row.values.get("is_impossible") is not True]
    rows = settle_tools((answering or list)(settle_chats(rows, source, note)), source, note)
    rows, prompt = settle_system_prompts(rows, source, note)
    if remark := suspicions.numeric_difficulty(rows):
        note(f"{source}: {remark}")
    unread = [key for key in found if not _is_read(key, field_of, found)]
    if working := column_of.get("working") or ("working" not in given and _working_among(unread)):
        column_of["working"] = working
        rows = [row.having({**row.values, WORKING: row.values.get(working)}) for row in rows]
    differ = prompt is None and any(row.values.get("system") for row in rows if not row.fault)
    return TaskRows(source, rows, offered, unread, prompt, column_of, given, differ)


def read_requests(
    given: str | Path | Iterable[Mapping[str, Any]], note: Note, columns: Columns, usual: Columns
) -> list[Row]:
    """One for each row, to be answered. A chat asks its last question.

    `usual` are the columns to take where the rows have them, unless `columns` says otherwise.
    """
    if isinstance(given, str | Path):
        data, source = read_bytes(given), source_name(given)
    else:
        data, source = (
            "\n".join(json.dumps(row, default=str) for row in given).encode(),
            "rows.jsonl",
        )
    if not data.strip() and not isinstance(given, str | Path):
        return []
    present = present_columns(data, source, {**usual, **columns})
    lacks_context = "context" in usual and "context" not in present
    if lines := question_lines(data, source, {**usual, **columns}):
        table, chosen = lines, columns
    else:
        table, chosen = _table(data, source, {**present, **columns}, False, note)
    found = list(dict.fromkeys(key for row in table for key in row.values))
    check_columns(source, found, columns)
    field_of = fields(found, named(LAYOUT_NAMES, chosen), source)
    if "question" not in field_of.values():
        raise ColumnError(
            f"{source}: no column is named as the question. {listed_columns(found)}", found
        )
    if lacks_context and "context" not in {*field_of.values(), *columns}:
        raise ColumnError(
            f"{source}: the run read the column {usual['context']!r:.40} with each question.",
            found,
            "Name it with --column context=NAME, or go without it with --column context=.",
        )

    def request(row: Row) -> Row:
        own = {key: field for key, field in field_of.items() if key in row.values}
        try:
            return row.having(_arranged(row.values, own, chosen, is_request=True)[-1])
        except InputError as error:
            return replace(row, fault=row.fault or str(error))

    return [*map(request, table)]


def present_columns(data: bytes, source: str, columns: Columns) -> dict[str, str]:
    """Those that this file has, or that name none."""
    try:
        rows = _flat_rows(data, source, columns, []) if columns else []
    except InputError:
        rows = []
    absent = missing(columns, {key for row in rows for key in row.values})
    return {field: name for field, name in columns.items() if name not in absent}


def _working_among(columns: Sequence[str]) -> str:
    by_name = {plain_name(column): column for column in columns}
    return next((by_name[name] for name in WORKING_NAMES.split() if name in by_name), "")


def _table(
    data: bytes, source: str, given: Columns, needs_answer: bool, note: Note
) -> tuple[list[Row], Columns]:
    """The rows under the file's own names, and the columns that were named or guessed."""
    notes: list[str] = []
    rows = _flat_rows(data, source, given, notes)
    guessed = guessed_columns([row.values for row in rows if not row.fault], given, needs_answer)
    if guessed:  # how a table's cell is read depends on its field
        notes.clear()
        rows = _flat_rows(data, source, {**guessed, **given}, notes)
    for told in notes:
        note(told)
    if by_shape := [name for name in ("question", "answer") if guessed.get(name)]:
        unnamed = f"no column is named as the {' or the '.join(by_shape)}, so the values decided."
        note(
            Message(f"{source}: {unnamed}", "column", "If that is wrong, use --column FIELD=NAME.")
        )
    return rows, {**guessed, **given}


def _flat_rows(data: bytes, source: str, columns: Columns, notes: list[str]) -> list[Row]:
    names: Names = named(LAYOUT_NAMES, columns)
    rows: list[Row] = []
    for outer in parse_file(data, source, names, notes.append, columns.get("sheet")):
        for row in unnested(outer, columns):
            if not row.line:  # a nested row has no line of its own
                row = replace(row, line=len(rows) + 1, unit="question")
            values = with_named_paths(_flat(row.values), columns)
            rows.append(row if values is row.values else row.having(values))
    return rows


def _is_read(key: str, field_of: Mapping[str, str], found: Sequence[str]) -> bool:
    """An object is read through its parts, and a part with its object, but for a question's."""
    whole, _, part = key.partition(".")
    with_whole = whole in field_of and (field_of[whole] != "question" or part in _QUESTION_KEYS)
    has_parts = any(name.startswith((f"{key}.", f"{key}[")) for name in found)
    joined = any(key in map(str.strip, name.split("+")) for name in field_of)
    return key in field_of or with_whole or has_parts or joined


def _flat(values: Mapping[str, Any]) -> Mapping[str, Any]:
    """An object's members are columns too, such as `reward_model.ground_truth`."""
    parts = {
        f"{key}.{name}": part
        for key, value in values.items()
        if isinstance(value, dict) and key != "target_scores"
        for name, part in value.items()
    }
    return {**values, **parts} if parts else values


def _arranged(
    values: Mapping[str, Any],
    field_of: Mapping[str, str],
    columns: Columns,
    is_request: bool = False,
) -> list[dict[str, Any]]:
    """The row's tasks, with fields under their own names. Other columns stay, for any reader."""
    column_of = {field: key for key, field in field_of.items()}
    row = {key: value for key, value in values.items() if key not in columns}
    row |= {field: values[key] for key, field in field_of.items()}
    if "labels" in field_of:  # or the answer would be taken for the list of all labels
        del row["labels"]
    if "context" in column_of and "context" not in columns:
        guessed = is_guess(column_of["context"], "context")
        if guessed and not _is_context(row["context"], row.get("question")):
            del row["context"]
    if not isinstance(row.get("system", ""), str):
        row["system"] = None
    question: Any = row.get("question")
    if is_request:
        row["answer"], values = None, {}
    answer: Any = row.get("answer")
    if isinstance(answer, dict) and column_of.get("answer") == "response" and answer.get("error"):
        raise InputError("The logged request failed, so it has no answer.")
    if isinstance(question, dict):
        row["question"] = next((question[key] for key in _QUESTION_KEYS if key in question), None)
    if answer in (None, "") and not is_chat(question):  # a prompt, beside the whole conversation
        answer = next(filter(is_chat, values.values()), answer)
    if is_chat(answer) and not is_chat(question) and sum(map(is_reply, answer)) > 1:
        lead = [{"role": "user", "content": row.get("question")}] if is_reply(answer[0]) else []
        return chat_tasks({**row, "question": [*lead, *answer], "answer": None}, is_prompt=False)
    if not is_chat(question) and is_chat(answer):
        row["answer"] = chat_fields(answer).get("answer")
    elif (alternatives := _alternatives(answer, column_of.get("answer", ""))) is not None:
        row |= {"answer": alternatives, ALTERNATIVES: True}
    if is_chat(question):
        return chat_tasks(row, is_request or plain_name(column_of.get("question", "")) == "prompt")
    return [row]


def _is_context(value: Any, question: Any) -> bool:
    """A column such as `text` may hold the whole example instead, with its answer."""
    whole = isinstance(question, str) and question.strip() in str(value)
    return all(isinstance(part, str) for part in texts(value)) and not whole


def _alternatives(given: Any, column: str) -> list[Any] | None:
    """The texts in an answer as BIG-bench, SQuAD or TriviaQA nest them. Other objects are JSON."""
    if column == "target_scores" and isinstance(given, dict):
        scores = {text: n for text, n in given.items() if isinstance(n, int | float)}
        return [text for text, score in scores.items() if score == max(scores.values())]
    items = given if isinstance(given, list) else [given]

    def wraps(keys: Set[str]) -> bool:
        alone = keys in ({"text"}, {"value"}) and plain_name(column).startswith("answer")
        return alone or keys >= {"text", "answer_start"} or keys >= {"value", "aliases"}

    if not (items and all(isinstance(item, dict) and wraps(item.keys()) for item in items)):
        return None
    return [text for item in items for key in _ANSWER_KEYS for text in texts(item.get(key))]
