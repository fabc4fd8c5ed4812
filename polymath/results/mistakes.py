"""What a player got wrong: its surest mistakes, and the answers that it mixes up."""

from collections import Counter
from collections.abc import Sequence
from typing import TypedDict

from polymath.core.display import Table
from polymath.grading.extract import without_thinking
from polymath.grading.whole import json_value
from polymath.results.records import Record, expected_reply

SHOWN = 10
_CELL = 160  # characters


class Mistake(TypedDict):
    question: str
    expected: str
    reply: str
    confidence: float | None


class Confusion(TypedDict):
    expected: str
    reply: str
    n: int


def mistakes(records: Sequence[Record]) -> list[Mistake]:
    return [
        {
            "question": record["question"],
            "expected": expected_reply(record),
            "reply": said(record),
            "confidence": record.get("confidence"),
        }
        for record in mistakes_first(_wrong(records))[:SHOWN]
    ]


def mistakes_first(records: Sequence[Record]) -> list[Record]:
    """From the most confident, since those are often the file's own wrong answers."""
    return sorted(records, key=lambda one: (not is_mistake(one), -one.get("confidence", 0)))


def confusions(records: Sequence[Record]) -> list[Confusion]:
    """Labels or tools that were taken for another more than once."""
    pairs = Counter((_class(expected_reply(one)), _class(said(one))) for one in _wrong(records))
    return [
        Confusion(expected=expected, reply=reply, n=count)
        for (expected, reply), count in pairs.most_common()
        if count > 1 and expected != reply
    ][:SHOWN]


def tables(wrong: Sequence[Mistake], confused: Sequence[Confusion]) -> list[Table]:
    pairs = tuple((_short(c["expected"]), _short(c["reply"]), str(c["n"])) for c in confused)
    rows = tuple(
        (
            *map(_short, (one["question"], one["expected"], one["reply"])),
            "" if one["confidence"] is None else f"{one['confidence']:.2f}",
        )
        for one in wrong
    )
    both = (
        Table("The commonest confusions", ("Expected", "Reply", "Times"), pairs),
        Table(
            "The surest mistakes. Check the file's answer first",
            ("Question", "Expected", "Reply", "Confidence"),
            rows,
        ),
    )
    return [table for table in both if table.rows]


def is_mistake(record: Record) -> bool:
    return record["reward"] is not None and record["outcome"] not in ("correct", "scored")


def _wrong(records: Sequence[Record]) -> list[Record]:
    return [*filter(is_mistake, records)]


def said(record: Record) -> str:
    return without_thinking(record["replies"][-1]).strip()


def _class(answer: str) -> str:
    return (json_value.fits(answer) and ", ".join(json_value.tools_in(answer))) or answer


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _CELL else f"{text[: _CELL - 1]}…"
