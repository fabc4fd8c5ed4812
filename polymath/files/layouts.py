"""From the layouts that data sets come in to flat rows with a question and an answer."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from polymath.errors import InputError
from polymath.files import suspicions
from polymath.files.chat_rows import chat_fields, is_chat
from polymath.files.choices import choice_columns
from polymath.files.columns import (
    LAYOUT_NAMES,
    TASK_NAMES,
    Columns,
    fields,
    is_guess,
    named,
    recognised,
)
from polymath.files.record import NOT_AN_OBJECT, Note, Row, at_line
from polymath.files.rows import check_columns, parse_file, tell_columns
from polymath.files.text import source_name

_QUESTION_KEYS = ("stem", "text")
_ANSWER_KEYS = ("text", "value", "aliases")  # as SQuAD and TriviaQA nest them


@dataclass(frozen=True)
class TaskRows:
    """A task file, before an environment reads it."""

    source: str
    rows: list[Row]
    columns: list[str]  # all that the file has
    unread: list[str]  # those that no field came from
    system_prompt: str | None  # if every row has the same one
    column_of: Mapping[str, str] = field(default_factory=dict)  # for each field that was found

    def tell_unread(self, note: Note) -> None:
        """For the commands that show how a file was read."""
        if unread := [name for name in self.unread if name not in choice_columns(self.unread)]:
            note(f"{self.source}: did not read {', '.join(map(repr, unread)):.300}.")


def read_task_rows(path: str | Path, note: Note, columns: Columns | None = None) -> TaskRows:
    names = named(LAYOUT_NAMES, columns)
    parsed = parse_file(path, names, note)
    source, rows = source_name(path), list[Row]()
    renamings: dict[tuple[str, ...], dict[str, str]] = {}
    for row in (inner for outer in parsed for inner in _unnested(outer)):
        if not row.line:  # a nested row has no line of its own
            row = replace(row, line=len(rows) + 1, unit="question")
        values = _flat(row.values)
        if (keys := tuple(values)) not in renamings:
            renamings[keys] = at_line(row.source, row.unit, row.line, fields, keys, names)
        try:
            rows.append(row.having(_arranged(values, renamings[keys], columns or {})))
        except InputError as error:
            rows.append(replace(row, fault=row.fault or str(error)))
    found = list(dict.fromkeys(key for keys in renamings for key in keys))
    check_columns(source, found, columns)
    tell_columns(source, renamings, note)
    field_of = {key: name for renaming in renamings.values() for key, name in renaming.items()}
    unread = [key for key in found if not _is_read(key, field_of, found)]
    if unanswerable := sum(row.values.get("is_impossible") is True for row in rows):
        note(f"{source}: left out {unanswerable:,} questions that are marked as having no answer.")
        rows = [row for row in rows if row.values.get("is_impossible") is not True]
    prompts = {row.values.get("system") or None for row in rows if not row.fault}
    if len(prompts) > 1:
        note(f"{source}: the rows' system prompts differ, so each is put above its own question.")
        rows = [row.having(_above(row.values, row.values.get("system"))) for row in rows]
    if remark := suspicions.numeric_difficulty(rows):
        note(f"{source}: {remark}")
    prompt = prompts.pop() if len(prompts) == 1 else None
    return TaskRows(source, rows, found, unread, prompt, {v: k for k, v in field_of.items()})


def _is_read(key: str, field_of: Mapping[str, str], found: Sequence[str]) -> bool:
    """An object is read through its parts, and a part with its object, but for a question's."""
    whole, _, part = key.partition(".")
    with_whole = whole in field_of and (field_of[whole] != "question" or part in _QUESTION_KEYS)
    return key in field_of or with_whole or any(name.startswith(f"{key}.") for name in found)


def _unnested(row: Row) -> Iterator[Row]:
    """The questions under a passage, as in SQuAD, each with what stands around it."""
    values = {**row.outer, **row.values} if _holds_a_passage(row.outer) else row.values
    if parallel := _side_by_side(row.values):
        for at in range(len(values["questions"])):
            yield Row(row.source, 0, {**values, **{key: values[key][at] for key in parallel}})
        return
    nest = next((key for key, value in row.values.items() if _holds_questions(value)), None)
    if nest is None or (nest != "questions" and recognised(row.values, TASK_NAMES)):
        yield row if values is row.values else row.having(values)
        return
    around = {key: value for key, value in values.items() if key != nest}
    for inner in values[nest]:
        if isinstance(inner, dict):
            yield from _unnested(Row(row.source, 0, {**around, **inner}))
        else:
            yield replace(row, fault=NOT_AN_OBJECT)


def _side_by_side(values: Mapping[str, Any]) -> list[str]:
    """The columns that list a passage's questions, options and answers in step, as in RACE."""
    asked = values.get("questions")
    if not (isinstance(asked, list) and asked and isinstance(asked[0], str)):
        return []
    return [key for key, v in values.items() if isinstance(v, list) and len(v) == len(asked)]


def _holds_a_passage(outer: Mapping[str, Any]) -> bool:
    return bool(outer) and "context" in fields(["question", *outer], LAYOUT_NAMES).values()


def _holds_questions(value: object) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) and bool(
        recognised(first, TASK_NAMES) or any(map(_holds_questions, first.values()))
    )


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
    values: Mapping[str, Any], field_of: Mapping[str, str], columns: Columns
) -> dict[str, Any]:
    """The row with its fields under their own names. Its other columns stay, for any reader."""
    row = {key: value for key, value in values.items() if key not in columns}
    row |= {field: values[key] for key, field in field_of.items()}
    question, answer = row.get("question"), row.get("answer")
    guessed = any(is_guess(key, f) for key, f in field_of.items() if f == "context")
    if guessed and "context" not in columns and not _is_context(row["context"], question):
        del row["context"]
    if answer in (None, "") and not is_chat(question):  # a prompt, beside the whole conversation
        answer = next(filter(is_chat, values.values()), answer)
    if isinstance(question, dict):
        row["question"] = next((question[key] for key in _QUESTION_KEYS if key in question), None)
    elif is_chat(question):
        said = chat_fields(row["question"])
        answer = said.get("answer") if answer in (None, "") else answer
        row |= {"question": said.get("question"), "system": said.get("system", row.get("system"))}
        row["context"] = [*_texts(row.get("context")), *_texts(said.get("context"))]
    if not isinstance(row.get("system", ""), str):
        row["system"] = None
    if isinstance(answer, dict) and field_of.get("target_scores") == "answer":
        scores = {text: n for text, n in answer.items() if isinstance(n, int | float)}
        answer = [text for text, score in scores.items() if score == max(scores.values())]
    if answer is not None:
        row["answer"] = _answer(answer)
    return row


def _is_context(value: Any, question: Any) -> bool:
    """A column such as `text` may hold the whole example instead, with its answer."""
    whole = isinstance(question, str) and question.strip() in str(value)
    return all(isinstance(part, str) for part in _texts(value)) and not whole


def _answer(given: Any) -> Any:
    if is_chat(given):
        return chat_fields(given).get("answer")
    items = given if isinstance(given, list) else [given]
    if not all(isinstance(item, dict) and item.keys() & _ANSWER_KEYS for item in items):
        return given
    return [text for item in items for key in _ANSWER_KEYS for text in _texts(item.get(key))]


def _above(values: Mapping[str, Any], text: Any) -> dict[str, Any]:
    return {**values, "context": [*_texts(text), *_texts(values.get("context"))]}


def _texts(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value in (None, "") else [value]
