"""The forms in which a person would accept an answer: whole, shortened, a surname, reordered."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from polymath.grading.answers._question import Question, read_question
from polymath.grading.answers._reading import Term, read_terms, run_together
from polymath.grading.answers._vocabulary import (
    CLASSIFIERS,
    GIVEN_NAMES,
    LEAD_INS,
    MEASURES,
    PARTICLES,
    QUALIFIERS,
    TITLES,
    kinds_of,
)

PLACES = frozenset({"region", "country", "continent"})

# What a key's writer adds to an answer: "Mercury (planet)", "Help! by the Beatles".
_ASIDE = re.compile(
    r" ?\([^()]*+\)(?= |$)|,? (?:who|which) .*|, (?:an?|the|as|in|from) .*"
    r"|(?<=\w\w) by (?=(?:the )?[A-Z]).*| [-–] \D.*"
)
_EITHER = re.compile(r", or |(?<=[A-Z]{2}) or (?=[A-Z]{2})| / |,? (?:also known as|aka|a\.k\.a\.) ")
_NUMERALS = {"second": "#2"} | {
    numeral: f"#{value}"
    for value, numeral in enumerate(
        re.findall(r"\w+", "i ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi"), 1
    )
}
_AROUND_NUMBERS = frozenset({"about", "approximately", "around", "degree", "ad", "ce", "old"})
_MOST_IN_NAME = 4
_DESCRIPTION_WORDS = 3


@dataclass(frozen=True)
class Form:
    """The stems that must be there, and the alternative that they come from."""

    stems: tuple[str, ...]
    whole: tuple[Term, ...]
    sort: Literal["whole", "shortened", "surname", "any order", "gist"]


@dataclass(frozen=True)
class Answer:
    """An answer's alternatives, prepared for matching."""

    question: Question
    forms: tuple[Form, ...]
    stems: frozenset[str]  # of every alternative

    def knows(self, term: Term) -> bool:
        return term.stem in self.stems


@lru_cache(maxsize=4096)
def read_answer(question_text: str, alternatives: tuple[str, ...]) -> Answer:
    question = read_question(question_text)
    forms: dict[tuple[object, ...], Form] = {}
    stems: set[str] = set()
    for text in dict.fromkeys(text for one in alternatives for text in _variants(one)):
        terms = tuple(term for term in read_terms(text) if not term.article)
        stems.update(term.stem for term in terms)
        for form in _forms(terms, question) if terms else ():
            forms.setdefault((form.stems, form.sort), form)
    return Answer(question, tuple(forms.values()), frozenset(stems))


def _variants(alternative: str) -> list[str]:
    if " " not in alternative:
        return [alternative]
    return [alternative, *_EITHER.split(_ASIDE.sub("", alternative))]


def _forms(terms: tuple[Term, ...], question: Question) -> Iterator[Form]:
    stems = tuple(term.stem for term in terms)
    yield Form(stems, terms, "whole")
    if len(terms) == 1:
        if terms[0].word == "2nd":
            yield Form(("second",), terms, "whole")
        return
    if stems[-1] in _NUMERALS or "second" in stems:  # Henry VIII is Henry the Eighth
        yield Form(tuple(_NUMERALS.get(one, one) for one in stems), terms, "whole")
    if terms[-1].gap == ",":  # "2, 3, 5" is "2, 3 and 5"
        yield Form((*stems[:-1], "and", stems[-1]), terms, "whole")
    core = _shortened(terms, question)
    if len(core) < len(terms):
        yield Form(tuple(term.stem for term in core), terms, "shortened")
    needed = [term for term in core if not term.function]
    if _is_list(core) and len(needed) > 1:
        yield Form(_without_forenames(core), terms, "any order")
    elif _is_person(terms, question):
        if terms[-1].stem not in question.stems:
            yield Form(stems[-1:], terms, "surname")
        if terms[1].word == "da":  # Leonardo da Vinci is "of Vinci", and goes by Leonardo
            yield Form(stems[:1], terms, "shortened")
    elif _is_description(core):
        gist = tuple(dict.fromkeys(term.stem for term in needed if term.stem not in question.stems))
        if len(gist) > 1:
            yield Form(gist, terms, "gist")


