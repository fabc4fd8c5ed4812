"""A saved episode: a row that `polymath score` can score again, with the score that it got."""

import csv
import hashlib
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, NotRequired, TypedDict, cast

from polymath.core.episode import Episode
from polymath.core.task import Task
from polymath.grading.extract import without_thinking
from polymath.grading.key import AnswerKey
from polymath.runs.storage import Row, replace_file, to_lines

RECORD_VERSION = 1

_CSV_COLUMNS = (
    "policy",
    "env",
    "rules",
    "task",
    "difficulty",
    "question",
    "replies",
    "outcome",
    "reward",
    "tokens",
    "why",
    # These tell apart the rows of one model.
    "prompt",
    "player",
    "expected_reply",
    "confidence",
)
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


class Record(TypedDict):
    """It also holds the fields of its task, which differ by environment."""

    format_version: int
    policy: str
    env: str
    rules: str
    rules_version: int
    weights: dict[str, float] | None
    length_weight: NotRequired[float]
    tokenizer: str
    judged_by: str
    reply_format: NotRequired[str]
    thinking: NotRequired[bool]
    task: str
    task_hash: str
    difficulty: str
    category: NotRequired[str]
    question: str
    context: NotRequired[str]
    token_limit: int
    turn_limit: int
    replies: list[str]
    reward: float | None  # None where a judge or tool failed
    outcome: str
    tokens: int
    thinking_tokens: NotRequired[int]
    components: dict[str, float]
    why: str
    span: str | None
    judge: str | None
    status: str
    metrics: dict[str, float]
    parts: NotRequired[Row]
    turns: list[Row]
    format_error: bool
    cut_short: bool
    # `evaluate` adds these.
    prompt: NotRequired[str]
    format_asked: NotRequired[bool]
    prompt_tokens: NotRequired[int]
    correct_any_format: NotRequired[bool | None]
    seconds: NotRequired[float]
    expected_reply: NotRequired[str]
    cluster: NotRequired[str]
    confidence: NotRequired[float]


def as_records(rows: Sequence[Row]) -> list[Record]:
    """For rows that `evaluate` gave, or that were read from a file of saved episodes."""
    return cast(list[Record], rows)


def rewards(records: Sequence[Record]) -> list[float]:
    """Of those that could be scored."""
    return [record["reward"] for record in records if record["reward"] is not None]


def clusters(records: Sequence[Record]) -> list[str]:
    """Tasks on one passage, story or chat are not independent evidence."""
    return [record.get("cluster") or str(at) for at, record in enumerate(records)]


def expected_reply(record: Mapping[str, Any]) -> str:
    """An episode that was saved without it has its task's row."""
    answer = record.get("expected_reply") or record.get("answer") or ""
    return " / ".join(map(str, answer)) if isinstance(answer, list) else str(answer)


def to_record(episode: Episode[Any], policy: str) -> Row:
    env, task, settings, score = episode.env, episode.task, episode.settings, episode.score()
    thought = sum(
        turn.tokens - settings.counter.count(without_thinking(turn.reply).strip())
        for turn in episode.turns
        if "think>" in turn.reply
    )
    return {
        "format_version": RECORD_VERSION,
        "policy": policy,
        "env": env.name,
        "rules": settings.rules,
        "rules_version": env.rules_version,
        "weights": dict(settings.weights) if settings.weights else None,
        **({"length_weight": settings.length_weight} if settings.length_weight else {}),
        "tokenizer": settings.counter.name,
        "judged_by": type(settings.judge).__name__,
        "reply_format": env.reply_format,
        **({"thinking": True} if episode.thinking else {}),
        "task": task.id,
        "task_hash": fingerprint([task]),
        "difficulty": task.difficulty,
        **({"category": task.category} if task.category else {}),
        "question": task.question,
        **(env.write_task(task) if env.write_task else {}),
        "token_limit": episode.limits.tokens,
        "turn_limit": episode.limits.turns,
        "replies": [turn.reply for turn in episode.turns],
        **score.to_json(),
        **({"thinking_tokens": thought} if thought or episode.thinking else {}),
        "format_error": score.format_error,
        "cut_short": score.cut_short,
    }


def fingerprint(things: Iterable[Task | str]) -> str:
    """A short hash of tasks, hidden parts included, or of texts."""
    digest = hashlib.sha256()
    for thing in things:
        content = _hashed_fields(thing) if isinstance(thing, Task) else thing
        digest.update(json.dumps(content, sort_keys=True, default=_stable).encode())
    return digest.hexdigest()[:16]


def _hashed_fields(holder: Task | AnswerKey) -> dict[str, Any]:
    values = asdict(holder)
    if isinstance(key := getattr(holder, "key", None), AnswerKey):
        values["key"] = _hashed_fields(key)
    return {f.name: values[f.name] for f in fields(holder) if f.metadata.get("hashed", True)}


def _stable(value: object) -> object:
    # A set's order changes from one process to the next.
    return sorted(map(str, value)) if isinstance(value, set | frozenset) else str(value)


def save_records(records: Sequence[Mapping[str, Any]], path: Path) -> None:
    """As CSV if the name ends so, else as JSONL."""
    replace_file(path, (to_csv if path.suffix == ".csv" else to_lines)(records).encode())


def to_csv(records: Sequence[Mapping[str, Any]]) -> str:
    """For a spreadsheet: the byte order mark says UTF-8, and no cell can run as a formula."""
    out = io.StringIO()
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(_CSV_COLUMNS)
    rows = ({**record, "expected_reply": expected_reply(record)} for record in records)
    writer.writerows([csv_cell(row.get(name)) for name in _CSV_COLUMNS] for row in rows)
    return "\ufeff" + out.getvalue()


def csv_cell(value: object) -> object:
    if isinstance(value, list):
        value = "\n".join(value)
    if isinstance(value, str) and (
        value.startswith(("\t", "\r", "\n")) or value.lstrip().startswith(_FORMULA_STARTS)
    ):
        return f"'{value}"
    return value
