"""Tell a statement from keywords that are merely set side by side."""

import re
from collections.abc import Collection, Sequence
from itertools import groupby

from polymath.grading.answers._commitment import refusal
from polymath.grading.answers._reading import Reading, Term
from polymath.grading.answers._vocabulary import (
    AUXILIARIES,
    CHATTER,
    GRAMMAR,
    NEVER_AFTER_THE,
    PAST_TENSES,
    PREPOSITIONS,
    WORDS_A_VERB,
    is_verb,
)
from polymath.grading.key import Fault, Finding

_LISTING = frozenset({"and", "or", "also", "then", "both", "plus"})
_INFLECTED = re.compile(r"..(?:[^siu]s|(?<!e)ed|ing)$")
_SURE_VERB = re.compile(r"(?:ed|ates?|i[sz]es?|ifies|ify|ens|cts)$")
_PLURAL_SUBJECTS = frozenset({"they", "we", "you", "to", "which", "that"}) | AUXILIARIES
_VERB_ENDINGS = ("ate", "ise", "ize", "ify", "en")
_CAUSES = frozenset({"of", "due", "by", "from", "through"})
_NAMING_KEYWORDS = re.compile(
    r"\b(?:key ?words?|(?:words|terms|concepts)(?: are|:| include)|something (?:about|with|like))",
    re.IGNORECASE,
)
_LONGEST_RUN = 8  # content words with no function word or punctuation among them
_LONGEST_PLAIN_RUN = 5  # the same, with no inflection or verb either
_MOST_STRAY_ITEMS = 2
_MOST_IN_SUBJECT = 3
_STRUNG = "{} is a string of keywords, not an explanation."


def find_stuffing(reading: Reading, points: Sequence[Sequence[range]]) -> Finding | None:
    """Keywords that no clause puts to work, or that drown in a list or a jumble."""
    point_at = {place: n for n, point in enumerate(points) for claim in point for place in claim}
    if jumble := _find_jumble(reading, point_at):
        return refusal(Fault.STUFFING, _STRUNG, reading.quote(jumble))
    if named := _NAMING_KEYWORDS.search(reading.text):
        return refusal(Fault.STUFFING, "{} names the points without making them.", named[0])
    unworked = set(point_at.values())
    for sentence in _sentences(reading):
        places = range(sentence[0].start, sentence[-1].stop)
        held = {point_at[place] for place in places if place in point_at}
        if len(places) == 2 and _is_participle(reading, places.start):
            unworked -= held  # "Reflected sunlight"
        if not held & unworked or not _is_grammatical(reading, places, point_at):
            continue
        # A list such as "It needs three things: x, y, z" is put to work by its lead-in.
        # So is a lone point by what follows from it: "No air, so nothing vibrates".
        follows = len(held) == 1 and reading.word(sentence[-1].start) in ("so", "because")
        clauses = [
            c for c in sentence if len(sentence) > 2 or follows or not point_at.keys().isdisjoint(c)
        ]
        if any(_is_statement(reading, clause, point_at) for clause in clauses):
            unworked -= held
    if unworked:
        places = range(min(point_at), max(point_at) + 1)
        return refusal(Fault.STUFFING, _STRUNG, reading.quote(places))
    for is_item, group in groupby(reading.clauses, key=lambda clause: _is_item(reading, clause)):
        items = list(group)
        strays = [item for item in items if point_at.keys().isdisjoint(item)]
        if is_item and _MOST_STRAY_ITEMS < len(strays) < len(items):
            span = reading.quote(range(items[0].start, items[-1].stop))
            return refusal(Fault.STUFFING, "{} is a list of guesses, not an explanation.", span)
    return None


def _sentences(reading: Reading) -> list[list[range]]:
    """Clauses in groups. A line break parts none, so that bullets stay with their lead-in."""
    groups: list[list[range]] = []
    for clause in reading.clauses:
        gap = reading.terms[clause.start].gap
        numbered = reading.terms[clause.start].number or reading.terms[clause.start - 1].number
        if not groups or (set(gap) & set(".!?") and not numbered):
            groups.append([])
        groups[-1].append(clause)
    return groups


