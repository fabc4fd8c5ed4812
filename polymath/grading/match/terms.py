"""A text's words in the form in which spellings are compared, and a key among them."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from polymath.grading.english import ARTICLES, TITLES, is_function_word, stem
from polymath.grading.numbers import find_numbers
from polymath.grading.text import words

_ROMAN = "II III IV V VI VII VIII IX X XI XII XIII XIV XV XVI XVII XVIII XIX XX XXI XXII XXIII"
_NUMERALS = {name: str(value) for value, name in enumerate(_ROMAN.split(), 2) if len(name) > 1}
_SIGN = re.compile(r"\+\+?(?![\w+])|#(?!\w)|-(?![\w-]| \w)")  # as in C++, C# and O-
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af]")  # scripts that join words
_PLURAL = re.compile(r"(?<=\w\w)(?:(?<=[sxz])es|(?<=[cs]h)es|(?<=[^s])'?s)$|'s?$")
_SHORT_FORMS = {"mt": "mount", "st": "saint"}
_SKIPPED = ARTICLES | {"and", "of"}
_REMARK = re.compile(r"(?<=\w) \([^()]*\)|,? [JS]r\b\.?|, (?:who|which)\b.*")
_DESCRIBED = re.compile(r"(?:[a-z]+ )+((?:[A-Z][\w.'-]* ?){2,})")  # "the painter Ana Ruiz"
_MOST_STRANGERS = 2  # middle names, or other words among the key's
_LONG_KEY = 4  # words, of which a third may then be left out


class Term(NamedTuple):
    text: str  # folded, singular, and in digits if it is a number
    word: str  # only folded
    stem: str
    start: int
    end: int
    capital: bool
    gap: str  # what stands between it and the term before


class Found(NamedTuple):
    """A stretch of a reply's terms that gives the key."""

    places: range
    whole: bool  # or else only the end of a name, such as a surname
    key: Sequence[Term]


class _Form(NamedTuple):
    terms: tuple[Term, ...]
    joined: str
    is_name: bool
    ordered: bool  # or else it is a list, or a name that may be turned round


def split_terms(text: str) -> list[Term]:
    numbers = {n.start: n for n in find_numbers(text) if not (n.unit or n.currency or n.percent)}
    found = words(text if text.isascii() else _UNSPACED.sub(" ", text))
    letters = [] if text.isascii() else [(m[0], *m.span()) for m in _UNSPACED.finditer(text)]
    terms: list[Term] = []
    done = 0
    for word, start, end in sorted([*found, *letters], key=lambda word: word[1]):
        if start < done:
            continue
        plain = _NUMERALS.get(text[start:end]) or _singular(word)
        if (number := numbers.get(start)) and number.end >= end and word != "second":
            plain, end = str(number.value), number.end
        elif len(word) <= 2 and (sign := _SIGN.match(text, end)):
            plain = word = word + sign[0]
            end = sign.end()
        terms.append(
            Term(
                plain,
                word,
                stem(word.removesuffix("'s")),
                start,
                end,
                text[start].isupper(),
                text[done:start],
            )
        )
        done = end
    return terms


@lru_cache(maxsize=50_000)
def _singular(word: str) -> str:
    plain = _PLURAL.sub("", re.sub(r"(?<=\w\w)ies$", "y", word))
    return _SHORT_FORMS.get(word) or plain.replace("'", "")


@lru_cache(maxsize=20_000)
def _forms(answer: str) -> list[_Form]:
    """The key as it is, without its remarks, and each of the alternatives that it lists."""
    bare = _REMARK.sub("", answer)
    options = [] if " or not" in bare else re.split(r",? or ", bare)
    described = _DESCRIBED.fullmatch(bare)
    forms = []
    for text in dict.fromkeys([answer, bare, *options, described[1] if described else bare]):
        every = split_terms(text)
        terms = [
            t for t in every if t.word not in _SKIPPED or (t.word == "a" and t.capital and t.start)
        ]
        if terms := terms or every:
            capitals = terms[0].capital and terms[-1].capital and terms[-1].text[1:].isalpha()
            is_name = capitals and 1 < len(terms) == len(every) <= 4 and "," not in text
            is_a_date = len(terms) <= 3 and re.search(r"\d(?!\d*:)(?<!:\d)", text)
            is_name = is_name and (terms[-2].capital or _is_a_particle(terms[-2]))
            ordered = not (is_name or is_a_date or re.search(r"[,&;/]|\b(?:and|of)\b", text))
            forms.append(
                _Form(tuple(terms), "".join(term.text for term in terms), is_name, ordered)
            )
    return forms


