"""Whether an answer is right, and whether a query really found it."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import closing
from fractions import Fraction
from functools import lru_cache

from polymath.database.reader import Database, open_image
from polymath.database.rows import Rows, ToolError
from polymath.database.tools import QUERY
from polymath.envs.sql.databases import load_schema
from polymath.envs.sql.observations import cell, shown
from polymath.envs.sql.tasks import SqlTask
from polymath.grading.numbers import parse_number
from polymath.grading.text import fold, normalise

_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,30}(?:\.[0-9]{1,30})?")
_WRAPPING = "\"'.*` "


def is_value(given: str, key: str, rounded: bool = False) -> bool:
    """Whether `given` is the value `key` and nothing more. Case, accents and number form are free.

    A `rounded` key has two decimals, and may be given to one or to more.
    """
    if given == key:
        return True
    if not _PLAIN_NUMBER.fullmatch(key):
        return _bare(given) == _bare(key)
    number = _number(given)
    if number is None:
        return False
    slack = Fraction(5, 100 if (number * 10).denominator == 1 else 1000) if rounded else 0
    return abs(number - Fraction(key)) <= slack


def is_answer(given: str, task: SqlTask) -> bool:
    """The value alone, or a count followed by what the question counts, as in "7 books"."""
    value, _, noun = given.strip().rstrip(".").rpartition(" ")
    counted = re.search(r"(?:many|number of|Count the) (\w+)", task.question)
    if counted and noun.lower() == counted[1]:
        given = value
    return is_value(given, task.answer, task.rounded)


def mentions(given: str, task: SqlTask) -> bool:
    """The classic test, which a list of guesses passes."""
    return is_answer(given, task) or f" {normalise(task.answer)} " in f" {normalise(given)} "


def _tally(result: Rows, value: str, rounded: bool) -> Counter[int]:
    """How often each column holds the value."""
    return Counter(
        place
        for row in result.rows
        for place, held in enumerate(row)
        if is_value(cell(held), value, rounded)
    )


def appears(given: str, results: Iterable[Rows]) -> bool:
    """Whether some value that the player was shown is the answer, perhaps before rounding."""
    number = _number(given)
    decimals = re.search(r"\.(\d{1,15})", given)
    slack = Fraction(1, 2 * 10 ** len(decimals[1])) if decimals else 0

    def is_it(text: str) -> bool:
        if number is not None and _PLAIN_NUMBER.fullmatch(text):
            return abs(number - Fraction(text)) <= slack
        return _bare(given) == _bare(text)

    rows = (row for result in results for row in shown(QUERY, result).rows)
    return any(is_it(cell(held)) for row in rows for held in row)


def all_appear(given: str, results: Collection[Rows]) -> bool:
    """The same for an answer that may be a list."""
    items = re.split(r",? and |[,;] |\n", given)
    return appears(given, results) or all(appears(item, results) for item in items)


def finds_answer(task: SqlTask, sql: str, result: Rows) -> bool:
    """Whether the query's result holds the answer because of the data that the question is about.

    `SELECT 42` and a column of row numbers can hold it too. So the query is run again on a twin of
    the database in which only that data differs, and the twin's answer must turn up in that column.
    """
    columns = _tally(shown(QUERY, result), task.answer, task.rounded)
    if not columns:
        return False
    twin, answer = _twin(task.schema, task.twist, task.sql)
    try:
        again = twin.query(sql)
    except ToolError:
        return False
    # Changed rows may sort to another place, so all of them count here, shown or not.
    gained = _tally(again, answer, task.rounded) - _tally(result, answer, task.rounded)
    return bool(columns & gained)


@lru_cache(maxsize=256)
def _twin(schema: str, twist: str, gold_sql: str) -> tuple[Database, str]:
    with closing(open_image(load_schema(schema).image)) as connection:
        connection.execute(twist)
        [(answer,)] = connection.execute(gold_sql)
        return Database.of_image(connection.serialize()), cell(answer)


def _number(text: str) -> Fraction | None:
    if _PLAIN_NUMBER.fullmatch(text):
        return Fraction(text)
    number = parse_number(text)
    return None if number is None or number.percent or number.ordinal else number.value


def _bare(text: str) -> str:
    return " ".join(fold(text).split()).strip(_WRAPPING)
