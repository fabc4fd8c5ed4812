"""What a teacher is asked about rows that have no answer, and the answers that its replies give."""

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from polymath.core.question import lettered
from polymath.core.task_rows import content_id, read_question, with_context
from polymath.core.tools import HOW_TO_CALL, read_tools
from polymath.errors import InputError
from polymath.files.choices import choice_columns, offered_choices
from polymath.files.joining import marked
from polymath.files.record import Caution, Note, Row
from polymath.grading.extract import without_thinking
from polymath.grading.whole import json_value
from polymath.grading.whole.fence import unfenced

_FEWEST_USES = 3  # of a label
_MOSTLY_LABELS, _NEARLY_ALL = 0.75, 0.9  # of the replies
_AROUND_A_LABEL = " \n.!*`\"'"


@dataclass(frozen=True)
class Teacher:
    policy: str  # without any key
    prompt: str | None = None  # which the tuned model does without
    answers: str = ""  # a JSONL file with a `request` and its `reply`, or null, on each line


class Request(NamedTuple):
    system: str
    question: str
    id: str


def with_shared_prompt(teacher: Teacher, rows: Sequence[Row]) -> Teacher:
    return replace(teacher, prompt=teacher.prompt or _shared_prompt(rows))


def requests(teacher: Teacher, rows: Sequence[Row]) -> list[Request | None]:
    """For each row. None where it has an answer, or no question to ask."""
    shared = _shared_prompt(rows)

    def request(row: Row) -> Request | None:
        values = row.values
        if row.fault or any(
            values.get(key) not in (None, "", []) for key in ("answer", "keywords")
        ):
            return None
        tools = read_tools(values.get("tools")).text
        parts = teacher.prompt, not shared and values.get("system"), tools and HOW_TO_CALL + tools
        system = "\n\n".join(part for part in parts if part)
        try:
            asked = with_context(read_question(values), values.get("context"))
        except InputError:
            return None
        asked += lettered(offered_choices(values, choice_columns(row.given)))
        return Request(system, asked, content_id(teacher.policy, system, asked))

    return [*map(request, rows)]


def saved_replies(teacher: Teacher) -> dict[str, str | None]:
    """By each request's id. A line that a crash has torn is not among them."""
    replies, path = {}, Path(teacher.answers)
    for line in path.read_bytes().splitlines() if path.is_file() else ():
        with suppress(ValueError, KeyError, TypeError):
            saved = json.loads(line)
            replies[saved["request"]] = saved["reply"]
    return replies


def with_answers(teacher: Teacher, note: Note, rows: Sequence[Row]) -> list[Row]:
    """Without the rows whose call failed, or whose reply is unlike the others."""
    asked, saved = requests(teacher, rows), saved_replies(teacher)
    replies = {
        at: unfenced(without_thinking(reply).strip()).strip()
        for at, request in enumerate(asked)
        if request and (reply := saved.get(request.id))
    }
    replies = {at: reply for at, reply in replies.items() if reply}
    answers = _as_json(replies, rows) or _as_labels(replies, teacher.prompt or "") or replies
    wanted = sum(map(bool, asked))
    if wanted and not answers:
        raise InputError(f"The teacher gave no answer to any of {wanted:,} rows. Try another.")
    if len(answers) < wanted:
        note(
            Caution(
                f"{rows[0].source}: skipped {wanted - len(answers):,} of the {wanted:,} rows that "
                f"the teacher was asked. {wanted - len(replies):,} failed or were cut off, and "
                f"{len(replies) - len(answers):,} did not parse."
            )
        )
    dropped = {"system": None} if _shared_prompt(rows) else {}
    return [
        marked(row.having({**row.values, **dropped, "answer": answers[at]}), "taught")
        if asked[at]
        else row.having({**row.values, **dropped})
        for at, row in enumerate(rows)
        if at in answers or not asked[at]
    ]


def _shared_prompt(rows: Sequence[Row]) -> str | None:
    prompts = {row.values.get("system") or None for row in rows if not row.fault}
    return prompts.pop() if len(prompts) == 1 else None


def _as_json(replies: dict[int, str], rows: Sequence[Row]) -> dict[int, str]:
    """Empty unless most are JSON. Where there are tools, a reply may also be words and no call."""
    parsed = {at: reply for at, reply in replies.items() if json_value.fits(reply)}
    if 2 * len(parsed) < len(replies):
        return {}
    return {
        at: reply
        for at, reply in replies.items()
        if at in parsed or (rows[at].values.get("tools") and "{" not in reply)
    }


def _as_labels(replies: dict[int, str], prompt: str) -> dict[int, str]:
    """Empty unless most are among a few that recur. Each gets its commonest spelling."""
    bare = {at: reply.strip(_AROUND_A_LABEL) for at, reply in replies.items()}
    uses = Counter(text.casefold() for text in bare.values())
    common = [text for text, count in uses.items() if count >= _FEWEST_USES]
    if len(common) < 2 or sum(map(uses.__getitem__, common)) < _MOSTLY_LABELS * len(bare):
        return {}
    spelling = {text.casefold(): text for text, _ in Counter(bare.values()).most_common()[::-1]}
    listed = {text for text in uses if text and text in prompt.casefold()}
    if sum(map(uses.__getitem__, listed)) >= _NEARLY_ALL * len(bare):
        labels = listed
    elif any(char.isalpha() for text in common for char in text):
        most_words = max(len(text.split()) for text in common)
        labels = {text for text in uses if 0 < len(text.split()) <= most_words}
    else:
        return {}
    return {at: spelling[text.casefold()] for at, text in bare.items() if text.casefold() in labels}
