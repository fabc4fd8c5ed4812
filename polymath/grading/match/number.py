"""A number, with its unit or currency where it has one."""

import re
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from polymath.grading.asserted import Answer, Fault
from polymath.grading.extract import Statement, boxed
from polymath.grading.key import AnswerKey
from polymath.grading.markup import SPLIT_NUMBER, strip_markup
from polymath.grading.match.candidates import BOUND, most_direct
from polymath.grading.mentions import Mention
from polymath.grading.numbers import HUGE, MAX_DIGITS, find_numbers
from polymath.grading.reading import Reading
from polymath.grading.text import fold
from polymath.grading.units import Unit, asked_unit, converted, unit_at

_ROUNDED = re.compile(r"\.(0*+\d{6,})")  # a key with so many digits is a float's try at a fraction
_WORDS = re.compile(
    r"\\(?:text|mbox|math)\w*\{[^{}]*\}(?:\^\{?\d\}?)?|\^\{?\\circ\}?|^\s*\\?\w+\s*="
)
_SYMBOL = re.compile(  # in a box, it makes the digits a part of something else: 3i, \log 3, (3, 4)
    r"\\(?!(?:[dt]?frac|times|cdot|div|left|right|q?quad|approx|displaystyle|circ|text\w*|math\w*)"
    r"(?![a-z]))[a-z]|(?<![\\a-z])(?<!\d )[a-z](?![a-z])(?<!\de)|\d_|[(\[].*,"
)
_ASKS_TO_SIMPLIFY = re.compile(r"\b(?:simpl|reduce|lowest terms)", re.IGNORECASE)
_BOLD = re.compile(r"\*\*[^*\n]{1,60}\*\*")
_BARE_NUMBERS = re.compile(r"\s*+(?:\$?-?\d[\d.]*+[,;]?+ ++)++\$?")
_DECADE = re.compile(r"\d{3}0s")
_YEAR = re.compile(r"(?:1[5-9]|20)\d\d")
_ASKS_FOR_BOUND = re.compile(
    r"\b(?:least|most|min|max|minimum|maximum|limit|fewest|needs?|must|have to|can|could|when)\b"
)


class Quantity(NamedTuple):
    values: tuple[Fraction, ...]  # 25% is 25 and 1/4
    unit: Unit | None
    slack: Fraction


@lru_cache(maxsize=4096)
def read(answer: str, loosely: bool = False) -> Quantity | None:
    """A key that is one number, perhaps with what it counts. `loosely` allows any other words."""
    text = strip_markup(SPLIT_NUMBER.sub("", answer)).text.strip(" $") if "\\" in answer else answer
    numbers = find_numbers(text)
    if (
        len(numbers) != 1
        or abs(numbers[0].value) >= HUGE
        or (_DECADE.fullmatch(text) and not loosely)
    ):
        return None
    (number,) = numbers
    unit, rest = unit_at(text, number.start, number.end), text[number.end :].strip(" .")
    counts = re.fullmatch(r"(?:[a-z]{2,}(?: [a-z]+)?)?", rest) and not number.unit
    alone = not (text[: number.start].strip(" +") or number.ordinal)
    if not loosely and not (alone and (counts or (unit and len(rest.split()) < 3))):
        return None
    digits = _ROUNDED.search(text)
    slack = (
        max(Fraction(1, 10 ** len(digits[1])), abs(number.value) / 10**12)
        if digits
        else Fraction(0)
    )
    values = (number.value, number.value / 100) if number.percent else (number.value,)
    return Quantity(values, unit, slack)


def fits(key: AnswerKey, answer: str) -> bool:
    return (answer.isdecimal() and len(answer) < MAX_DIGITS) or read(answer) is not None


