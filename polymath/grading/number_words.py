"""Read English number words: "three thousand six hundred", "twenty-first", "two and a half"."""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
UP_TO_TWENTY = (*_SMALL.split(), "twenty")
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SMALL_ORDINALS = (
    "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth "
    "thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth"
)
_CARDINALS = {word: value for value, word in enumerate(_SMALL.split())} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), 2)
}
SCALES = {
    "dozen": 12,
    "hundred": 100,
    "thousand": 10**3,
    "million": 10**6,
    "billion": 10**9,
    "trillion": 10**12,
}
_ORDINALS = (
    {word: value for value, word in enumerate(_SMALL_ORDINALS.split())}
    | {f"{word[:-1]}ieth": _CARDINALS[word] for word in _TENS.split()}
    | {"hundredth": 100, "thousandth": 1000}
)
_PARTS = {"half": 2, "halves": 2, "quarter": 4, "quarters": 4} | {
    word + plural: value for word, value in _ORDINALS.items() if value > 2 for plural in ("", "s")
}
_OPENERS = frozenset({*_CARDINALS, *_ORDINALS, *SCALES, "half"})
_VOCABULARY = _OPENERS | {*_PARTS, "a", "an", "and", "point"}
_LETTERS = re.compile(r"[^\W_]++(?:['’][^\W_]++)?")
_CENTURIES = range(10, 21)
_MAX_WORDS = 40  # in one number, which keeps a long run of number words linear


def spelled_numbers(text: str) -> Iterator[tuple[Fraction, int, int, bool]]:
    """Each number's value, start and end, and whether it is an ordinal."""
    if _OPENERS.isdisjoint(_LETTERS.findall(text.lower())) and "quarter" not in text.lower():
        return
    for run in _runs(text):
        names = [match[0].lower() for match in run]
        place = 0
        while place < len(run):
            value, used, ordinal = _read(names[place : place + _MAX_WORDS])
            if used:
                yield value, run[place].start(), run[place + used - 1].end(), ordinal
            place += used or 1


def _runs(text: str) -> Iterator[list[re.Match[str]]]:
    """Stretches of number words with one space or hyphen between each and the next."""
    run: list[re.Match[str]] = []
    for match in _LETTERS.finditer(text):
        if match[0].lower() not in _VOCABULARY:
            continue
        if run and text[run[-1].end() : match.start()] not in (" ", "-", "‑", "–"):
            yield run
            run = []
        run.append(match)
    yield run


def _read(names: Sequence[str]) -> tuple[Fraction, int, bool]:
    """The number that `names` start with, how many words it takes, and whether it is an ordinal."""
    names = [*names, "", "", "", ""]  # so that looking ahead needs no bounds check
    if names[0] == "half":
        scale = SCALES.get(names[2]) if names[1] == "a" else None
        return Fraction(scale or 1, 2), 3 if scale else 1, False
    if names[0] in ("a", "an") and names[1] in ("half", "quarter"):
        return Fraction(1, _PARTS[names[1]]), 2, False
    whole, used, ordinal = _whole(names)
    value = Fraction(whole)
    if ordinal or not used:
        return value, used, ordinal
    if used == 1 and whole in _CENTURIES and _CARDINALS.get(names[1], 0) >= 20:
        units = _CARDINALS.get(names[2], 0)
        if 0 < units < 10:  # "nineteen forty-five"
            return Fraction(100 * whole + _CARDINALS[names[1]] + units), 3, False
    if names[used] in _PARTS:
        return value / _PARTS[names[used]], used + 1, False
    if names[used] == "and" and names[used + 2] in _PARTS:
        if count := 1 if names[used + 1] == "a" else _CARDINALS.get(names[used + 1]):
            value += Fraction(count, _PARTS[names[used + 2]])
            used += 3
    elif names[used] == "point" and _CARDINALS.get(names[used + 1], 10) < 10:
        point = used
        used += 1
        while (digit := _CARDINALS.get(names[used], 10)) < 10:
            value += Fraction(digit, 10 ** (used - point))
            used += 1
    if value != whole and names[used] in SCALES:
        return value * SCALES[names[used]], used + 1, False
    return value, used, False


def _whole(names: Sequence[str]) -> tuple[int, int, bool]:
    total = group = used = 0
    room = 10**15  # the next word must be worth less than this: "twenty one", but not "one twenty"
    last_scale = 10**15
    for place, name in enumerate(names):
        value = _CARDINALS.get(name, _ORDINALS.get(name))
        if place == 0 and name == "a" and names[1] in SCALES:
            continue
        if name == "and" and used == place and place and names[place - 1] in SCALES:
            continue
        if name in SCALES and (used == place or not used):
            scale = SCALES[name]
            if scale <= 100 and group < 100 and (group or not total):
                group, room = (group or 1) * scale, 100 if scale == 100 else 0
            elif 100 < scale < last_scale and (group or not total):
                total, group, room, last_scale = total + (group or 1) * scale, 0, scale, scale
            else:
                break
        elif value is not None and value < room and (value or not used):
            if name in _ORDINALS:
                return total + group + value, place + 1, True
            group, room = group + value, 10 if value >= 20 else 0
        else:
            break
        used = place + 1
    return total + group, used, False
