"""A file's rows together with a published test set, and with an earlier run's rows."""

from collections.abc import Sequence
from dataclasses import replace

from polymath.core.display import counted
from polymath.core.task import Provenance
from polymath.errors import InputError
from polymath.files.choices import with_choices
from polymath.files.layouts import TaskRows
from polymath.files.record import PROVENANCE, Note, Row
from polymath.files.splits import mark_of_text


def joined(
    file: TaskRows, test: TaskRows | None, earlier: Sequence[TaskRows], note: Note
) -> TaskRows:
    """As one file, so that they share their labels. A question stands in only one of them."""
    if not (test or earlier):
        return file
    file, earlier = _with_own_choices(file), [*map(_with_own_choices, earlier)]
    if test and _has_context(file) and not _has_context(test):
        raise InputError(
            f"{test.source} has no context, and the questions of {file.source} have one. "
            f"Name its column {file.column_of.get('context', 'context')!r:.40}."
        )
    test = test and _with_own_choices(test)
    tested = {_asked(row) for row in test.rows} if test else set()
    rows = [row for row in file.rows if _asked(row) not in tested]
    if test and (repeats := len(file.rows) - len(rows)):
        note(f"{file.source}: left out {counted(repeats, 'row')} that {test.source} asks too.")
    before = {_asked(row) for other in earlier for row in other.rows}
    rows = [marked(row, "earlier") if _asked(row) in before else row for row in rows]
    for other in earlier:  # newest first, since a later answer may be a correction
        taken = tested | {_asked(row) for row in rows}
        rows += [marked(row, "earlier") for row in other.rows if _asked(row) not in taken]
    if earlier:
        mixed = sum("earlier" in row.values.get(PROVENANCE, ()) for row in rows)
        note(f"{counted(mixed, 'row')} of the earlier run are mixed in, so that it keeps them.")
    rows += [marked(row, "test") for row in (test.rows if test else ())]
    prompts = (one.system_prompt for one in (file, *earlier))
    shown = any(one.shows_system for one in (file, *earlier))
    return replace(
        file, rows=rows, system_prompt=next(filter(None, prompts), None), shows_system=shown
    )


def _with_own_choices(file: TaskRows) -> TaskRows:
    """Each file has its own columns for them, and its own way to number them."""
    if (lettered := file.choice_columns) is None:
        return file
    rows = with_choices(file.rows, lettered, file.named.get("numbering"))
    unread = [name for name in file.unread if name not in lettered]
    return replace(file, rows=rows, unread=unread) if rows else file


def _has_context(file: TaskRows) -> bool:
    return "context" in file.column_of and any(row.values.get("context") for row in file.rows)


def marked(row: Row, provenance: Provenance) -> Row:
    return row.having({**row.values, PROVENANCE: {*row.values.get(PROVENANCE, ()), provenance}})


def _asked(row: Row) -> str:
    """A row that cannot be read is like no other."""
    parts = [row.values.get(field) or "" for field in ("context", "question", "choices")]
    texts = [text for part in parts for text in (part if isinstance(part, list) else [part])]
    return f"{row.source} {row.line}" if row.fault else mark_of_text(" ".join(map(str, texts)))
