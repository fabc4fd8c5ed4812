"""Signs that a file which can be read does not say what its writer meant."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import Any

from polymath.core.environment import Environment
from polymath.core.task import Task, has_key, key_of
from polymath.core.task_rows import is_rating
from polymath.errors import Message
from polymath.files.record import Row
from polymath.grading.key import Kind
from polymath.grading.kinds import read_kind
from polymath.grading.text import quoted

_A_ROW_INSIDE = re.compile(r"\?[,;\t|][^?\n]++\n")
# Columns of text that a model must not see, because they give the answer away or are about it.
_ABOUT_THE_ANSWER = re.compile(
    r"solution|rationale|explanation|reasoning|^workings?$|^cot$|chain.?of.?thought|"
    r"correct|wrong|distractor|rejected|messages|extra.?info|reply|replies|response|completion",
    re.IGNORECASE,
)
_WORD = re.compile(r"[^\W\d_]{2,}")
_FEWEST_WORDS = 3  # in the average cell of a column that reads as prose
_FEWEST_CHARACTERS = 12  # or of one that has no spaces, in a script other than Latin
_ROWS_SAMPLED, _ROWS_COMPARED = 200, 5_000


def ignored_choices(env: Environment[Any], columns: Sequence[str]) -> str:
    under = f"the choices under {', '.join(map(repr, columns or ['choices'])):.80} were ignored"
    if env.takes_choices:
        return f"{under}, since the answers do not point to them. Give each answer's letter."
    why = f"{under}, since {env.name} does not show choices to the model."
    return Message(why, "env", "Use --env budget.")


def unread_columns(
    rows: Sequence[Row], columns: Iterable[str], context: str | None
) -> Iterator[str]:
    """For each of these columns that may hold a part of the question."""
    sample = rows[:: len(rows) // _ROWS_SAMPLED + 1]
    for name in (name for name in columns if not _ABOUT_THE_ANSWER.search(name)):
        given = (row.values.get(name) for row in sample)
        texts = [str(value) for value in given if value and isinstance(value, str | list)]
        if not texts or (len(set(texts)) == 1 and len(texts) > 1):
            continue
        if fmean(map(_prose, texts)) >= 1 or _decides_the_answer(rows, name):
            both = f"{context}+{name}" if context else name
            yield Message(
                f"the model will not see the column {name!r:.40}, which holds text such as "
                f"{quoted(texts[0])}. Does the question need it?",
                "column",
                f"If so, give --column {shlex.quote(f'context={both:.80}')}, and if not, --column "
                f"{shlex.quote('context=' + (context or '')[:40])}.",
            )


def _decides_the_answer(rows: Sequence[Row], name: str) -> bool:
    """Whether many questions have several answers, and only one for each value of this column."""
    answers: defaultdict[str, set[str]] = defaultdict(set)
    by_value: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for values in (row.values for row in rows[:_ROWS_COMPARED]):
        asked, answer = f"{values.get('context')} {values.get('question')}", values.get("answer")
        answers[asked].add(str(answer))
        by_value[asked, str(values.get(name))].add(str(answer))
    torn = sum(len(found) > 1 for found in answers.values())
    is_an_id = 2 * len({value for _, value in by_value}) > len(by_value)
    return 10 * torn > len(answers) and not is_an_id and max(map(len, by_value.values())) == 1


def free_text(tasks: Sequence[Task]) -> str | None:
    keys = [key_of(task) for task in tasks if has_key(task) and key_of(task).free_text]
    if not keys:
        return None
    return Message(
        f"{len(keys):,} of {len(tasks):,} answers are sentences, such as "
        f"{quoted(keys[0].answer[0])}, so only the exact text is right.",
        "judge",
        "To accept other words, give keywords, --judge llm, --rubric or --reward.",
    )


def _prose(text: str) -> float:
    if not text.isascii() and " " not in text:
        return len(text) / _FEWEST_CHARACTERS
    return sum(bool(_WORD.search(word)) for word in text.split()) / _FEWEST_WORDS


def numeric_difficulty(rows: Sequence[Row]) -> str | None:
    if any(is_rating(row.values.get("difficulty")) for row in rows[:_ROWS_SAMPLED]):
        return (
            "the difficulty is a number, and was ignored. To use tiers, give easy, medium or hard."
        )
    return None


def unknown_kinds(rows: Sequence[Row]) -> str | None:
    names = dict.fromkeys(str(row.values.get("answer_type") or "").strip() for row in rows)
    if unknown := [name for name in names if name and read_kind(name) is None]:
        return (
            f"the answer_type {unknown[0]!r:.40} is not known, so the kind of those answers was "
            f"inferred. Use one of: {', '.join(Kind)}."
        )
    return None


def misplaced_separator(question: object, answer: object) -> str | None:
    """For a row of delimited text: whether its question seems to end in the wrong place."""
    if not isinstance(question, str):
        return None
    if "\n" in question and _A_ROW_INSIDE.search(question):
        return "The question seems to hold other rows. Check it for a stray double quote."
    if isinstance(answer, str) and answer.endswith("?") and "?" not in question:
        return (
            "The question seems to run on into its answer. "
            "Put a value that holds the separator in double quotes."
        )
    return None
