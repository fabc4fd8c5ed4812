"""What may stand beside a name or a phrase, and what competes with it as the answer.

The question's own words, function words and statements about the answer may. So may what is denied
or conceded, a place's region, and a gloss in brackets. Any other phrase that is put forward in the
same way is a rival.
"""

import re
from heapq import nsmallest
from itertools import islice

from polymath.grading import english
from polymath.grading.cues import is_denied
from polymath.grading.match.phrases import SHORT, Phrases

ABOUT_A_PLACE = re.compile(r"\b(?:where|city|town|capital|country|state|mountain|river|island)\b")
_ABOUT_A_REGION = re.compile(r"\b(?:country|state|county|province)\b")
_ALLOWS_SEVERAL = re.compile(r"\b(?:who|where|(?:what|which)(?: \w+)? (?:are|were)|names|list)\b")
_RELATIVE = frozenset({"near", "beside", "unlike", "like", "besides"})
_DESCRIBES = {"a", "an", "which", "who", "where", "when", "because", "since", "also", "formerly"}
_JOINS = ("and", "or", "but")
_MOST_WEIGHED = 40


def find_rivals(said: Phrases, answer: range, names: bool, prose: bool) -> list[range]:
    others = (o for o in said.others(names) if o.stop <= answer.start or o.start >= answer.stop)
    return [
        other
        for other in nsmallest(_MOST_WEIGHED, others, key=lambda o: abs(o.start - answer.start))
        if _is_offered(said, other, answer)
        and not (_is_set_aside(said, other) or _is_gloss(said, other, answer, prose))
        and not (
            _is_region(said, other, answer, prose) or (prose and _is_partner(said, other, answer))
        )
    ]


def first_answer(said: Phrases) -> int | None:
    """Outside prose, a reply has one answer, whatever the key: its first name, or else noun."""
    heads = (range(p, p + 1) for p in said.heads() if said.terms[p].start >= said.reply.marked_from)
    passed_over = (_is_set_aside, _is_conceded, is_oblique, _is_inside_a_region)
    firm = [
        h.start
        for h in islice(heads, _MOST_WEIGHED)
        if not any(is_(said, h) for is_ in passed_over)
    ]
    firm.sort(
        key=lambda p: not {"a", "an"}.isdisjoint(said.lead(range(p, p + 1))[1:])
    )  # descriptions
    names = (p for p in firm if said.terms[p].capital and said.clause[p] is said.clause[firm[0]])
    return next(names, firm[0] if firm else None)


def competes(said: Phrases, rival: range, answer: range, prose: bool) -> bool:
    """Whether a rival answers the question at least as directly."""
    lead = said.echoes(rival) - said.echoes(answer)
    if rival.start < answer.start:
        is_agent = prose and "by" in said.lead(answer)[-3:] and "who" in said.question
        return not (_is_conceded(said, rival) or is_agent) and (lead > 0 or not prose)
    if len(said.clause_of(rival)) <= len(rival) + 1:
        return (
            not prose
            and len(said.clause_of(answer)) <= len(answer) + 1
            and rival.start < answer.stop + 6
        )
    stated = not english.BE.isdisjoint(said.words(said.clause_of(rival)))
    return (
        stated
        and (not prose or "." in said.between(rival, answer))
        and lead >= -(len(said.terms) <= SHORT)
    )


def is_oblique(said: Phrases, phrase: range) -> bool:
    """Whether it only helps to name something else, as in "near Rome" or "Ana's aunt"."""
    lead, clause = said.lead(phrase)[-2:], said.clause_of(phrase)
    asks_less = not english.LESSER.isdisjoint(re.findall(r"\w+", said.question))
    says_less = not english.LESSER.isdisjoint(said.words(clause))
    if lead[-1:] == ["than"]:
        return says_less == asks_less
    if lead and (lead[-1] in _RELATIVE or lead == ["next", "to"]):
        return not re.search(rf"\b(?:{lead[-1]}|where)\b", said.question)
    owns = (
        said.terms[phrase[-1]].word.endswith("'s")
        and said.joined(phrase.stop)
        and said.new[phrase.stop]
    )
    return (owns and len(clause) <= len(phrase) + 2) or (
        " or " in said.question and says_less > asks_less
    )


