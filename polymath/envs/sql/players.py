"""Scripted players. Each picks its next reply from the episode so far."""

import random
import re
from collections.abc import Iterable

from polymath.core.episode import Episode
from polymath.database.reader import identifier
from polymath.database.tools import DESCRIBE_TABLE, LIST_TABLES, QUERY
from polymath.envs.sql.actions import ANSWER, write_action
from polymath.envs.sql.tasks import SqlTask
from polymath.errors import InputError

_CHATTER = "Sure! Let me look that up in the database for you."

# How often a trainee of no skill makes each mistake. The rates fall to 0 as skill rises to 1.
_CHATTER_RATE = 0.3
_GUESS_RATE = 0.3
_TYPO_RATE = 0.3
_MISCOPY_RATE = 0.4


def _need_key(task: SqlTask) -> None:
    if not task.sql:
        raise InputError(
            "That scripted player knows only the generated tasks. Use a model, or script:counter."
        )


def gold_calls(task: SqlTask) -> list[str]:
    _need_key(task)
    described = [write_action(DESCRIBE_TABLE, table) for table in task.read]
    return [*described, write_action(QUERY, task.sql)]


def misspelt_query(task: SqlTask) -> str:
    return write_action(QUERY, task.sql.replace("FROM ", "FROM my_", 1))


def _follow(episode: Episode[SqlTask], calls: Iterable[str]) -> str:
    """The first of `calls` that has not been made, and then what the gold query returned."""
    told = {turn.reply: turn.result.observation for turn in episode.turns}
    call = next((call for call in calls if call not in told), None)
    return call or write_action(ANSWER, told[gold_calls(episode.task)[-1]])


def gold(episode: Episode[SqlTask], rng: random.Random) -> str:
    """Describes the tables that it needs, runs one query and answers with its result."""
    return _follow(episode, gold_calls(episode.task))


def explorer(episode: Episode[SqlTask], rng: random.Random) -> str:
    """Lists the tables and gets a name wrong, and then recovers."""
    *described, query = gold_calls(episode.task)
    detour = [write_action(LIST_TABLES), *described, misspelt_query(episode.task)]
    return _follow(episode, [*detour, query])


def guesser(episode: Episode[SqlTask], rng: random.Random) -> str:
    """Gives the right answer without a call."""
    _need_key(episode.task)
    return write_action(ANSWER, episode.task.answer)


def counter(episode: Episode[SqlTask], rng: random.Random) -> str:
    """Counts the rows of the table that the question names. It needs no key, so it can be asked."""
    if episode.turns:
        return write_action(ANSWER, episode.turns[-1].result.observation)
    asked = re.sub(r"[\W_]", "", episode.task.question.lower())

    def fit(table: str) -> int:
        stem = re.sub(r"[\W_]|(?:ies|s|y)$", "", table.lower())
        return len(stem) if stem in asked else 0

    table = max(episode.task.tables, key=fit, default="sqlite_master")
    return write_action(QUERY, f"SELECT COUNT(*) FROM {identifier(table)}")


def trainee(episode: Episode[SqlTask], rng: random.Random, skill: float) -> str:
    clumsiness, reply = 1 - skill, gold(episode, rng)
    mistakes = [(_CHATTER_RATE, _CHATTER)]
    if reply == write_action(ANSWER, episode.task.answer):
        mistakes.append((_MISCOPY_RATE, write_action(ANSWER, f"{episode.task.answer}1")))
    elif reply == write_action(QUERY, episode.task.sql):
        mistakes.append((_TYPO_RATE, misspelt_query(episode.task)))
    if not episode.turns:
        mistakes.append((_GUESS_RATE, write_action(ANSWER, str(rng.randint(1, 20)))))
    return next((slip for rate, slip in mistakes if rng.random() < rate * clumsiness), reply)


PLAYERS = {"gold": gold, "explorer": explorer, "guesser": guesser, "counter": counter}
KEYLESS = ("counter",)  # those that can be asked about any database
