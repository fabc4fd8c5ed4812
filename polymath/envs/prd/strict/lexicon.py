"""Look words and phrases up in lexicon.toml."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, lru_cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

from polymath.grading import english

_LONGEST_WORD = 40  # a longer one is not English, and is kept out of the cache
_DIGITS_AS_LETTERS = str.maketrans("0134", "oiea")
_PARTICIPLES = {
    "kept": "keep", "held": "hold", "made": "make", "built": "build", "spent": "spend",
    "given": "give", "taken": "take", "done": "do", "shown": "show", "paid": "pay", "met": "meet",
    "bought": "buy", "forbidden": "forbid", "hidden": "hide", "broken": "break",
    "withdrawn": "withdraw", "forgotten": "forget", "left": "leave", "overridden": "override",
    "added": "add",
}  # fmt: skip
_IRREGULAR = {
    "has": ("have", "present"),
    "does": ("do", "present"),
    "goes": ("go", "present"),
    **{participle: (verb, "participle") for participle, verb in _PARTICIPLES.items()},
}


class Entry(NamedTuple):
    role: str  # a key of [words] or [verbs], or "unknown"
    stem: str
    form: str = ""  # if it can be a verb: base, present, participle or gerund


@dataclass(frozen=True)
class Lexicon:
    words: dict[str, str]
    verbs: dict[str, tuple[str, str]]  # by stem: the base form and the role
    phrases: dict[tuple[str, ...], Entry]
    idioms: dict[tuple[str, ...], str]  # and the words to read in their place
    beginnings: frozenset[tuple[str, ...]]  # of phrases and idioms, up to the whole
    phrase_words: frozenset[str]
    symbols: dict[str, str]
    synonyms: dict[str, frozenset[str]]  # of stems
    wider: dict[str, frozenset[str]]  # of stems
    rivals: dict[str, frozenset[str]]  # of stems
    units: dict[str, tuple[str, Fraction]]


def stem(word: str) -> str:
    return english.stem(_IRREGULAR[word][0] if word in _IRREGULAR else word)


def stems(words: str) -> frozenset[str]:
    return frozenset(map(stem, words.split()))


def look_up(word: str) -> Entry:
    return _look_up(word) if len(word) <= _LONGEST_WORD else Entry("unknown", word)


def undisguised(word: str) -> str:
    """The known word that "n0t" or "noo" stands for, so that a cue cannot hide."""
    return _undisguised(word) if len(word) <= _LONGEST_WORD else word


def verb_form(word: str, base: str) -> str:
    """Which form of the verb `base` a word with its stem is. "requirement" is none."""
    if word == base:
        return "base"
    if word in _IRREGULAR:
        return _IRREGULAR[word][1]
    if word in (f"{base}s", f"{base}es", f"{base[:-1]}ies"):
        return "present"
    return "participle" if word.endswith("ed") else "gerund" if word.endswith("ing") else ""


@lru_cache(maxsize=20_000)
def _look_up(word: str) -> Entry:
    known, root = lexicon(), stem(word)
    if word in known.words:
        return Entry(known.words[word], root)
    if root in known.verbs:
        base, role = known.verbs[root]
        if form := verb_form(word, base):
            return Entry(role, root, form)
    return Entry("unknown", root)


@lru_cache(maxsize=20_000)
def _undisguised(word: str) -> str:
    if not word or _is_known(word):
        return word
    letters = word.translate(_DIGITS_AS_LETTERS) if word[0].isalpha() else word
    for guess in (
        letters,
        re.sub(r"(.)\1+$", r"\1\1", letters),
        re.sub(r"(.)\1+$", r"\1", letters),
    ):
        if guess.isalpha() and _is_known(guess):
            return guess
    return word


def _is_known(word: str) -> bool:
    return _look_up(word).role != "unknown" or word in lexicon().phrase_words


@cache
def lexicon() -> Lexicon:
    data = tomllib.loads(Path(__file__).with_name("lexicon.toml").read_text("utf-8"))
    words, verbs, phrases = {}, {}, {}
    for role, entries in data["verbs"].items():
        for first, *rest in _entries(entries):
            if not rest:
                verbs[stem(first)] = (first, role)
                continue
            for word in _inflections(first):
                phrases[word, *rest] = Entry(role, f"{first} {rest[0]}", verb_form(word, first))
    for role, entries in data["words"].items():
        for entry in _entries(entries):
            if len(entry) == 1:
                words[entry[0]] = role
            else:
                phrases[entry] = Entry(role, " ".join(entry))
    for word, entries in data["spellings"].items():
        for entry in _entries(entries):
            phrases[entry] = Entry("noun", stem(word))
            verb, *rest = entry
            if stem(verb) in verbs and word == "".join(entry):  # a phrasal verb, written apart
                for form in _inflections(verb):
                    phrases[form, *rest] = Entry("noun", stem(word), verb_form(form, verb))
    idioms = {
        entry: plain for plain, entries in data["idioms"].items() for entry in _entries(entries)
    }
    return Lexicon(
        words=words,
        verbs=verbs,
        phrases=phrases,
        idioms=idioms,
        beginnings=frozenset(p[: n + 1] for p in (*phrases, *idioms) for n in range(len(p))),
        phrase_words=frozenset(word for phrase in (*phrases, *idioms) for word in phrase),
        symbols=data["symbols"],
        synonyms=_by_stem(data["synonyms"]),
        wider=_by_stem(data["wider"]),
        rivals=_by_stem(data["rivals"]),
        units={
            name: (dimension, Fraction(str(size)))
            for names, (dimension, size) in data["units"].items()
            for (name,) in _entries(names)
        },
    )


def _by_stem(table: dict[str, str]) -> dict[str, frozenset[str]]:
    return {
        stem(word): frozenset(stem(other) for (other,) in _entries(others))
        for word, others in table.items()
    }


def _entries(text: str) -> Iterator[tuple[str, ...]]:
    for entry in re.split(r"[,\n]", text):
        if entry.strip():
            yield from product(*(word.split("|") for word in entry.split()))


def _inflections(verb: str) -> set[str]:
    roots = (verb, verb.removesuffix("e"), verb + verb[-1])
    regular = {root + ending for root in roots for ending in ("ed", "ing")}
    irregular = {word for word, (base, _) in _IRREGULAR.items() if base == verb}
    return {verb, f"{verb}s", *regular, *irregular}
