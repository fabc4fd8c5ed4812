"""Grade an answer that must make several points, each given as word stems."""

import re
from collections.abc import Sequence

from polymath.grading.answers._commitment import denial_of, find_disowning, find_hedge, refusal
from polymath.grading.answers._keywords import find_point
from polymath.grading.answers._mentions import first_and_last
from polymath.grading.answers._question import Question, read_question
from polymath.grading.answers._reading import Reading
from polymath.grading.answers._salad import find_salad
from polymath.grading.answers._stuffing import find_stuffing
from polymath.grading.answers._vocabulary import kinds_of
from polymath.grading.key import AnswerKey, Fault, Finding
from polymath.grading.negation import Scope
from polymath.grading.text import normalise, quoted

_ABSENCE = frozenset({"no", "without", "nothing", "hardly", "none"})
_DISMISSING = re.compile(r"to do with|role|part|effect|connection|relation|\bbe\b")
_UNABLE = re.compile(r"can(?: ?not|['’]t)$", re.IGNORECASE)
_LINKS = frozenset(
    {"when", "once", "if", "after", "against", "as", "where", "which", "causing", "making"}
)
_OPEN_A_CLAUSE = frozenset({"it", "it's", "because", "else", "they"})
_SETTINGS = frozenset({"in", "through", "inside", "across"})


def grade_points(key: AnswerKey, reading: Reading, expected: str) -> Finding:
    question = read_question(key.question)
    found = [find_point(reading, point) for point in key.keywords]
    claims = sorted((claim for point in found for claim in point), key=lambda claim: claim.start)
    if not claims:
        return Finding(0.0, "The answer makes none of the needed points.")
    own = frozenset(place for claim in claims for place in claim)
    made = []
    for point, mentions in zip(key.keywords, found, strict=True):
        examined = first_and_last(mentions)
        denials = [_denial(reading, claim, question, own) for claim in examined]
        standing = [claim for claim, denial in zip(examined, denials, strict=True) if not denial]
        if mentions and not standing and not _is_denied_in_example(key, point):
            return refusal(Fault.NEGATION, "{} denies a needed point.", denials[0] or "")
        made += standing[:1] or mentions[:1]
    fault = (
        find_hedge(reading, claims, expected, explaining=True)
        or _find_choice(reading, found, question)
        or find_disowning(reading, claims[0].stop, question)
        or _find_contradiction(key, reading, found, question, own)
        or (
            find_stuffing(reading, found)
            if question.asks_for_explanation
            else _find_extras(reading, question, own) or find_salad(reading, question, own)
        )
    )
    if fault:
        return fault
    if (
        all(term.function or term.stem in question.stems for term in reading.terms)
        and not question.options
    ):
        return Finding(0.0, "The answer says nothing that the question did not.")
    span = reading.quote(
        range(min(claim.start for claim in made), max(claim.stop for claim in made))
    )
    if len(made) == len(found):
        return Finding(1.0, f"{quoted(span)} makes every needed point.", span)
    missing = next(
        point[0] for point, mentions in zip(key.keywords, found, strict=True) if not mentions
    )
    why = (
        f"The answer makes {len(made)} of {len(found)} needed points and misses {quoted(missing)}."
    )
    return Finding(len(made) / len(found), why, span)


def _denial(reading: Reading, claim: range, question: Question, own: frozenset[int]) -> str | None:
    """The words that deny the claim, if any do."""
    if not reading.negations:
        return None
    # A cue that another point uses, as "no air" does, still belongs to the answer.
    scope = denial_of(reading, claim, question, own)
    if not scope:
        return None
    clause = reading.clause_of(claim.start)
    cue = normalise(scope.cue.of(reading.text))
    if question.negative and _answers_why_not(reading, claim, scope):
        return None
    said = {reading.word(place) for place in clause}
    if said & {"without", "unless", "until"} and (
        said & {"not", "no", "never", "cannot", "nothing"} or any(w.endswith("n't") for w in said)
    ):
        return None  # "It cannot rust without water"
    between = [t for t in reading.terms[clause.start : claim.start] if t.start >= scope.cue.end]
    if any(t.word in _LINKS for t in between[1:]) or (
        any(t.word == "and" for t in between[2:])
        and cue not in ("neither", "nor")
        and len(between) > 3
    ):
        return None  # a new statement has begun
    action = [t for t in between if not t.function]
    in_setting = (
        action
        and reading.before(claim.start) in _SETTINGS
        and cue not in _ABSENCE - {"no", "nothing"}
    )
    if in_setting and (question.negative or not any(map(question.gives, action))):
        return None  # "Sound cannot travel in a vacuum" denies the travel, not the vacuum
    return reading.text[scope.start : scope.end]