def _without_forenames(terms: Sequence[Term]) -> tuple[str, ...]:
    """The stems that a list needs: "Lennon" and "McCartney", without "John" and "Paul"."""
    optional = {
        term.start
        for term, following in pairwise(terms)
        if following.joined
        and following.capital
        and (term.word in GIVEN_NAMES or term.stem in TITLES)
    }
    return tuple(term.stem for term in terms if not term.function and term.start not in optional)


def _is_list(terms: Sequence[Term]) -> bool:
    """Whether its parts may come in any order: "Chile and Peru", or a date, but not "2, 3, 5"."""
    if any("month" in kinds_of(term.stem) for term in terms):
        return True
    if all(term.number for term in terms):
        return len(terms) == 2 and terms[1].gap in ("-", "–")  # a span of years
    return any(term.gap in (",", "&", "/") or term.word == "and" for term in terms[1:])


def _is_description(terms: Sequence[Term]) -> bool:
    """Whether it is a phrase in a key writer's own words, which no answer will match exactly."""
    shouted = all(term.capital for term in terms) and any(term.function for term in terms)
    plain = any(not term.capital and not term.function for term in terms)
    exact = any(term.number or term.word in ("not", "no", "than") for term in terms)
    return len(terms) >= _DESCRIPTION_WORDS and (plain or shouted) and not exact


def _shortened(terms: tuple[Term, ...], question: Question) -> Sequence[Term]:
    """Without the titles, units and words of the question at either end."""
    counts = sum(term.number is not None for term in terms) == 1
    first, second = terms[:2]
    counting = first.number and not first.number.ordinal and second.joined and not second.gap
    named = any(term.capital or (len(term.word) < 3 and not term.function) for term in terms[1:])
    if counts and counting and not named:
        return terms[:1]  # "four pieces of fruit"
    core = list(_without_place(terms))
    while (
        core and _is_optional(core[-1], question, counts) and core[-1].stem not in TITLES - {"jr"}
    ):
        if core[-1].stem == "city" and len(core) < 3:  # New York, but not Mexico
            break
        core.pop()
    while core and _is_optional(core[0], question, counts):
        core.pop(0)
    telling = any(
        term.stem not in question.stems and (not term.function or term.capital) for term in core
    )
    return core if telling and not all(term.word in QUALIFIERS for term in core) else terms


def _without_place(terms: Sequence[Term]) -> Sequence[Term]:
    """The "Paris" of "Paris, France"."""
    comma = next((place for place, term in enumerate(terms) if term.gap == "," and place), 0)
    head, tail = kinds_of(run_together(terms[:comma])), kinds_of(run_together(terms[comma:]))
    return terms[:comma] if comma and tail & PLACES and not head & tail else terms


def _is_optional(term: Term, question: Question, counts: bool) -> bool:
    if counts and (term.stem in MEASURES or term.stem in _AROUND_NUMBERS):
        return True
    if term.number or term.word in QUALIFIERS or len(term.word) == 1:
        return False
    return (
        term.stem in question.stems
        or term.stem in TITLES
        or term.stem in CLASSIFIERS
        or term.word in LEAD_INS
    )


def _is_person(terms: Sequence[Term], question: Question) -> bool:
    first, last = terms[0], terms[-1]
    if len(terms) > _MOST_IN_NAME or first.word in QUALIFIERS or len(last.word) < 3:
        return False
    if last.stem in _NUMERALS or last.stem in CLASSIFIERS or kinds_of(run_together(terms)):
        return False
    if any(t.number or t.possessive or (t.function and len(t.word) > 1) for t in terms):
        return False
    named = all(term.capital or term.word in PARTICLES for term in terms)
    if first.capital and not last.capital:
        return False
    initial = len(first.word) == 1 and terms[1].gap == "."
    return first.word in GIVEN_NAMES or initial or (named and question.asks_for_person)
