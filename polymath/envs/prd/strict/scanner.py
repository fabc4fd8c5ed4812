"""Turn a sentence into tokens: words, set phrases, amounts and marks, each with a role."""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache

from polymath.envs.prd.strict.context import in_context
from polymath.envs.prd.strict.lexicon import lexicon, look_up, undisguised
from polymath.envs.prd.strict.tokens import ONE, Amount, Token
from polymath.grading.numbers import Number, find_numbers
from polymath.grading.text import Word, words

_COUNT_WORDS = {"single": 1, "triple": 3, "third": 3} | dict.fromkeys(
    ("double", "second", "another", "multi", "multiple", "several", "many"), 2
)
_LONGEST_NUMBER_WORD = 12
_LONGEST_PHRASE = 8  # words
_LONGEST_REMEMBERED = 120  # characters
_WEAKENING = ("hedge", "may", "retraction")  # a stray comma does not undo such a phrase
_THOUSANDS = ("k", "grand")
_CONTRACTED = {"cannot": "can", "can't": "can", "won't": "will", "shan't": "shall", "dont": "do"}
_SYMBOL = re.compile(r"[<>!]=|(?<=\s)[-–]++(?=\s)|—|[-=]>|\S")
_SPACED_THOUSANDS = re.compile(r" (?<=\d )(?=000\b)")
_BREAK = re.compile(r"[,;:()]")
_LIST_NUMBER = re.compile(r"^\d\d?\.$|\d\d?(?:\)|\.\s)")


def tokenize(sentence: str) -> Sequence[Token]:
    return _remembered(sentence) if len(sentence) <= _LONGEST_REMEMBERED else _scan(sentence)


@lru_cache(maxsize=8192)
def _remembered(sentence: str) -> Sequence[Token]:
    """The PRDs of a group, and a draft and its final, share most of their sentences."""
    return _scan(sentence)


def _scan(sentence: str) -> Sequence[Token]:
    sentence = _SPACED_THOUSANDS.sub("\u00a0", sentence)
    found = words(sentence)
    texts = [undisguised(word.text) for word in found]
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
    return tuple(in_context([token for token in tokens if token.role != "filler"]))


@lru_cache(maxsize=20_000)
def _may_count(word: str) -> bool:
    return not word.isalpha() or bool(find_numbers(word))


def _numbers_by_word(sentence: str, found: list[Word]) -> dict[int, Number]:
    numbers: dict[int, Number] = {}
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
    text, (_, start, end) = texts[place], found[place]
    for phrase, length in _phrases_at(texts, place) if (text,) in known.beginnings else ():
        stop = found[place + length - 1].end
        weakens = phrase in known.phrases and known.phrases[phrase].role in _WEAKENING
        if weakens or not _BREAK.search(sentence, start, stop):
            if phrase in known.idioms:
                plain = tokenize(known.idioms[phrase])
                return [token._replace(start=start, end=stop) for token in plain], length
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


def _phrases_at(texts: list[str], place: int) -> list[tuple[tuple[str, ...], int]]:
    """The phrases that start here, longest first, and how many words each takes."""
    known = lexicon()
    found = []
    phrase: tuple[str, ...] = ()
    for length, text in enumerate(texts[place : place + _LONGEST_PHRASE], 1):
        text = "to" if phrase and text == "too" else text
        if (*phrase, text) in known.beginnings:
            phrase = (*phrase, text)
            if phrase in known.phrases or phrase in known.idioms:
                found.append((phrase, length))
        elif known.words.get(text) != "filler":  # "when really convenient" is still a hedge
            break
    return found[::-1]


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
    if next_word() in ("us", "american"):  # dollars
        end, after = found[after].end, after + 1
    if not unit and next_word() in units:
        unit, end, after = found[after].text, found[after].end, after + 1
    dimension = "%" if number.percent else number.currency or unit
    if unit in units:
        dimension, value = units[unit][0], value * units[unit][1]
    if found[place].start < number.end < found[place].end:  # only the start of the word was read
        dimension = "other"
    if value == 0 and not dimension:
        return [Token("no", "no", "", "no", number.start, end)], after - place
    stem = ONE if value == 1 and not dimension else ""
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
