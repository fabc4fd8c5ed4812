"""A name or a short phrase."""

import re
from itertools import islice

from polymath.grading import english
from polymath.grading.asserted import Answer, Fault
from polymath.grading.cues import is_denied
from polymath.grading.extract import Statement
from polymath.grading.key import AnswerKey
from polymath.grading.match import rivals
from polymath.grading.match.phrases import SHORT, Phrases
from polymath.grading.match.terms import Found, find_key, split_terms

_MOST_MENTIONS = 40
_ABOUT_A_PERSON = re.compile(r"\b(?:who|whom|whose)\b")
_FRAME = english.FUNCTION_WORDS - english.ARTICLES - english.BE - {"it"}
_MOST_GLUED = 3  # words, in a reply that is no prose


def fits(key: AnswerKey, answer: str) -> bool:
    return True


def match(key: AnswerKey, reply: Statement) -> Answer | None:
    terms, asked = split_terms(reply.text), english.topic(key.question)
    every = dict.fromkeys(  # not a set, whose order would settle ties differently in each process
        f for answer in key.answer for f in islice(find_key(answer, terms, asked), _MOST_MENTIONS)
    )
    found = sorted(every, key=lambda one: (one.places.start, -one.places.stop, not one.whole))
    if not found:
        return None
    said = Phrases(key.question, reply, terms, found)
    found = [
        f
        for f in found
        if terms[f.places.start].start >= reply.marked_from and not _is_echo(said, f)
    ]
    first = _weigh(said, found[0]) if found else None
    if first and first.fault is Fault.ANOTHER:  # prose may name the key itself later on
        later = (_weigh(said, one) for one in found[1:8] if said.in_prose(one.places))
        return next((a for a in later if not (a.fault or is_denied(*reply.around(a.span)))), first)
    return first


def _is_echo(said: Phrases, found: Found) -> bool:
    """Whether the key stands here only because the question has it: "the capital of Singapore"."""
    if not said.joined(found.places.start) or " or " in said.question:
        return False
    words = said.words(range(found.places.start - 1, found.places.stop))
    echoed = r"\W+".join(map(re.escape, words))
    return words[0] not in english.ARTICLES and bool(re.search(rf"\b{echoed}\b", said.question))


def _weigh(said: Phrases, found: Found) -> Answer:
    own, prose = found.places, said.in_prose(found.places)
    is_name = any(t.capital for t in found.key) and any(said.terms[p].capital for p in own)
    whole = _with_glued_words(said, found, is_name)
    is_same = _is_same_name if is_name or not found.whole else _is_same_thing
    if not is_same(said, found, whole, prose) or rivals.is_oblique(said, whole if is_name else own):
        return Answer(said.span(own), True, fault=Fault.ANOTHER)
    answer = whole if is_name or not found.whole else own
    others = [o for o in rivals.find_rivals(said, answer, is_name, prose) if o.start not in whole]
    weighed = (o for o in others if said.terms[o.start].start >= said.reply.marked_from)
    several = any(rivals.competes(said, other, answer, prose) for other in weighed)
    several |= said.is_heap(prose)
    if not (prose or several):
        first = rivals.first_answer(said)
        worded = any(said.novel[p] and not said.terms[p].text.isdigit() for p in own)
        negative = not english.NEGATORS.isdisjoint(said.words(own))  # it seems to deny itself
        several = first not in said.own and (first is not None or (worded and not negative))
        several &= worded or (
            first is not None and said.terms[first].capital == said.terms[own.start].capital
        )
    return Answer(
        said.span(answer), True, sorted(map(said.span, others)), Fault.SEVERAL if several else None
    )


def _with_glued_words(said: Phrases, found: Found, is_name: bool) -> range:
    terms, start, stop = said.terms, found.places.start, found.places.stop
    parts = {term.text for term in found.key}

    def glued(place: int) -> bool:
        initial = len(terms[place].word) == 1 and terms[place].capital and not found.whole
        return initial or (said.new[place] and (terms[place].capital or not is_name))

    while said.joined(start) and (glued(start - 1) or terms[start - 1].text in parts):
        start -= 1
    while said.joined(stop) and glued(stop):
        stop += 1
    return range(start, stop)


def _is_same_name(said: Phrases, found: Found, whole: range, prose: bool) -> bool:
    """A person may have one more name in front, and a surname only its own first name."""
    parts, first = {term.text for term in found.key}, said.terms[whole.start]
    before = [t.word for t in said.terms[whole.start : found.places.start] if t.text not in parts]
    goes_on = whole.stop > found.places.stop
    person, place = (
        _ABOUT_A_PERSON.search(said.question),
        rivals.ABOUT_A_PLACE.search(said.question),
    )
    if not found.whole:
        given = [term.word for term in found.key[:-1]]
        shortened = any(_is_short_for(first.word, name) for name in given)
        has_surname = person or not place or given[0] in english.TITLES
        return (
            (not before or first.text in parts or shortened) and not goes_on and bool(has_surname)
        )
    if prose and (not before or len(said.terms) > SHORT or (len(before) == 1 and not place)):
        return True
    room = len(found.key) > 1 or bool(person)
    return sum(len(word) > 1 for word in before) <= room and not goes_on


def _is_short_for(word: str, name: str) -> bool:
    return (word[:2] == name[:2] and len(word) <= len(name)) or name[0] == word or word[0] == name


def _is_same_thing(said: Phrases, found: Found, whole: range, prose: bool) -> bool:
    """Unknown words may touch it in a sentence. Bare, they are as likely to be other guesses."""
    own, clause = found.places, said.clause_of(found.places)
    before, after = own.start - whole.start, said.words(range(own.stop, whole.stop))
    if prose or not (before or after):
        return True
    framed = any(said.asked[p] or said.terms[p].word in _FRAME for p in clause if p not in whole)
    is_person = found.key[0].capital and bool(_ABOUT_A_PERSON.search(said.question))
    written = said.terms[whole.start].capital and said.reply.text.endswith((".", "!"))
    is_phrase = whole.start > clause.start or len(own) > 1 or is_person or written
    modified = before == 1 and not after and is_phrase
    uncased = not said.terms[whole.start].word.islower()
    return before + len(after) <= _MOST_GLUED and (framed or modified or uncased)
