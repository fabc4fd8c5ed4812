"""A day, a month, a year or a time of day, in any usual spelling."""

import calendar
import re
from datetime import datetime
from functools import lru_cache

from polymath.grading.asserted import Answer, Fault
from polymath.grading.extract import Statement
from polymath.grading.key import AnswerKey
from polymath.grading.match.candidates import BOUND, most_direct
from polymath.grading.numbers import find_numbers
from polymath.grading.text import Span, fold

# Year, month and day, or else hour of twelve, minute and half of the day, where each is given.
Date = tuple[int | None, int | None, int | None]

_MONTH = rf"(?:{'|'.join([*calendar.month_name[1:], *calendar.month_abbr[1:]])}|sept)\b\.?"
_DAY, _YEAR = r"[0-3]?\d(?:st|nd|rd|th)?\b", r"[12]\d{3}\b(?![,.]\d| ?BC|s)"
_DATE = re.compile(
    r"(?<![\w/.,$])(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)\b"
    rf"|(?:{_DAY}(?: +of +| *-? *){_MONTH}|{_MONTH} +(?:the +)?{_DAY}"
    rf"|{_MONTH}(?=,? (?:of )?\d{{4}}))"
    rf"(?:(?:,? +(?:of )?|[,-]){_YEAR})?|{_YEAR})",
    re.IGNORECASE,
)
_IN_DIGITS = re.compile(r"(?<![\w/.,$-])(\d\d?)([-/.])(\d\d?)\2(?:\d{4}|\d\d)(?![\w/]|[-.]\d)")
_TIME = re.compile(
    r"(?<![\w:.])([012]?\d)(?::([0-5]\d)(?![\d:])|(?= ?[ap]\.?m\b))(?: ?([ap])\.?m\b)?",
    re.IGNORECASE,
)
_ASKS_WHEN = re.compile(r"(?is)(?!.*\bhow\b).*\b(?:when|(?:what|which) (?:year|date))\b")
_VERSION = re.compile(r"\d\.[1-9]\d?\.\d\d?|\d\d\.\d\.\d\d?")
_DEFAULTS = datetime(2000, 1, 1), datetime(2004, 3, 3)  # a part that is not given differs by these


@lru_cache(maxsize=4096)
def _parse(text: str, day_first: bool = False) -> Date | None:
    if time := _TIME.fullmatch(text):
        hour = int(time[1])
        half = time[3].lower() == "p" if time[3] else hour > 12 or None
        return hour % 12, int(time[2] or 0), half
    from dateutil import parser

    day_first = day_first and not text[:4].isdigit()
    try:
        one, two = (
            parser.parse(text, default=d, dayfirst=day_first).timetuple() for d in _DEFAULTS
        )
    except (ValueError, OverflowError):
        return None
    year, month, day = (one[part] if one[part] == two[part] else None for part in range(3))
    return year, month, day


def orders_in(text: str) -> list[tuple[bool, bool | None]]:
    """For each date in digits, whether it is dotted, and whether it shows its day first."""
    found = []
    for first, mark, second in _IN_DIGITS.findall(text):
        low, high = sorted((int(first), int(second)))
        if 1 <= low <= 12 and low < high <= 31:
            found.append((mark == ".", int(first) == high if high > 12 else None))
    return found


def read(answer: str, day_first: bool = False) -> Date | None:
    bare = re.sub(r"(?i)^(?:on|in) |\.$| 00:00:00$", "", " ".join(answer.split()))
    return _parse(bare, day_first) if _DATE.fullmatch(bare) or _TIME.fullmatch(bare) else None


def fits(key: AnswerKey, answer: str) -> bool:
    """A year alone, or 3.10.12, is a date only where the question asks when."""
    date = read(answer)
    if date and (time := _TIME.match(answer)):  # "3:16" may be a verse or a ratio
        return bool(time[3] or "what time" in key.question.lower())
    is_plain = date is not None and date[1] and not _VERSION.fullmatch(answer)
    return date is not None and bool(is_plain or _ASKS_WHEN.match(key.question))


def match(key: AnswerKey, reply: Statement) -> Answer | None:
    text = reply.text
    for number in find_numbers(text)[:40]:  # "the fourth of July"
        if number.spelled and (number.ordinal or number.value > 999):
            digits = str(number.value).rjust(number.end - number.start)
            text = text[: number.start] + digits + text[number.end :]
    day_first = _is_day_first(key)
    wanted = [date for one in key.answer if (date := read(one, day_first))]
    pattern = _TIME if _TIME.match(key.answer[0]) else _DATE
    found = {}
    for said in pattern.finditer(text):  # read as the key is, but a dotted one day first
        dotted = said[0].count(".") == 2 and key.answer[0].count(".") < 2
        if date := _parse(said[0], day_first or dotted):
            found[Span(*said.span())] = date
    fresh = [span for span in found if fold(span.of(text)) not in fold(key.question)]
    if (span := most_direct(key, reply, fresh or list(found))) is None:
        return None
    date = found[span]
    rivals = [
        other for other in fresh if not (_covers(found[other], date) or _covers(date, found[other]))
    ]
    bounded = BOUND.search(fold(text[max(0, span.start - 30) : span.start]))
    listed = re.match(r", \d\d?\b", text[span.end : span.end + 5])
    fault = Fault.HEDGE if bounded else Fault.SEVERAL if listed else None
    return Answer(span, any(_covers(date, one) for one in wanted), rivals, fault)


def _is_day_first(key: AnswerKey) -> bool:
    """By the key's own digits, else by its file, else by its dots."""
    orders = orders_in(" ".join(key.answer))
    shown = (
        order for order in (*(order for _, order in orders), key.day_first) if order is not None
    )
    return next(shown, any(dotted for dotted, _ in orders))


def _covers(said: Date, wanted: Date) -> bool:
    """Whether it has every part of the other. It may say more."""
    return all(part is None or part == given for given, part in zip(said, wanted, strict=True))
