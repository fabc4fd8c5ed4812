"""Find a statement that answers the question with something other than the named answer."""

from collections.abc import Iterator
from typing import NamedTuple

from polymath.grading.answers._commitment import is_in_passing, refusal
from polymath.grading.answers._forms import PLACES
from polymath.grading.answers._setting import MOST_IN_NAME, Setting
from polymath.grading.answers._vocabulary import CHATTER, COPULAS, PREPOSITIONS, is_verb
from polymath.grading.key import Fault, Finding

_POINTERS = frozenset({"it", "it's", "that", "that's", "answer", "he", "she", "they"})
_INSISTING = frozenset({"answer", "correct", "actually", "really", "say", "choose", "pick"})
_NAMING = frozenset({"also", "called", "named", "known"})
_CIRCUMSTANCES = PLACES | {"language", "month", "colour"}
_LOCATING = frozenset({"of", "in", "from", "by", "at", "on"}) | _NAMING
_OPENERS = frozenset({"and", "which", "near"})


def find_other_claim(setting: Setting) -> Finding | None:
    """A clause made of the question's words and one other candidate: "The capital is Milan"."""
    for clause in _statements(setting):
        new = [place for place in clause if setting.is_new(place)]
        if not new or len(new) != new[-1] - new[0] + 1 or len(new) > MOST_IN_NAME:
            continue
        item = range(new[0], new[-1] + 1)
        if setting.own.isdisjoint(clause) and _puts_forward(setting, clause, item):
            span = setting.reading.quote(clause)
            return refusal(Fault.GUESSES, "{} gives a different answer.", span)
    return None


def find_equal_claim(setting: Setting) -> Finding | None:
    """Another candidate that the text ties to the question as closely as it does the mention.

    The ranking is the same whichever of the two is right, so no reply wins for both.
    """
    reading, places = setting.reading, setting.mention.places
    statements = list(_statements(setting))
    home = next((clause for clause in statements if places.start in clause), places)
    for clause in statements:
        for item in _candidates(setting, clause, clause == home):
            if setting.is_denied(item) or is_in_passing(
                reading, item.start, setting.answer.question
            ):
                continue
            both = {*item, *setting.own}
            ours, theirs = _rank(setting, home, places, both), _rank(setting, clause, item, both)
            between = reading.at(range(places.stop, item.start))
            is_subject = clause == home and any(
                is_verb(t.word) or t.word in COPULAS for t in between
            )
            if (
                theirs > ours
                or (theirs == ours and not (is_subject and ours.echoed))
                or not (ours.anchored or is_subject)
                or (clause == home and not ours.echoed and ours.clean)
            ):
                span = reading.quote(
                    range(min(item.start, places.start), max(item.stop, places.stop))
                )
                return refusal(Fault.GUESSES, "{} offers more than one candidate.", span)
    return None


class _Rank(NamedTuple):
    anchored: bool  # its statement has words of the question, or nothing but the candidate
    clean: bool  # and says nothing new besides
    direct: bool  # no preposition governs it
    echoed: int


def _rank(setting: Setting, clause: range, item: range, candidates: set[int]) -> _Rank:
    rest = [place for place in clause if place not in candidates]
    echoed = len(
        {setting.reading.terms[place].stem for place in rest} & setting.answer.question.content
    )
    clean = not any(map(setting.is_new, rest))
    return _Rank(
        clean or echoed > 0, clean, setting.reading.before(item.start) not in PREPOSITIONS, echoed
    )


def _candidates(setting: Setting, clause: range, at_home: bool) -> Iterator[range]:
    """Things of the answer's kind, and a name that shares the mention's clause and nothing else."""
    new = [place for place in clause if setting.is_new(place)]
    for place in new if setting.kinds else ():
        item = range(place, place + 1)
        following = setting.reading.after(place)
        modifies = (
            following
            and not following.function
            and place + 1 in new
            and not is_verb(following.word)
        )
        if (
            setting.is_same_kind(item)
            and not modifies
            and not setting.reading.terms[place].possessive
        ):
            yield item
    if at_home and len(new) == 1 and setting.proper and setting.reading.terms[new[0]].capital:
        item = range(new[0], new[0] + 1)
        links = {
            term.word for term in setting.reading.at(clause) if term.function and not term.article
        }
        echoes = any(
            term.stem in setting.answer.question.content for term in setting.reading.at(clause)
        )
        if new[0] not in setting.phrase and not (
            echoes or links & _LOCATING or setting.kinds_at(item)
        ):
            yield item


def _statements(setting: Setting) -> Iterator[range]:
    """Clauses, cut again where "and" or "which" starts another statement."""
    reading = setting.reading
    for clause in reading.clauses:
        start = clause.start
        for place in clause[1:]:
            if reading.word(place) in _OPENERS and place not in setting.own:
                yield range(start, place)
                start = place + (reading.word(place) == "and")
        yield range(start, clause.stop)


def _puts_forward(setting: Setting, clause: range, item: range) -> bool:
    reading, question = setting.reading, setting.answer.question
    same = setting.is_same_kind(item)
    kinds = setting.kinds_at(item)
    unrelated = kinds and (setting.kinds or kinds & _CIRCUMSTANCES)
    if not same and (unrelated or not setting.looks_alike(item)):
        return False
    rest = [reading.terms[place] for place in clause if place not in item]
    words = {term.word for term in rest}
    negative = any(word in ("not", "never", "no") or word.endswith("n't") for word in words)
    if not rest or (negative and not question.negative) or (words & _NAMING and not same):
        return False
    if _is_parallel(setting, clause, item, same):
        return True
    is_subject = item.start <= clause.start + 1 and reading.word(item.stop) not in PREPOSITIONS | {
        "who",
        "that",
    }
    lead = [word for word in reading.before(item.start, 3).split() if word not in CHATTER]
    is_complement = item.stop == clause.stop and bool(lead) and lead[-1] in COPULAS
    if "than" in words and not is_subject:
        return False
    if words & _INSISTING:
        return is_subject or item.stop == clause.stop
    echoed = len({term.stem for term in rest} & question.content)
    name = same or (setting.proper and reading.terms[item[-1]].capital)
    if not echoed:
        # "It is a World Heritage Site" describes the answer, where "It is Chile" replaces it.
        describes = not same and reading.word(item.start - 1) in ("a", "an")
        return name and is_complement and bool(words & _POINTERS) and not describes
    if 2 * echoed < len(question.content):
        return False
    return (
        same
        or (name and is_subject)
        or (is_complement and (name or (echoed > 1 and not setting.proper)))
    )


def _is_parallel(setting: Setting, clause: range, item: range, same: bool) -> bool:
    """Whether it is the mention's own sentence over again: "It is X. It is Y."."""
    reading, phrase = setting.reading, setting.phrase
    home = reading.clause_of(phrase.start)
    frames = (range(home.start, phrase.start), range(clause.start, item.start))
    if not frames[0] or len(frames[0]) != len(frames[1]) or item.stop != clause.stop:
        return False
    one, other = ([term.stem for term in reading.at(frame)] for frame in frames)
    return one == other and (same or phrase.stop == home.stop)
