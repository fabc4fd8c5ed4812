"""Rows whose replies are rated good or bad. Only a good reply is an answer."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from polymath.errors import InputError, Message
from polymath.files.columns import SCORE_NAMES, candidates, plain_name
from polymath.files.record import Note, Row

# These say that they are a rating, whatever their column is called.
_VERDICTS = {"good": "bad", "up": "down", "thumbsup": "thumbsdown", "👍": "👎", "like": "dislike"}
_FLAGS = {"true": "false", "yes": "no", "1": "0", "positive": "negative", "correct": "incorrect"}
_FLAGS |= {"accepted": "rejected", "approved": "rejected"}
_RATING = {
    **dict.fromkeys([*_VERDICTS, *_FLAGS], True),
    **dict.fromkeys([*_VERDICTS.values(), *_FLAGS.values(), "-1"], False),
}
_NAME = re.compile(
    r"(?:is|user|was)?(?:label|rat(?:ing|ed)|thumbs?(?:up)?|feedback|vote|good|correct|liked"
    r"|helpful|approved|accepted|score|reward|desirable|verdict|status)"
)
_AGAINST = re.compile(r"(?:is|user|was)?(?:thumbs?down|bad|disliked|rejected|incorrect)")
_NEUTRAL = "neutral"
_LOGGED = ("response", "completion", "output")


def rating_column(
    sample: Sequence[Mapping[str, Any]], found: Mapping[str, list[str]], in_chat: bool
) -> str | None:
    """`in_chat` says that each row's reply ends its chat. Otherwise it is in a column."""
    for key in dict.fromkeys(key for row in sample for key in row):
        words = {_word(row[key]) for row in sample if row.get(key) not in (None, "")}
        words -= {_NEUTRAL} if words & {*_VERDICTS, *_VERDICTS.values()} else set()
        if not words or not words <= _RATING.keys():
            continue
        verdicts, name = words <= {*_VERDICTS, *_VERDICTS.values()}, _name(key)
        if not (verdicts or _NAME.fullmatch(name) or _AGAINST.fullmatch(name)):
            continue
        if plain_name(key) == "label" and words <= {"positive", "negative"}:  # a text's class
            continue
        answers = [name for name in found.get("answer", ()) if name != key]
        if in_chat or (answers and _rates(sample, key, answers[0])):
            return key
    return None


def without_bad(rows: Sequence[Row], column: str, source: str, note: Note) -> list[Row]:
    """A row that nobody rated is kept."""
    kept = [row for row in rows if row.fault or row.read(partial(_is_good, column))]
    count = f"{len(rows) - len(kept):,} of {len(rows):,} rows"
    left_out = f"{source}: left out {count} that {column!r:.40} rates as bad."
    note(Message(left_out, "rating", "If it is no rating, give --column rating=."))
    return kept


def is_rated_bad(message: Mapping[str, Any]) -> bool:
    return any(
        _NAME.fullmatch(plain_name(str(key))) and _RATING.get(_word(value)) is False
        for key, value in message.items()
    )


def _rates(sample: Sequence[Mapping[str, Any]], key: str, answer: str) -> bool:
    """Not if it rates some other reply beside the answer, or only restates the answer."""
    others = [name for name in sample[0] if name != answer]
    if candidates(others, SCORE_NAMES).keys() & {"reply", "replies"}:
        return False
    ratings = defaultdict(set)
    for row in sample:
        ratings[str(row.get(answer))].add(_word(row.get(key)))
    restates = all(len(one) == 1 for one in ratings.values()) and len(ratings) <= 2
    return plain_name(answer) in _LOGGED or not restates


def _is_good(column: str, values: Mapping[str, Any]) -> bool:
    if (given := values.get("rating")) in (None, "") or _word(given) == _NEUTRAL:
        return True
    if _word(given) not in _RATING:
        raise InputError(f"The rating {given!r:.40} is neither good nor bad. Use true or false.")
    return _RATING[_word(given)] != bool(_AGAINST.fullmatch(_name(column)))


def _name(column: str) -> str:
    return plain_name(column.rpartition(".")[2])


def _word(value: object) -> str:
    return re.sub(r"[\s_+]|(?<=[a-z])-|\.0$", "", str(value)[:20].casefold())
