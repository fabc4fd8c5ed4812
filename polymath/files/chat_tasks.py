"""A conversation as tasks: one for each of the assistant's turns."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from polymath.core.task_rows import content_id
from polymath.files.chat_rows import ChatTurn, asked, is_chat, is_reply, read_call, read_chat
from polymath.files.paths import walk
from polymath.files.record import Note, Row
from polymath.grading.whole.json_value import is_wrapped_call

# Keys of a row, beside its fields.
CHAT = "chat_mark"
_OPENING, _BESIDE, _UNWEIGHTED = "chat_opening", "chat_text_beside_calls", "chat_weight_0"
_CROWD = 5  # ways to go on from an opening, with which it is a greeting and marks no one chat


def chat_tasks(row: Mapping[str, Any], is_prompt: bool) -> list[dict[str, Any]]:
    """`row` has a chat as its question. In a prompt, or beside an answer, its turns are history."""
    answer, replies = row.get("answer"), _replies(row.get("answer"))
    system, turns = read_chat(row["question"])
    given = answer not in (None, "")
    if given and turns and turns[-1].role == "assistant":
        turns.pop()
    first = len(turns) if given or (is_prompt and turns and turns[-1].role != "assistant") else 1
    turns += replies
    opening = tuple(turn.text for turn in turns if turn.role == "user")

    def task(place: int) -> dict[str, Any]:
        said = asked(turns[:place])
        context = [*texts(row.get("context")), *texts(said["context"])]
        above = {"context": context, "system": system or row.get("system")}
        reached = sum(turn.role == "user" for turn in turns[:place])
        return {**row, **said, **above, _OPENING: (opening, reached)}

    answered = [
        task(place)
        | {
            "answer": turn.answer,
            _BESIDE: bool(turn.calls and turn.text),
            _UNWEIGHTED: not turn.to_learn,
        }
        for place, turn in enumerate(turns)
        if place >= first and turn.role == "assistant"
    ]
    return answered or [task(len(turns))]


def _replies(answer: Any) -> list[ChatTurn]:
    """The turns that an answer holds: as a chat, or somewhere inside a logged response."""
    if is_chat(answer):
        turns = read_chat(answer)[1]
        return turns[-1:] if any(turn.role == "user" for turn in turns) else turns
    inside = [value for _, value in walk(answer, "answer")]
    replies = read_chat([*filter(is_reply, inside)][:1])[1]
    if not any(turn.calls for turn in replies) and (calls := [*filter(is_wrapped_call, inside)]):
        return [
            ChatTurn("assistant", "".join(t.text for t in replies), tuple(map(read_call, calls)))
        ]
    return replies


def settle_chats(rows: Sequence[Row], source: str, note: Note) -> list[Row]:
    """Each turn gets its chat's mark. Rows that log one chat as it grew get the same one."""
    if not (chats := [row.values for row in rows if _OPENING in row.values]):
        return list(rows)
    if beside := sum(bool(values.get(_BESIDE)) for values in chats):
        note(f"{source}: {beside:,} turns have text beside their calls. The calls are the answer.")
    if unweighted := sum(bool(values.get(_UNWEIGHTED)) for values in chats):
        marked_as = "have a weight of 0 or a bad rating"
        note(f"{source}: {unweighted:,} turns {marked_as}, so they are only context.")
    following = defaultdict(set)
    for opening in {values[_OPENING][0] for values in chats}:
        for length in range(1, len(opening)):
            following[opening[:length]].add(opening[length])

    def marked(values: Mapping[str, Any]) -> dict[str, Any]:
        opening, reached = values.get(_OPENING, ((), 0))
        length = next(
            (n for n in range(1, reached) if len(following[opening[:n]]) < _CROWD), reached
        )
        return {**values, CHAT: content_id(*opening[:length]) if opening else ""}

    return [row.having(marked(row.values)) for row in rows if not row.values.get(_UNWEIGHTED)]


def texts(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value in (None, "") else [value]
