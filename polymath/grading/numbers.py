"""Find the numbers in a text, in digits or in words, as exact fractions.

A number is always taken whole: "-70", "70.5", "70 million" and "1/70" do not contain 70.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

from polymath.grading.number_words import SCALES, spelled_numbers

MAX_DIGITS = 300
# Any number too large to read. It still counts as a number, but `parse_number` refuses it.
HUGE = Fraction(10) ** MAX_DIGITS


@dataclass(frozen=True)
class Number:
    value: Fraction  # scale and sign included; "20%" is 20
    start: int
    end: int
    currency: str = ""  # the symbol in front, as in "$50k"
    percent: bool = False
    ordinal: bool = False  # "3rd", "third"
    spelled: bool = False  # written in words
    unit: str = ""  # letters joined to the digits, in lower case: "70kg", "2FA", "1960s"


_VULGAR = "¼½¾⅐⅑⅒⅓⅔⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"
_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_PLAIN_POWER = str.maketrans(_SUPERSCRIPTS + "⁻−", "0123456789--", "^(){}")
_POWER = rf"\^[({{]?[-−]?\d++[)}}]?|⁻?[{_SUPERSCRIPTS}]++"
_RUN = r"\d++(?:[.,]\d++|(?:[\u00a0\u2009\u202f]|\{,\})\d{3}(?!\d))*+"
_DIGITS = re.compile(
    rf"""
    (?=[-−–$€£¥₹.\d\\{_VULGAR}])
    (?P<sign>(?<![\w)\]%\-–])[-−–])? (?:(?P<currency>[$€£¥₹])\ ?(?P<late_sign>[-−])?)?
    (?:
        \\[dt]?frac\{{(?P<top>\d++)\}}\{{(?P<bottom>\d++)\}}
      | (?P<date>\d++(?:/\d++){{2,}}+)
      | (?:(?P<whole>\d++)\ ?)?(?P<vulgar>[{_VULGAR}])
      | (?P<mixed>\d++)\ (?P<over>\d{{1,2}})/(?P<under>\d{{1,2}})(?![\d/]|[.,]\d)
      | (?P<run>{_RUN}|(?<![\w.])\.{_RUN})
        (?: \ ?[/⁄]\ ?(?P<divisor>{_RUN})
          | (?:[eE](?P<exponent>[-+]?\d++)|\ ?[x×*]\ ?10(?P<tens>{_POWER}))
          | (?P<power>{_POWER})
        )?
    )
    (?P<scales>(?:[\ -]?(?i:{"|".join(SCALES)})\b){{0,3}})
    (?P<letters>[^\W\d_]*+)
    """,
    re.VERBOSE,
)
_GROUPED = re.compile(r"(?:\d{1,3}(?:,\d{3})++|\d{1,2}(?:,\d\d)+,\d{3}|\d*+)(?:\.\d++)?")
_GROUP_SEPARATOR = re.compile(r"[\u00a0\u2009\u202f]|\{,\}")
_PIECE = re.compile(r"\d++(?:\.\d++)*+")
_PERCENT = re.compile(r" ?(?:\\?%|per ?cent\b)", re.IGNORECASE)
# Digits read their own minus sign, so the bare sign here is for words: "-six".
_SIGN_WORD = re.compile(r"\b(?:minus|negative) $|(?<![^\s(=])[-−]$", re.IGNORECASE)
_SCALE_LETTERS = {"k": 10**3, "K": 10**3, "M": 10**6, "bn": 10**9, "B": 10**9}
_MONEY_LETTERS = {**_SCALE_LETTERS, "m": 10**6, "mm": 10**6, "b": 10**9}
_ORDINAL_LETTERS = ("st", "nd", "rd", "th")


def find_numbers(text: str) -> list[Number]:
    """Every number in `text`, in order. Digits inside a word, as in "H2O", are not one."""
    found: list[Number] = []
    spelled = (
        Number(value, start, end, ordinal=ordinal, spelled=True)
        for value, start, end, ordinal in spelled_numbers(text)
    )
    for number in sorted([*_in_digits(text), *spelled], key=lambda number: number.start):
        last_end = found[-1].end if found else -2
        if number.start < last_end:  # the "million" of "70 million"
            continue
        sign = _SIGN_WORD.search(text, max(0, number.start - 9), number.start)
        if sign and sign.start() > last_end + 1:  # "10 minus 3" is a subtraction
            number = replace(number, value=-number.value, start=sign.start())
        if percent := _PERCENT.match(text, number.end):
            number = replace(number, percent=True, end=percent.end())
        found.append(number)
    return found


def parse_number(text: str) -> Number | None:
    """The number that `text` is, if it is one number and nothing more."""
    numbers = find_numbers(text)
    if len(numbers) != 1 or numbers[0].unit or abs(numbers[0].value) >= HUGE:
        return None
    rest = text[: numbers[0].start] + text[numbers[0].end :]
    return None if rest.strip(" \t\r\n.+") else numbers[0]


def _in_digits(text: str) -> Iterator[Number]:
    for match in _DIGITS.finditer(text):
        start, end = match.span()
        if (
            start
            and text[start - 1].isalpha()
            and not match["currency"]
            and not _times(text, start)
        ):
            continue
        value = _value(match)
        if value is None:  # "1,2,3" and "4/7/1776" are several numbers, and "1.2.3" is none
            for piece in _PIECE.finditer(text, start, end):
                if (value := _decimal(piece[0])) is not None:
                    yield Number(value, *piece.span())
            continue
        for scale in re.findall(r"\w+", match["scales"]):
            value *= SCALES.get(scale.casefold(), 1)
        currency, letters = match["currency"] or "", match["letters"]
        factor = (_MONEY_LETTERS if currency else _SCALE_LETTERS).get(letters)
        ordinal = letters.lower() in _ORDINAL_LETTERS
        if factor:
            value *= factor
        if match["sign"] or match["late_sign"]:
            value = -value
        unit = "" if factor or ordinal else letters.lower()
        yield Number(value, start, end, currency, ordinal=ordinal, unit=unit)


def _times(text: str, start: int) -> bool:
    """Whether the letter before `start` is the x of "60x60"."""
    return start > 1 and text[start - 1] in "xX" and text[start - 2].isdigit()


def _value(match: re.Match[str]) -> Fraction | None:
    if match["date"]:
        return None
    if match["top"]:
        return _ratio(match["top"], match["bottom"])
    if match["vulgar"] or match["mixed"]:
        over, under = match["over"], match["under"]
        if match["vulgar"]:
            over, under = unicodedata.normalize("NFKD", match["vulgar"]).split("⁄")
        part, whole = _ratio(over, under), _decimal(match["whole"] or match["mixed"] or "0")
        return None if part is None or whole is None else whole + part
    if match["divisor"]:
        return _ratio(match["run"], match["divisor"])
    value = _decimal(match["run"])
    power = match["power"] or match["tens"] or match["exponent"]
    if value is None or not power:
        return value
    factor, base = (Fraction(1), value) if match["power"] else (value, Fraction(10))
    power = power.translate(_PLAIN_POWER)
    if len(power) > 4 or abs(int(power)) * len(str(base)) > 2 * MAX_DIGITS:
        return HUGE
    return factor * base ** int(power) if base else base


def _ratio(top: str, bottom: str) -> Fraction | None:
    numerator, denominator = _decimal(top), _decimal(bottom)
    if numerator is None or not denominator:
        return None
    return HUGE if HUGE in (numerator, denominator) else numerator / denominator


def _decimal(run: str) -> Fraction | None:
    if len(run) <= MAX_DIGITS and run.isdecimal():
        return Fraction(int(run))
    run = _GROUP_SEPARATOR.sub(",", run)
    if not _GROUPED.fullmatch(run):
        return None
    whole, _, decimals = run.replace(",", "").partition(".")
    if len(whole) + len(decimals) > MAX_DIGITS:
        return HUGE
    return Fraction(int(whole + decimals), 10 ** len(decimals))
