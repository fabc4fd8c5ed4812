"""The tasks of each split, with answers computed by SQL, and what a player reads first."""

import random
import re
import sqlite3
import zlib
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cache

from polymath.core.task import Difficulty, Limits, Split, Task
from polymath.database.reader import identifier, open_image
from polymath.envs.sql.databases import load_schema, schema_ids
from polymath.envs.sql.questions import KINDS, Draft

INSTRUCTIONS = """\
Answer from the SQLite database. Reply with one JSON action:
{"tool":"list_tables"}
{"tool":"describe_table","table":"NAME"}
{"tool":"query","sql":"SELECT ..."}
{"answer":"VALUE"}"""

LIMITS: dict[Difficulty, Limits] = {
    "easy": Limits(tokens=64, turns=6),
    "medium": Limits(tokens=64, turns=6),
    "hard": Limits(tokens=96, turns=8),
}

_SIZES: dict[Split, int] = {"train": 1100, "validation": 110, "test": 330}
# A topic on a seen schema belongs to the split that its hash picks from here.
_HOMES: tuple[Split, ...] = ("train",) * 7 + ("validation", "test", "test")
_CYCLE = (*KINDS, "lookup")  # of odd length, so that seen and unseen schemas get the same mix
_MOST_TABLES_NAMED = 40


@dataclass(frozen=True, kw_only=True)
class SqlTask(Task):
    """One about a person's own database has its tables and nothing more."""

    tables: tuple[str, ...]
    schema: str = ""
    unseen: bool = False  # whether training never shows its schema
    kind: str = ""
    read: tuple[str, ...] = ()  # the tables that the gold player describes
    sql: str = ""
    answer: str = ""
    rounded: bool = False  # whether the answer is a mean, given to two decimals
    twist: str = ""  # SQL that changes the answer in a copy of the database


def opening(task: SqlTask) -> str:
    names = [identifier(name) for name in task.tables[:_MOST_TABLES_NAMED]]
    more = ", and more" if len(task.tables) > len(names) else ""
    return f"Tables: {', '.join(names) or 'none'}{more}\n{task.question}"


@cache
def questions(split: Split) -> Sequence[SqlTask]:
    """In validation and test, every second task is on a schema that only that split has."""
    rng = random.Random(f"sql/{split}")
    seen, own = schema_ids("train"), schema_ids(split)
    tasks: dict[tuple[str, str], SqlTask] = {}
    connections: dict[str, sqlite3.Connection] = {}
    with ExitStack() as held:
        while (place := len(tasks)) < _SIZES[split]:
            unseen = split != "train" and place % 2 == 1
            kind = _CYCLE[place % len(_CYCLE)]
            tier, write = KINDS[kind]
            schema = load_schema(rng.choice(own if unseen else seen))
            draft = write(schema, rng)
            topic = f"{schema.domain} {kind} {draft.topic}"
            if not unseen and home(topic) != split:
                continue
            if schema.id not in connections:
                connections[schema.id] = held.enter_context(closing(open_image(schema.image)))
            if answer := answer_to(draft, connections[schema.id]):
                task = SqlTask(
                    id=f"{split}-{place + 1}",
                    question=draft.text,
                    difficulty="medium" if unseen and tier == "easy" else tier,
                    topic=topic,
                    tables=schema.tables,
                    schema=schema.id,
                    unseen=unseen,
                    kind=kind,
                    read=tuple(table.name for table in draft.read),
                    sql=draft.sql,
                    answer=answer,
                    rounded=draft.select.startswith("ROUND"),
                    twist=draft.twist,
                )
                tasks.setdefault((schema.id, draft.text), task)
    return tuple(tasks.values())


def home(topic: str) -> Split:
    return _HOMES[zlib.crc32(topic.encode()) % len(_HOMES)]


def answer_to(draft: Draft, connection: sqlite3.Connection) -> str | None:
    """None where it is empty, several, tied, or given away by the question."""
    rows = connection.execute(draft.sql).fetchall()
    value = rows[0][0] if len(rows) == 1 else None
    if draft.rival and len(set(connection.execute(draft.rival))) < 2:
        return None
    if not value or f" {value} ".lower() in re.sub(r"[?.]", " ", draft.text.lower()):
        return None
    return str(value)