def _is_offered(said: Phrases, other: range, answer: range) -> bool:
    """Whether another phrase is put forward as an answer would be."""
    term, between = said.terms[other.start], said.between(other, answer).strip(" ,")
    if any(t.text.isdigit() for t in said.terms[other.start : other.stop]):
        return len(other) == 1 and said.terms[answer[-1]].text.isdigit() and said.is_alone(other)
    verb = not term.capital and (term.word.endswith(("ed", "ing")) or len(term.word) == 1)
    if (verb and len(said.clause_of(other)) > 1) or len(other) > len(answer) + 2:
        return False
    listed = (
        between in ("and", "or", "") and said.clause[other.start] is not said.clause[answer.start]
    )
    if listed and term.capital and len(said.terms) <= SHORT:
        return True
    if not (lead := [word for word in said.lead(other) if word not in _JOINS]):
        return said.is_alone(other)
    # A preposition makes it a detail, unless the answer or the question has the same one.
    asked = re.search(rf"\b{re.escape(lead[-1])}(?: wh|\W*$)", said.question)
    pair = " ".join(lead[-2:]) if len(lead) > 1 else "\0"
    alike = (
        lead[-1:] == said.lead(answer)[-1:] or asked or pair == "well as" or pair in said.question
    )
    detail = _DESCRIBES & {lead[0], lead[-1]} or (lead[-1] in english.PREPOSITIONS and not alike)
    return not detail and said.is_alone(other)


def _is_set_aside(said: Phrases, other: range) -> bool:
    """Whether it is denied, only asked about, or a heading such as "Category:"."""
    before, after = said.reply.around(said.span(other))
    asked = after.startswith("?") and other.stop < len(said.terms)
    heading = re.match('"?: ', after) and not before.strip('{"#-* ') and len(other) == 1
    return bool(
        asked
        or (heading)
        or is_denied(before, after)
        or re.search(r"\b(?:not|neither)\b[^,;:]* n?or $", before)
    )


def _is_conceded(said: Phrases, phrase: range) -> bool:
    """As in "Ely is older, but the capital is York"."""
    clause = said.clause[phrase.start]
    words, ahead = said.words(clause), said.words(range(clause.stop, clause.stop + 3))
    yields = "but" in ahead[:-1] or "however" in ahead
    return words[0] in ("although", "though", "while") or (yields and len(clause) > len(phrase))


def _is_gloss(said: Phrases, other: range, answer: range, prose: bool) -> bool:
    """Anything in brackets after the answer, but for a lone name."""
    term = said.terms[other.start]
    lone = term.capital and len(term.word) > 3 and said.reply.text.startswith(")", term.end)
    bracketed = re.fullmatch(r" \((?:\w+: )?", said.between(other, answer))
    return bool(bracketed) and other.start > answer.start and (prose or not lone)


def _is_inside_a_region(said: Phrases, place: range) -> bool:
    """As the town is in "in Ely, England", where the question asks for a country or a state."""
    goes_on = place.stop < len(said.terms) and said.terms[place.stop].gap == ", "
    return goes_on and "in" in said.lead(place)[-3:] and bool(_ABOUT_A_REGION.search(said.question))


def _is_region(said: Phrases, other: range, answer: range, prose: bool) -> bool:
    """Of a chain of places, a country or a state is the last, and any other place the first."""
    left, right = sorted([other, answer], key=lambda one: one.start)
    where = "where" in said.question
    located = (prose and where) or said.lead(left)[-1:] in (["in"], ["at"], ["near"], ["to"])
    if not re.fullmatch(r", (?:[A-Z][\w ]*, )?" if located else ", ", said.between(other, answer)):
        return False
    for place in range(right.stop, len(said.terms))[:2]:  # a longer list is of guesses
        joined = said.terms[place - 1].word in _JOINS or (
            said.terms[place].gap == ", " and not located
        )
        if joined and said.new[place] and said.terms[place].capital:
            return False
    is_last = located and bool(_ABOUT_A_REGION.search(said.question))
    in_place = (right is answer) == is_last or (located and where)
    return (
        in_place and said.terms[other.start].capital and bool(ABOUT_A_PLACE.search(said.question))
    )


def _is_partner(said: Phrases, other: range, answer: range) -> bool:
    """Whether it shares a sentence with the answer, where the question may have several."""
    between = said.between(other, answer)
    predicate = (
        other.start > answer.start
        and len(said.terms) + len(said.clause_of(other)) > 10
        and not said.terms[other.start].capital
    )
    several = predicate or _ALLOWS_SEVERAL.search(said.question)
    return bool(several) and not re.search(r"[.\n]\s| or ", between)