def match(key: AnswerKey, reply: Statement) -> Answer | None:
    reading, text = Reading(reply, key.question), reply.text
    wanted = [quantity for one in key.answer if (quantity := read(one, loosely=True))]
    worked = key.worked or reading.marked or ("**" in reply.written and len(reading.mentions) > 2)
    said = _worked_out(reading, reply) if worked else _stated(key, wanted, reading, reply)
    if said is None:
        return None
    span, unit = said.span, unit_at(text, *said.span)
    values = [value for one in wanted for value in one.values]
    is_a_share = any(value and value / 100 in values for value in values)  # a key such as 25%
    other_share = is_a_share and (
        unit or (said.percent and said.value and said.value * 100 in values)
    )
    equal = any(_equal(said, unit, one, key) for one in wanted)
    if other_share or not equal or _is_a_part(key, reply, said, wanted):
        return Answer(span, False)
    rivals = [other for other in reading.mentions if _is_rival(other, said, reading, key)]
    bounded = BOUND.search(reply.around(span)[0]) and not _ASKS_FOR_BOUND.search(fold(key.question))
    faults = {
        Fault.DENIAL: said.denied
        and not re.search(r"\d≠", text[max(0, span.start - 9) : span.start]),  # 7!=
        Fault.HEDGE: bounded or said.unit == "ish",
        Fault.RETRACTION: reading.declined,
        Fault.SEVERAL: _ends_a_list(reply, said, rivals)
        or any(_said_alike(reply, reading, said, other) for other in rivals[:20] + rivals[-20:]),
    }
    return Answer(
        span, True, [other.span for other in rivals], next(filter(faults.get, faults), None)
    )


def _worked_out(reading: Reading, reply: Statement) -> Mention | None:
    """The marked number, else a bold one in the last sentence that has any, else the last."""
    if reading.marked or reading.answer is None:
        return reading.answer
    sentence = reply.sentence(reading.answer.start)
    start, end = reply.place(sentence)
    *_, bold = None, *_BOLD.finditer(reply.written, max(0, start - 2), end + 2)
    inside = (reading.mentions[place] for place in reversed(reading.places(*sentence)))
    return next(
        (m for m in inside if bold and reply.place(m.span).start in range(*bold.span())),
        reading.answer,
    )


def _stated(
    key: AnswerKey, wanted: list[Quantity], reading: Reading, reply: Statement
) -> Mention | None:
    """A short answer comes first and is then explained, unless it is worked out."""
    stated = [m for m in reading.mentions if not (m.operand or reading.is_pronoun(m))]
    # The 1 of "one week is 7 days" is the question's "a".
    fresh = [
        m for m in stated if m.value != 1 or not m.unit or f"a {m.unit}" not in key.question.lower()
    ]
    fresh = [m for m in fresh if m.result or m.value not in reading.given]
    fresh = [m for m in fresh if not (m.spelled and m.setting)] or fresh  # "the two numbers"
    dimensions = {quantity.unit.dimension for quantity in wanted if quantity.unit}
    units = ((m, unit_at(reply.text, *m.span)) for m in fresh if dimensions)
    fresh = [m for m, unit in units if unit and unit.dimension in dimensions] or fresh
    fresh = [m for m in fresh if not _YEAR.fullmatch(reply.text, *m.span)] or fresh
    if results := [m for m in fresh if m.result and m.value not in reading.given]:
        fresh = [m for m in fresh if m.start >= results[-1].start or not m.start]
        fresh = (
            fresh[-1:]
            if fresh[0].start and fresh[-1].start > reply.sentence(fresh[0].start).end
            else fresh
        )
    if not fresh:  # "7 times 1 is 7"
        fresh = stated if " or " in key.question else stated[-1:]
    chosen = most_direct(key, reply, [m.span for m in fresh])
    return next((m for m in fresh if m.span == chosen), None)


