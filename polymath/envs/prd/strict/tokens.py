"""Turn a sentence into tokens: words, set phrases, amounts and marks, each with a role."""

import re
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from polymath.envs.prd.strict.lexicon import lexicon, look_up
from polymath.grading.numbers import Number, find_numbers
from polymath.grading.text import Word, words

ONE = "1"  # the stem of "one", "1" and "single"
_COUNT_WORDS = {"single": 1, "triple": 3, "third": 3} | dict.fromkeys(
    ("double", "second", "another", "multi", "multiple", "several", "many"), 2
)
_LONGEST_NUMBER_WORD = 12
_THOUSANDS = ("k", "grand")
_CONTRACTED = {"cannot": "can", "can't": "can", "won't": "will", "shan't": "shall", "dont": "do"}
_SYMBOL = re.compile(r"[<>!]=|(?<=\s)[-–]++(?=\s)|—|[-=]>|\S")
_BREAK = re.compile(r"[,;:()]")
_LIST_NUMBER = re.compile(r"^\d\d?\.$|\d\d?(?:\)|\.\s)")


class Amount(NamedTuple):
    value: Fraction
    dimension: str  # "$", "%", "time" and so on; empty for a bare number


class Token(NamedTuple):
    role: str
    stem: str
    form: str  # empty unless it can be a verb
    text: str
    start: int
    end: int
    amount: Amount | None = None


def tokenize(sentence: str) -> list[Token]:
    found = words(sentence)
    texts = [word.text for word in found]
    numbers = _numbers_by_word(sentence, found)
    tokens: list[Token] = []
    unbracketed = "(" not in sentence
    place = done = 0
    while place < len(found):
        new, used = _read(sentence, found, texts, place, numbers.get(place))
        gap = sentence[done : new[0].start]
        if gap not in (" ", "-", ""):
            tokens += _marks(gap, done, tokens[-1] if tokens else None)
        starts_item = not tokens or tokens[-1].role in ("comma", "end", "colon", "bracket", "and")
        marker = _LIST_NUMBER.match(sentence, new[0].start) if new[0].amount else None
        if not (marker and (starts_item or (marker[0].endswith(")") and unbracketed))):
            tokens += new
        place += used
        done = new[-1].end
    if sentence[done:] not in ("", "."):
        tokens += _marks(sentence[done:], done, tokens[-1] if tokens else None)
    return list(_in_context([token for token in tokens if token.role != "filler"]))


@lru_cache(maxsize=20_000)
def _may_count(word: str) -> bool:
    return not word.isalpha() or bool(find_numbers(word))


def _numbers_by_word(sentence: str, found: list[Word]) -> dict[int, Number]:
    numbers = {}
    place = 0
    # Most sentences have no number, and looking for one is the slowest step.
    plain = not any(_may_count(word.text[:_LONGEST_NUMBER_WORD]) for word in found)
    for number in () if plain else find_numbers(sentence):
        while place < len(found) and found[place].end <= number.start:
            place += 1
        if not number.ordinal:
            numbers.setdefault(place, number)
    return numbers


def _read(
    sentence: str, found: list[Word], texts: list[str], place: int, number: Number | None
) -> tuple[list[Token], int]:
    """The tokens that start at this word, and how many words they take."""
    known = lexicon()
    text, start, end = found[place]
    for length in range(min(known.longest_phrase.get(text, 0), len(found) - place), 0, -1):
        phrase = tuple(texts[place : place + length])
        if phrase in known.phrases:
            stop = found[place + length - 1].end
            if not _BREAK.search(sentence, start, stop):
                return [Token(*known.phrases[phrase], " ".join(phrase), start, stop)], length
    if number and (not number.unit or number.unit in known.units or number.currency):
        return _read_amount(found, place, number)
    if text in _COUNT_WORDS:
        count = _COUNT_WORDS[text]
        return [Token("amount", str(count), "", text, start, end, Amount(Fraction(count), ""))], 1
    if text in _CONTRACTED or text.endswith("n't"):
        verb = _CONTRACTED.get(text, text[:-3])
        return [Token(*look_up(verb), verb, start, end), Token("not", "not", "", "", start, end)], 1
    text = text if text in known.words else text.removesuffix("'s")
    return [Token(*look_up(text), text, start, end)], 1


def _read_amount(found: list[Word], place: int, number: Number) -> tuple[list[Token], int]:
    after = place + 1
    while after < len(found) and found[after].start < number.end:
        after += 1
    value, end, unit = number.value, max(number.end, found[after - 1].end), number.unit

    def next_word() -> str:
        return found[after].text if after < len(found) and found[after].start == end + 1 else ""

    if next_word() in _THOUSANDS:
        value, end, after = value * 1000, found[after].end, after + 1
    units = lexicon().units
    if not unit and next_word() in units:
        unit, end, after = found[after].text, found[after].end, after + 1
    dimension = "%" if number.percent else number.currency or unit
    if unit in units:
        dimension, value = units[unit][0], value * units[unit][1]
    if found[place].start < number.end < found[place].end:  # only the start of the word was read
        dimension = "other"
    if (value, dimension) == (0, ""):
        return [Token("no", "no", "", "no", number.start, end)], after - place
    stem = ONE if (value, dimension) == (1, "") else ""
    start = min(number.start, found[place].start)
    return [Token("amount", stem, "", "", start, end, Amount(value, dimension))], after - place


def _marks(gap: str, start: int, before: Token | None) -> Iterator[Token]:
    for match in _SYMBOL.finditer(gap):
        mark = match[0]
        if mark == "+":  # "$50k+" is a floor, and "this + that" a list
            joined = before and before.amount and not match.start()
            role = "floor" if joined else "and"
        elif mark.strip("-–—=>") == "" and mark not in lexicon().symbols:
            role = "colon" if mark != "-" or match.start() else ""
        else:
            role = lexicon().symbols.get(mark, "")
        if role:
            yield Token(role, mark, "", mark, start + match.start(), start + match.end())


def _is_a_gloss(after: list[Token]) -> bool:
    return (
        len(after) == 2 and after[0].role in ("noun", "unknown", "amount") and after[1].text == ")"
    )


def _in_context(tokens: list[Token]) -> Iterator[Token]:
    """Settle the few words whose role depends on the next one."""
    closing = -1
    for place, token in enumerate(tokens):
        if token.role in ("noun", "unknown", "amount") or place == closing:
            yield from (token,) if place != closing else ()
            continue
        following = tokens[place + 1].role if place + 1 < len(tokens) else "end"
        if token.text == "only" and following in ("amount", "cap", "determiner"):
            continue  # "only one click"
        if token.text == "(" and place and _is_a_gloss(tokens[place + 1 : place + 3]):
            closing = place + 2  # "2FA (biometric)" reads as "2FA with biometric"
            yield token._replace(role="preposition", text="with")
        elif token.stem == "do" and following == "not":
            yield token._replace(role="modal", form="")
        elif token.text == "about" and following == "amount":
            yield token._replace(role="hedge")
        elif token.text == "that" and (place == 0 or following in ("end", "comma", "referent")):
            yield token._replace(role="referent")
        else:
            yield token
