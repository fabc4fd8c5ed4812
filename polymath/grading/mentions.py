"""The numbers in a reply, each with the part that it plays in the words around it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from polymath.grading.number_words import SCALES
from polymath.grading.numbers import HUGE, Number, find_numbers
from polymath.grading.text import Span

REACH = 80  # characters on either side of a number that can bear on it

_UNIT = r"(?: ?[^\W\d]{1,20}(?:/[^\W\d]{1,20})?){0,2}?"
_OPERATOR = re.compile(
    rf"{_UNIT}[)}} ]*(?:[-+*/×÷·^−–x]|\b(?:plus|minus|times|(?:divided|multiplied) by)\b)[({{ ]*"
)
_EQUALS = re.compile(rf"{_UNIT}[)}} ]*(?:[=≈]|\bequals\b) *(?:\\boxed\{{)?")
_DASH = re.compile(r" ?[a-z ]* [-−–] ")
_JOINED = re.compile(r"[/:,.]| ?/ ?")
_LABEL = re.compile(r"(?:\b(?:step|part|question|problem|method) |\[)$", re.IGNORECASE)
_LINE_START = re.compile(r"(?:^|\n)[ #]*$")
_LIST_STOP = re.compile(r"[.)] +[^\W\d]")
_FUNCTION_BEFORE = re.compile(r"[√^]\(?$")
_FUNCTION_AFTER = re.compile(
    r" ?(?:π|[*×] ?π|√|\^|squared\b|cubed\b|factorial\b|/\([a-z]\)|!\})|\d|\.\d"
)
_DENIAL = re.compile(
    r"(?:(?:\bnot|n['’]t|\bnever|\bcannot|\bnor|\bneither)"
    r"(?: (?:be|equal|to|have|get|exactly|really|actually|even|quite))*"
    r"|≠|\b(?:instead of|rather than|other than|anything but|except))[ $]*(?:\\boxed\{)?$",
    re.IGNORECASE,
)
_CALLED_WRONG = re.compile(
    r"[}$]*(?: [a-z]+)? (?:is|was|would be)"
    r"(?: wrong| incorrect|(?: not|n['’]t) (?:right|correct|it\b|the (?:\w+ )?answer))",
    re.IGNORECASE,
)
_SETTING = re.compile(r"\b(?:the|with|after|in|for|from|on|per|at|over|all) $", re.IGNORECASE)
_ASKED_SCALE = re.compile(rf"\b(?:how many|in) ({'|'.join(SCALES)})s?\b", re.IGNORECASE)
_NEXT_WORD = re.compile(r" ?([^\W\d_]{1,20})")


@dataclass(frozen=True)
class Mention:
    value: Fraction | None  # None for what is no rational: 1/0, 3:45, √2, 1e999999
    start: int
    end: int
    percent: bool
    spelled: bool
    unit: str  # the next word, in lower case
    operand: bool  # it is added, multiplied and so on, so it is not itself a result
    result: bool  # an equals sign joins it to the number before
    denied: bool
    setting: bool  # it says when, or with what: "after 3 days", "the 6 bags"

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)

    @property
    def readings(self) -> tuple[Fraction, ...]:
        """25% answers "what percentage?" as 25, and "what share?" as 1/4."""
        if self.value is None:
            return ()
        return (self.value, self.value / 100) if self.percent else (self.value,)

    def same(self, other: "Mention") -> bool:
        return any(value in other.readings for value in self.readings)


def find_mentions(text: str, question: str = "") -> list[Mention]:
    """Every quantity in plain text. Ordinals and the numbers of steps are not quantities."""
    scale = found[1].lower() if (found := _ASKED_SCALE.search(question)) else ""
    numbers = list(_whole_numbers(text))
    ends = [0, *(number.end for number in numbers)]
    starts = [*(number.start for number in numbers), len(text)]
    gaps = [text[end:start] for end, start in zip(ends, starts, strict=True)]
    inner = range(1, len(numbers))
    operated = [False, *(_operates(numbers[p - 1], gaps[p], gaps[p + 1]) for p in inner), False]
    equated = [False, *(len(gaps[p]) <= REACH and bool(_EQUALS.fullmatch(gaps[p])) for p in inner)]
    mentions = []
    for place, number in enumerate(numbers):
        before, after = gaps[place][-REACH:], gaps[place + 1][:REACH]
        value: Fraction | None = number.value
        if scale and text[number.start : number.end].lower().endswith(scale):
            value = number.value / SCALES[scale]  # "How many dozen?" "7 dozen."
        inexact = _FUNCTION_BEFORE.search(before) or _FUNCTION_AFTER.match(text, number.end)
        if inexact or "π" in number.unit or abs(number.value) >= HUGE:
            value = None
        word = _NEXT_WORD.match(after)
        mentions.append(
            Mention(
                value,
                number.start,
                number.end,
                number.percent,
                number.spelled,
                unit=number.unit or (word[1].lower() if word else ""),
                operand=operated[place] or operated[place + 1],
                result=equated[place],
                denied=bool(_DENIAL.search(before) or _CALLED_WRONG.match(after)),
                setting=bool(word and _SETTING.search(before[-8:])),
            )
        )
    return mentions


def _operates(left: Number, gap: str, next_gap: str) -> bool:
    """Whether the text between two numbers adds them, multiplies them and so on."""
    if gap == " of ":
        share = left.percent or left.value < 1
        return share and (next_gap == " is " or bool(_EQUALS.match(next_gap)))
    # In "= 18 dollars - 9 eggs were sold today", nothing is being subtracted.
    remark = _DASH.fullmatch(gap[:REACH]) and next_gap.partition("=")[0].count(" ") > 3
    return len(gap) <= REACH and bool(_OPERATOR.fullmatch(gap)) and not remark


def _whole_numbers(text: str) -> Iterator[Number]:
    """The pieces of "1/0", "3:45" or "18,5" come out as one number, too large to be read."""
    held: Number | None = None
    for number in find_numbers(text):
        ordinal = number.ordinal and number.value.denominator == 1  # "1/3rd" is a third
        if ordinal or _is_label(text, number):
            continue
        if held and not held.spelled and _JOINED.fullmatch(text, held.end, number.start):
            ends_a_term = held.unit or held.percent or number.currency or number.value < 0
            chained = text.count("/", max(held.start, number.end - REACH), number.end) > 1
            if not (
                ends_a_term
                or number.spelled
                or (chained and number.value and " " in text[held.end])
            ):
                held = Number(HUGE, held.start, number.end)
                continue
        if held:
            yield held
        held = number
    if held:
        yield held


def _is_label(text: str, number: Number) -> bool:
    before = text[max(0, number.start - 12) : number.start]
    if label := _LABEL.search(before):
        cited = len(before) > 1 and before[-2] in ".!" and text.startswith("]", number.end)
        return label[0] != "[" or cited
    # "1. Add them" opens a list. "18. She sold them all" is an answer with a remark.
    if not (_LINE_START.search(before) and _LIST_STOP.match(text, number.end)):
        return False
    nearby = text[max(0, number.start - 10 * REACH) : number.end + 10 * REACH]
    place = number.value
    return 0 < place < 100 and any(
        re.search(rf"(?m)^[ #]*{other}[.)] ", nearby) for other in (place - 1, place + 1)
    )