def _is_a_part(key: AnswerKey, reply: Statement, said: Mention, wanted: list[Quantity]) -> bool:
    """Whether it is only a term of something, or the sum that was set and not worked out."""
    box = next((mark for mark in reversed(reply.marks) if mark.style == "box"), None)
    insides = boxed(reply.written)[-1:] if box and box.start <= said.start < box.end else []
    insides = [one for one in insides if not (wanted[0].unit and one.endswith(said.unit or "\0"))]
    given = "/" in said.span.of(reply.text) and _ASKS_TO_SIMPLIFY.search(key.question)
    if given and said.span.of(reply.text) in strip_markup(key.question).text:
        return said.span.of(reply.text) not in key.answer
    if said.operand or any(_SYMBOL.search(_WORDS.sub("", inside)) for inside in insides):
        return True
    top, *more = re.split(r"[/^]", said.span.of(reply.text))
    unworked = (
        more and top.strip() in key.question and all(q.values[0].denominator == 1 for q in wanted)
    )
    return not key.worked and bool(
        unworked or (said.unit.endswith("ths") and said.unit != "months")
    )


def _equal(said: Mention, unit: Unit | None, wanted: Quantity, key: AnswerKey) -> bool:
    values, expected = said.readings, wanted.unit or asked_unit(key.question)
    if unit and expected and unit != expected and said.value is not None:
        value = converted(said.value, unit, expected) if wanted.unit else None
        values = () if value is None else (value,)
    elif (
        said.percent
        and len(wanted.values) == 1
        and not (key.worked or "percent" in fold(key.question))
    ):
        values = values[1:]
    return any(abs(value - one) <= wanted.slack for value in values for one in wanted.values)


def _is_rival(other: Mention, said: Mention, reading: Reading, key: AnswerKey) -> bool:
    """Not the steps that lead up to the answer, a check of it, or it in another form."""
    text = reading.text
    if (
        other.value is None
        or other.same(said)
        or other.denied
        or other.operand
        or reading.is_pronoun(other)
    ):
        return False
    lead = text[max(0, other.start - 40) : other.start]
    if (other.spelled and text.startswith("-", other.end)) or lead.endswith("≈ "):
        return False  # "one-digit", and "1/3 ≈ 0.33"
    if other.start < said.start:
        gap = text[other.end : said.start][:40].replace("boxed", "")
        is_a_side = said.result and not re.search(r"[a-z\n]{2}|[,;]", gap)
        sets_the_scene = other.value in reading.given and re.search(r"[a-z] $", lead)
        is_a_step = key.worked and lead.endswith(("from ", "+"))  # of a change, or of a column sum
        if other.result or is_a_side or sets_the_scene or is_a_step:
            return False
    else:
        since = text[max(said.end, other.start - 40) : other.end]
        uses = re.search(rf"(?<![\d.]){re.escape(said.span.of(text))} ?[-+*/x×]", since)
        if (
            uses
            or text.startswith((" =", "="), other.end)
            or (other.result and other.value in reading.given)
        ):
            return False
    one, two = unit_at(text, *other.span), unit_at(text, *said.span)
    return not (
        one and two and one != two and converted(other.value, one, two) in (said.value, None)
    )


def _ends_a_list(reply: Statement, said: Mention, rivals: list[Mention]) -> bool:
    """In "13, 8, 11 apples", the word counts them all."""
    start = reply.sentence(said.start).start
    bare = _BARE_NUMBERS.fullmatch(reply.text, start, said.start)
    return bool(bare) and any(start <= other.start < said.start for other in rivals)


def _said_alike(reply: Statement, reading: Reading, said: Mention, other: Mention) -> bool:
    """Whether two numbers are put in the same way: "It is 17. It is 18.", or "17 = 18"."""
    between = reply.text[said.end : other.start]
    if between.strip() == "=":
        return True
    if reading.marked:
        joined = " and " in between and other.start < reading.marked[-1].end
        return joined and other.unit == said.unit and other.value not in reading.given
    (lead, rest), (other_lead, other_rest) = reply.around(said.span), reply.around(other.span)
    same = lead == other_lead and rest.rstrip(".") == other_rest.rstrip(".")
    return same and bool(lead.strip("-* ")) and said.result == other.result