def _answers_why_not(reading: Reading, claim: range, scope: Scope) -> bool:
    """A "Why not?" is answered by what is missing, falls short, or else cannot happen."""
    text, cue, start = reading.text, scope.cue, reading.terms[claim.start].start
    if cue.start >= start or _DISMISSING.search(text, cue.start, start):
        return False
    if normalise(cue.of(text)) in _ABSENCE or _UNABLE.search(text, max(0, cue.start - 4), cue.end):
        return True
    after = reading.clause_of(claim.start).stop
    follows = reading.word(after) == "so" and reading.is_negated(reading.clause_of(after)[-1])
    return follows or reading.word(claim.stop) == "enough"


def _is_denied_in_example(key: AnswerKey, point: Sequence[str]) -> bool:
    """Whether the point is one of absence, as "atmosphere" is in "It has no atmosphere"."""
    example = Reading(key.example)
    question = read_question(key.question)
    return any(
        _denial(example, claim, question, frozenset()) for claim in find_point(example, point)
    )


def _find_contradiction(
    key: AnswerKey,
    reading: Reading,
    found: Sequence[Sequence[range]],
    question: Question,
    own: frozenset[int],
) -> Finding | None:
    """A point that is made and then dismissed: "... In fact gravity plays no part." """
    for point, mentions in zip(key.keywords, found, strict=True):
        for claim in first_and_last(mentions)[1:]:
            clause = reading.clause_of(claim.start)
            denial = _denial(reading, claim, question, own)
            if not denial or _is_denied_in_example(key, point):
                continue
            dismissed = any(
                s.cue.start >= s.end and s.covers(reading.terms[claim.start].start)
                for s in reading.negations
            )
            plain = all(
                n in own
                or reading.terms[n].function
                or question.gives(reading.terms[n])
                or reading.word(n) in ("actually", "really")
                for n in clause
            )
            if dismissed or (plain and not question.negative):
                return refusal(Fault.NEGATION, "{} denies a needed point.", denial)
    return None


def _find_choice(
    reading: Reading, found: Sequence[Sequence[range]], question: Question
) -> Finding | None:
    """An "or" that sets a needed point against something else."""
    links = [
        n
        for n, term in enumerate(reading.terms)
        if term.word == "or" and 0 < n < len(reading.terms) - 1
    ]
    for link in first_and_last(links):
        sides = reading.terms[link - 1].stem, reading.terms[link + 1].stem
        if (
            question.stems.issuperset(sides)
            or reading.word(link + 1) == "other"
            or sides == ("more", "less")
        ):
            continue
        opens = not reading.terms[link].joined and reading.word(link + 1) in _OPEN_A_CLAUSE
        after = link + 1 + reading.terms[link + 1].article
        staked = any(
            mentions
            and all(claim.stop == link or claim.start == after for claim in mentions)
            and len({claim.start > link for claim in mentions}) == 1
            for mentions in found
        )
        if opens or staked or len([n for n in links if abs(n - link) < 6]) > 1:
            span = reading.quote(range(max(0, link - 2), min(len(reading.terms), link + 3)))
            return refusal(Fault.HEDGE, "{} leaves a choice open.", span)
    return None


def _find_extras(reading: Reading, question: Question, own: frozenset[int]) -> Finding | None:
    """In a list that was asked for, an item beside the needed ones is a guess."""
    terms = reading.terms
    kinds = frozenset().union(*(kinds_of(terms[place].stem) for place in own))
    extras = []
    for place, term in enumerate(terms):
        if (
            place in own
            or term.function
            or question.gives(term)
            or (term.number and "(" in term.gap)
        ):
            continue
        following = reading.after(place)
        opens = not term.joined or reading.before(place) == "and"
        alone = opens and (not following or following.word == "and")
        listed = opens or place - 1 in own or not following
        if (alone and len(own) > 1 and term.word not in ("yes", "sure")) or (
            listed and kinds & kinds_of(term.stem)
        ):
            extras.append(place)
    if not extras:
        return None
    extra = extras[0]
    span = reading.quote(range(min(extra, *own), max(extra, *own) + 1))
    return refusal(Fault.GUESSES, "{} lists more than was asked for.", span)
