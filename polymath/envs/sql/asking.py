"""A person's own question about their own database, as an episode over stdio."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from polymath.core.episode import Episode, clean_reply
from polymath.core.loop import Policy
from polymath.core.prompting import THINKING_TOKENS
from polymath.core.task import Settings
from polymath.database.client import Client
from polymath.database.reader import Database, identifier
from polymath.database.rows import Rows, ToolError
from polymath.database.tools import DESCRIBE_TABLE, LIST_TABLES
from polymath.envs.sql import ENVIRONMENT
from polymath.envs.sql.game import Inquiry
from polymath.envs.sql.tasks import SqlTask
from polymath.errors import InputError

# Roomier than in training: real names are longer, and a larger model writes longer SQL.
TOKEN_LIMIT = 200
TURN_LIMIT = 8
MAX_QUESTION_CHARACTERS = 2_000
_QUOTED = r"""'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]"""


def check_request(path: str | Path, question: str) -> None:
    """Refuse bad input before a model is loaded for it."""
    if not question.strip():
        raise InputError("The question is empty. Write one.")
    if len(question) > MAX_QUESTION_CHARACTERS:
        raise InputError(f"A question may have {MAX_QUESTION_CHARACTERS:,} characters. Shorten it.")
    Database.of_file(path)


def table_names(list_tables: Callable[[], Rows], name: str = "The database") -> tuple[str, ...]:
    try:
        tables = tuple(str(row[0]) for row in list_tables().rows)
    except ToolError as error:
        raise InputError(str(error)) from error
    if not tables:
        raise InputError(f"{name} has no tables. Give a database that holds some data.")
    return tables


def own_episode(
    client: Client,
    question: str,
    policy: Policy,
    token_limit: int | None = None,
    turn_limit: int | None = None,
    thinking: bool = False,
) -> Episode[SqlTask]:
    """The question has no key, so the episode ends as supported or unsupported, never correct."""
    tables = table_names(partial(client.call, LIST_TABLES, {}))
    task = SqlTask(id="own", question=clean_reply(question.strip()), tables=tables)
    default_limit = TOKEN_LIMIT + THINKING_TOKENS if thinking else TOKEN_LIMIT
    settings = Settings(
        counter=policy.counter,
        token_limit=token_limit or default_limit,
        thinking=thinking,
        turn_limit=turn_limit or TURN_LIMIT,
    )
    call = partial(_call_with_quotes, client, tables)
    return Episode(replace(ENVIRONMENT, start=partial(Inquiry, call=call)), task, settings)


def _call_with_quotes(
    client: Client, tables: Sequence[str], tool: str, arguments: dict[str, Any]
) -> Rows:
    """A small model drops the quotes around a name such as Order Details, and never recovers."""
    try:
        return client.call(tool, arguments)
    except ToolError:
        sql = written = str(arguments.get("sql"))
        for table in sorted(tables, key=len, reverse=True):
            if (quoted := identifier(table)) != table:
                bare = re.compile(rf"(?<=\bFROM |\bJOIN ){re.escape(table)}(?!\w)", re.IGNORECASE)
                sql = quoted.join(bare.split(sql))
        named = [table for table in tables if table.casefold() in written.casefold()]
        sql = _with_quoted_columns(sql, [*_spaced_columns(client, named)])
        if sql == written:
            raise
        return client.call(tool, {**arguments, "sql": sql})


def _spaced_columns(client: Client, tables: Sequence[str]) -> Iterator[str]:
    """Names of several words. One that is a keyword cannot be told from the keyword."""
    for table in tables:
        with suppress(ToolError):
            names = (str(row[0]) for row in client.call(DESCRIBE_TABLE, {"table": table}).rows)
            yield from (name for name in names if re.search(r"\w\W+\w", name))


def _with_quoted_columns(sql: str, columns: Sequence[str]) -> str:
    names = "|".join(map(re.escape, sorted(columns, key=len, reverse=True)))
    bare = re.compile(rf"{_QUOTED}|(?<!\w)({names})(?!\w)", re.IGNORECASE)
    return bare.sub(lambda found: identifier(found[1]) if found[1] else found[0], sql)


@contextmanager
def asking(
    path: str | Path,
    question: str,
    policy: Policy,
    token_limit: int | None = None,
    turn_limit: int | None = None,
    thinking: bool = False,
) -> Iterator[Episode[SqlTask]]:
    """An episode with a server process of its own, which ends with it."""
    with (
        Client.over_stdio(path) as client,
        own_episode(client, question, policy, token_limit, turn_limit, thinking) as episode,
    ):
        yield episode


def final_answer(episode: Episode[SqlTask]) -> str | None:
    return episode.turns[-1].result.span if episode.turns else None


def report(episode: Episode[SqlTask], policy: Policy) -> dict[str, Any]:
    score = episode.score()
    return {
        "question": episode.task.question,
        "policy": policy.name,
        "answer": final_answer(episode),
        "outcome": score.outcome,
        "why": score.why,
        "tokens": score.tokens,
        "tables": list(episode.task.tables),
        "turns": [
            {"reply": t.reply, "action": t.result.action, "observation": t.result.observation}
            for t in score.turns
        ],
    }
