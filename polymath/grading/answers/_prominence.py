"""Rank the things that a text names by how plainly each is put forward as its answer.

The rank depends on the text and the question, never on the key. So of two candidates only one
can come first, and naming both wins no more often than naming that one alone.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from polymath.grading.answers._commitment import is_in_passing, refusal
from polymath.grading.answers._forms import PLACES
from polymath.grading.answers._question import Question
from polymath.grading.answers._reading import Reading, Term
from polymath.grading.answers._salad import is_garbled
from polymath.grading.answers._setting import MOST_IN_NAME, Setting
from polymath.grading.answers._vocabulary import (
    AUXILIARIES,
    CHATTER,
    COPULAS,
    GIVEN_NAMES,
    LABELS,
    PARTICLES,
    PREPOSITIONS,
    is_modifier_or_verb,
    is_verb,
)
from polymath.grading.key import Fault, Finding

_ASKED_WITH = frozenset({"by", "as", "into"})  # "written by", "known as", "turned into"
_SUBJECTS = frozenset({"it", "it's", "he", "she", "they", "that", "that's", "answer"})
_FORMER = frozenset({"old", "former", "previous", "once", "formerly", "earlier"})
_FULL_SENTENCE = 7  # terms
_LONGEST_STATEMENT = 40  # terms that are read, which keeps the ranking linear


class Prominence(NamedTuple):
    current: bool  # its statement is not about what used to be
    head: bool  # it does not merely describe the next word
    opens: bool  # the text starts with it, and its statement says nothing else
    echoed: int  # words of the question in its statement
    pointed: bool  # its statement has an "it" or an "answer"
    direct: bool  # no preposition governs it, other than one that the question invites
    framed: bool  # it starts its statement, or follows an "is" or a word of the question
    earliness: int


def prominence(reading: Reading, question: Question, item: range) -> Prominence:
    item = item if reading.terms[item.start].number else _widened(reading, question, item)
    statement = reading.statement_of(item.start)
    near = range(
        max(statement.start, item.start - _LONGEST_STATEMENT),
        min(statement.stop, item.stop + _LONGEST_STATEMENT),
    )
    rest = [reading.terms[place] for place in near if place not in item]
    lead, following = reading.before(item.start), reading.after(item[-1])
    describes = following and _is_thing(following, question) and not reading.terms[item[-1]].number
    previous = reading.terms[item.start - 1] if lead else None
    return Prominence(
        current=not any(term.word in _FORMER and not question.gives(term) for term in rest),
        head=not (describes or reading.terms[item[-1]].possessive),
        opens=not near.start and not any(_is_news(term, question) for term in rest),
        echoed=len({term.stem for term in rest if not term.function and _echoes(term, question)}),
        pointed=any(term.word in _SUBJECTS for term in rest),
        direct=lead not in PREPOSITIONS or lead in _ASKED_WITH or question.invites(lead),
        framed=previous is None or lead in COPULAS | _ASKED_WITH or (lead in question.text.split()),
        earliness=-item.start,
    )


def find_more_prominent(setting: Setting, mentions: list[range]) -> Finding | None:
    """A candidate of the answer's shape that the text puts forward ahead of every mention."""
    reading, question = setting.reading, setting.answer.question
    rivals = list(_rivals(setting))
    if rivals and is_garbled(reading, question):
        why = "{} stands beside the answer in words that make no sentence."
        return refusal(Fault.GUESSES, why, reading.quote(rivals[0]))
    if _restates(setting):
        rivals = [item for item in rivals if _is_peer(setting, item)]
    if not rivals:
        return None
    ours = max(prominence(reading, question, places) for places in mentions)
    for item in rivals:
        if prominence(reading, question, item) > ours:
            why = "{} is put forward ahead of the answer."
            return refusal(Fault.GUESSES, why, reading.quote(item))
    return None


def _restates(setting: Setting) -> bool:
    """Whether the text is a sentence about the question, whose many nouns need not be guesses."""
    reading, question = setting.reading, setting.answer.question
    echoed = question.content.intersection(term.stem for term in reading.terms)
    if len(reading.terms) >= _FULL_SENTENCE and len(echoed) >= min(2, len(question.content)):
        return any(
            t.word in AUXILIARIES or is_verb(t.word) or t.word.endswith("ed") for t in reading.terms
        )
    subject, *rest = [term for term in reading.terms[:3] if not term.article] or reading.terms[:1]
    about = subject.stem in question.content or subject.word in _SUBJECTS
    return about and bool(rest) and rest[0].joined and not setting.proper and is_verb(rest[0].word)


def _is_peer(setting: Setting, item: range) -> bool:
    """Whether it is of the answer's kind, or both are people."""
    firsts = setting.reading.word(item.start), setting.named[0].word
    return setting.is_same_kind(item) or (len(item) > 1 and GIVEN_NAMES.issuperset(firsts))


def _echoes(term: Term, question: Question) -> bool:
    return question.gives(term) or term.word.removesuffix("ed") in question.content


def _is_news(term: Term, question: Question) -> bool:
    known = term.function or term.word in CHATTER or term.stem in LABELS
    return not (known or question.gives(term))


def _is_thing(term: Term, question: Question) -> bool:
    return (
        _is_news(term, question)
        and not term.number
        and (term.capital or not is_modifier_or_verb(term.word))
    )


def _widened(reading: Reading, question: Question, item: range) -> range:
    """The item with the rest of the name or the noun phrase that it ends."""
    terms, start = reading.terms, item.start
    while start > item.start - MOST_IN_NAME and terms[start].joined:
        previous = terms[start - 1]
        if not _is_thing(previous, question) or previous.capital != terms[item.start].capital:
            break
        start -= 1
    return range(start, item.stop)


def _rivals(setting: Setting) -> Iterator[range]:
    """Runs of new words that are names if the answer is one, and otherwise are not."""
    reading, question, terms = setting.reading, setting.answer.question, setting.reading.terms

    def fits(place: int) -> bool:
        term = terms[place]
        if not setting.is_new(place) or term.number or term.word in PARTICLES or term.function:
            return False
        if setting.proper:
            return (
                term.capital
                and _is_thing(term, question)
                and (term.joined or not is_modifier_or_verb(term.word))
            )
        return not (term.capital and term.joined) and _is_thing(term, question)

    for clause in reading.clauses:
        for is_run, group in groupby(clause, key=fits):
            run = list(group)
            item = range(run[0], run[-1] + 1)
            if not is_run:
                continue
            kinds = setting.kinds_at(item)
            if (
                kinds
                and not kinds & setting.kinds
                and (setting.kinds or kinds & (PLACES | {"language", "month"}))
            ):
                continue
            if not setting.is_denied(item) and not is_in_passing(reading, item.start, question):
                yield item