def _is_a_particle(term: Term) -> bool:
    """As in "Vincent van Gogh", and not in "Paris to London"."""
    return len(term.word) <= 3 and not is_function_word(term.word)


def find_key(answer: str, terms: Sequence[Term], asked: frozenset[str]) -> Iterator[Found]:
    said = {term.text for term in terms}
    for key, joined, is_name, ordered in _forms(answer):
        needed = _needed(key, asked) if any(term.text in said for term in key) else set()
        for place, term in enumerate(terms):
            last = _spelled(terms, place, joined, key) if joined[0] == term.text[:1] else None
            if last is None and term.text in needed:
                last = _gathered(terms, place, needed, key)
                if ordered and not _in_order(terms[place : (last or 0) + 1], key, needed):
                    last = None
            if last is not None:
                yield Found(range(place, last + 1), True, key)
            elif is_name and term.word == key[-1].word and term.stem not in asked:
                yield Found(range(place, place + 1), False, key)


def _in_order(said: Sequence[Term], key: Sequence[Term], needed: set[str]) -> bool:
    """A long key may be reworded, but who does what to whom must stay."""
    if len(needed) >= _LONG_KEY:
        actors = {t.text for t in key if t.capital or t.text.isdigit()}
        needed = needed & actors & {t.text for t in said}
    return [t.text for t in said if t.text in needed] == [t.text for t in key if t.text in needed]


def _needed(key: Sequence[Term], asked: frozenset[str]) -> set[str]:
    """The question's words need not be said again: "the Pacific", for the largest ocean."""
    new = [t for t in key if t.text.isdigit() or not (t.stem in asked or _is_title(t, key))]
    new = [
        t
        for t in new
        if len(t.word) == 1
        or not (
            is_function_word(t.word)
            or (t.word.endswith("ly") and not t.capital and t is not key[-1])
        )
    ]
    if (
        len(key) == 2
        and new == [key[-1]]
        and key[0].capital
        and key[0].word not in TITLES
        and len(new[0].word) > 1
    ):
        return {term.text for term in key}  # but what is left of a name may be a surname, or "City"
    return {term.text for term in new}


def _is_title(term: Term, key: Sequence[Term]) -> bool:
    """At a name's end such a word is a surname."""
    name = [one for one in key if one.word not in ("jr", "sr")]
    return term.word in TITLES and term not in name[-1:]


def _spelled(terms: Sequence[Term], place: int, joined: str, key: Sequence[Term]) -> int | None:
    """Where the key ends, if it starts here. Spaces are free, as in "thigh bone"."""
    said = ""
    for last in range(place, min(len(terms), place + 2 * len(key) + 3)):
        term = terms[last]
        if joined in (said + term.text, said + term.word):
            # "He" the element is not "he", unless the reply says nothing else.
            needs_capital = len(key) == 1 and is_function_word(term.word) and len(terms) > 1
            return None if needs_capital and key[0].capital and not term.capital else last
        piece = next((p for p in (term.word, term.text) if joined.startswith(said + p)), None)
        if piece is None and (last == place or term.word not in _SKIPPED):
            return None
        said += piece or ""
    return None


def _gathered(
    terms: Sequence[Term], place: int, needed: set[str], key: Sequence[Term]
) -> int | None:
    """Where the needed words end, if they are all near here, in any order."""
    is_a_phrase = not all(t.capital for t in key) and sum("," in t.gap for t in key) < 2
    spare = len(needed) // 3 if len(needed) >= _LONG_KEY and is_a_phrase else 0
    missing, own, strangers, end = set(needed), {term.text for term in key}, 0, place
    for last in range(place, min(len(terms), place + 2 * len(key) + _MOST_STRANGERS)):
        term = terms[last]
        ends = re.search(r"[.!?;]\s", term.gap) and len(terms[last - 1].word) > 1
        if last > place and (term.word in ("or", "nor") or ends):
            break
        if (
            term.text not in own
            and term.word not in _SKIPPED
            and not ("\n" in term.gap and term.word.isdigit())
        ):
            listed = "," in term.gap or terms[last - 1].word == "and"
            if listed and term.word not in TITLES:
                strangers += _MOST_STRANGERS
            strangers += 1
        if strangers > _MOST_STRANGERS + 2 * spare or not missing:
            break
        end = last if term.text in missing else end
        missing.discard(term.text)
    lone_letter = len(needed) == 1 and len(terms[end].word) == 1 and len(terms) > 1
    turned = terms[place].text == key[-1].text and "not" in [t.word for t in terms[place:end]]
    lacks = len(missing) > spare or any(map(str.isdigit, missing))
    return None if lacks or lone_letter or turned else end
