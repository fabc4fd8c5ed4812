"""Tell a short answer in a sentence from one in a heap of other words."""

from collections.abc import Collection, Sequence
from itertools import pairwise

from polymath.grading.answers._commitment import refusal
from polymath.grading.answers._forms import PLACES
from polymath.grading.answers._question import Question
from polymath.grading.answers._reading import Reading, run_together
from polymath.grading.answers._vocabulary import (
    CHATTER,
    GRAMMAR,
    LABELS,
    MEASURES,
    NEVER_AFTER_THE,
    ONLY_AUXILIARIES,
    WORDS_A_VERB,
    kinds_of,
)
from polymath.grading.key import Fault, Finding

_NEVER_LAST = frozenset({"the", "and", "but", "because", "than", "into", "which"})
_NEED_A_NOUN = frozenset({"of", "with", "than", "because"})
_MOST_STRAY_WORDS = 1
_MOST_DENIED = 4


def find_salad(
    reading: Reading, question: Question, own: Collection[int], known: Collection[str] = ()
) -> Finding | None:
    """Words beside a short answer that no grammar ties together, and so can only be guesses."""
    strays, ties = [], 0
    for place, term in enumerate(reading.terms):
        if place in own or term.stem in known or _is_address(reading, place, own):
            continue
        if term.word in GRAMMAR or term.possessive or term.stem in question.common:
            ties += 1
        elif not (term.function or term.number or term.word in CHATTER or term.stem in LABELS):
            given = question.gives(term) or term.stem in MEASURES or len(term.word) == 1
            # A nationality before a role describes: "Soviet cosmonaut".
            role = reading.after(place)
            given |= bool(role and not role.capital and "language" in kinds_of(term.stem))
            strays += [] if given else [place]
    allowed = _MOST_STRAY_WORDS + WORDS_A_VERB * ties
    if len(strays) > allowed and len(strays) > allowed + _excused(reading, strays):
        span = reading.quote(range(len(reading.terms)))
        return refusal(Fault.GUESSES, "{} is a string of guesses, not an answer.", span)
    return None


def is_garbled(reading: Reading, question: Question) -> bool:
    """Whether the text has a turn that no sentence has, so that its grammar proves nothing."""
    terms = reading.terms
    if reading.text.count(")") > reading.text.count("(") or terms[-1].word in _NEVER_LAST:
        return True
    for one, other in pairwise(terms):
        if not other.joined or other.gap or (one.stem, other.stem) in question.pairs:
            continue
        stutters = one.word == other.word and one.capital == other.capital and not one.function
        dangles = one.article and other.word in NEVER_AFTER_THE
        if stutters or dangles or (one.word in _NEED_A_NOUN and other.word in ONLY_AUXILIARIES):
            return True
    return False


def _is_address(reading: Reading, place: int, own: Collection[int]) -> bool:
    """Whether the word starts a place's name just after the answer: "Peru, South America"."""
    name = run_together(reading.terms[place : place + 2]) if place - 1 in own else ""
    return reading.terms[place].gap in (",", "(") and bool(kinds_of(name) & PLACES)


def _excused(reading: Reading, strays: Sequence[int]) -> int:
    """How many of the words are denied, or only qualify: "not Milan", "usually", "(Latin name)"."""
    denied = sum(map(reading.is_negated, strays))
    aside = any("(" in term.gap for term in reading.terms)
    words = [reading.word(place) for place in strays]
    qualifies = any(w.endswith(("ly", "ed", "ing", "est", "ist")) for w in words)
    return min(denied, _MOST_DENIED) + aside + qualifies