def _is_statement(reading: Reading, clause: range, point_at: dict[int, int]) -> bool:
    terms = reading.terms
    content = [
        n for n in clause if n in point_at or not (terms[n].function or terms[n].word in CHATTER)
    ]
    if not content:
        return False
    # Words between the keywords relate them, where words in front only introduce them.
    if any(
        _relates(terms[n])
        for n in range(content[0], content[-1])
        if n not in point_at or terms[n].possessive
    ):
        return True
    linked = any(n not in point_at and terms[n].word not in _LISTING for n in clause)
    # Keywords alone make a statement only as subject, verb and object.
    verbs = (
        content
        if linked
        else [
            n
            for n in content[1:-1]
            if len(content) == 3 and is_verb(terms[n].word) and terms[n].word[-3:] != "ing"
        ]
    )
    if len(clause) > 2 and any(_acts(reading, place, clause) for place in verbs):
        return True
    lead = {
        terms[n].word
        for n in range(clause.start, content[0])
        if _relates(terms[n]) or terms[n].word == "answer"
    }
    held = {point_at[n] for n in content if n in point_at}
    if not lead or "answer" in lead or len([n for n in content if n not in point_at]) > 1:
        return False
    return len(held) <= (2 if lead & _CAUSES else 1)


def _is_participle(reading: Reading, place: int) -> bool:
    word = reading.word(place)
    return word.endswith("ed") and is_verb(word) and bool(reading.after(place))


def _relates(term: Term) -> bool:
    return term.possessive or (term.function and not term.article and term.word not in _LISTING)


def _is_grammatical(reading: Reading, places: range, keywords: Collection[int]) -> bool:
    """Whether a sentence has enough grammar for its length. A short one may have only a verb."""
    terms = reading.at(places)
    grammar = sum(term.word in GRAMMAR or term.word == "so" or term.possessive for term in terms)
    content = sum(not term.function for term in terms)
    verbs = [place for place in places if _acts(reading, place, places)]
    if not grammar:
        # A keyword that only might be a verb, as "antibodies" might, is taken for a noun.
        verbs = [
            n
            for n in verbs
            if n not in keywords
            or is_verb(reading.word(n))
            or _SURE_VERB.search(reading.word(n))
            or reading.word(n + 1) in PREPOSITIONS
        ]
        subject = reading.at(range(places.start, verbs[0])) if verbs else terms
        early = bool(verbs) and sum(not term.article for term in subject) <= _MOST_IN_SUBJECT
        known = sum(is_verb(reading.word(place)) for place in verbs)
        return early and content <= _LONGEST_PLAIN_RUN + WORDS_A_VERB * known
    return content <= _LONGEST_PLAIN_RUN + WORDS_A_VERB * (grammar + len(verbs))


def _acts(reading: Reading, place: int, clause: range) -> bool:
    """Whether the word works as a verb: it follows a subject, and agrees with it."""
    term, following = reading.terms[place], reading.after(place)
    if place == clause.start:  # "Lowers the pressure" has a verb, and "Uses light" may have none
        return (
            is_verb(term.word) and term.word.endswith("s") and bool(following and following.article)
        )
    before = reading.terms[place - 1]
    if before.article:
        return False
    inflected = bool(_INFLECTED.search(term.word)) or term.word in PAST_TENSES
    agrees = inflected or before.word in _PLURAL_SUBJECTS or bool(_INFLECTED.search(before.word))
    if is_verb(term.word):
        return (
            agrees or "and" in reading.before(place, 3).split() or is_verb(reading.word(place - 2))
        )
    if following is None or following.word in _LISTING or before.word in _LISTING:
        return False
    if following.article or before.word in _PLURAL_SUBJECTS - AUXILIARIES:
        return True
    if term.word.endswith("ing"):
        return following.function
    if term.word.endswith("s") and is_verb(following.word) and reading.after(place + 1):
        return False  # a plural subject, whose verb and object follow
    return inflected or (agrees and term.word.endswith(_VERB_ENDINGS))


def _is_item(reading: Reading, clause: range) -> bool:
    return sum(not (term.article or term.word in _LISTING) for term in reading.at(clause)) <= 2


def _find_jumble(reading: Reading, point_at: dict[int, int]) -> range | None:
    """A stretch that no sentence has: a long run of nouns, three bare keywords, or "the of"."""
    run: list[int] = []
    plain: list[int] = []
    for place, term in enumerate(reading.terms):
        following = reading.after(place)
        if term.word == "the" and following and following.word in NEVER_AFTER_THE:
            return range(place, place + 2)
        if term.function or not term.joined:
            run, plain = [], []
        if term.function:
            continue
        run = [*run[-_LONGEST_RUN:], place]
        shaped = term.possessive or term.gap == "-" or _INFLECTED.search(term.word)
        plain = (
            []
            if shaped or _acts(reading, place, range(place + 1))
            else [*plain[-_LONGEST_PLAIN_RUN:], place]
        )
        if len({point_at[n] for n in plain if n in point_at}) > 2:
            return range(plain[0], place + 1)
        if (len(run) > _LONGEST_RUN or len(plain) > _LONGEST_PLAIN_RUN) and any(
            n in point_at for n in run
        ):
            return range(run[0], place + 1)
    return None
