"""Find a statement that answers the question with something other than the named answer."""

from collections.abc import Iterator

from polymath.grading.answers._commitment import refusal
from polymath.grading.answers._forms import PLACES
from polymath.grading.answers._setting import MOST_IN_NAME, Setting
from polymath.grading.answers._vocabulary import CHATTER, COPULAS, PREPOSITIONS
from polymath.grading.key import Fault, Finding

_POINTERS = frozenset({"it", "it's", "that", "that's", "answer", "he", "she", "they"})
_INSISTING = frozenset({"answer", "correct", "actually", "really", "say", "choose", "pick"})
_NAMING = frozenset({"also", "called", "named", "known"})
_CIRCUMSTANCES = PLACES | {"language", "month", "colour"}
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
    is_subject = item.start <= clause.start + 1 and reading.word(item.stop) not in PREPOSITIONS | {"who", "that"}
    lead = [word for word in reading.before(item.start, 3).split() if word not in CHATTER]
    is_complement = item.stop == clause.stop and bool(lead) and lead[-1] in COPULAS
    if "than" in words and not is_subject:
        return False
    if words & _INSISTING:
        return is_subject or item.stop == clause.stop
    echoed = len({term.stem for term in rest} & question.content)
    name = same or (setting.proper and reading.terms[item[-1]].capital)
    if not echoed:
        return name and is_complement and bool(words & _POINTERS)
    if 2 * echoed < len(question.content):
        return False
    return same or (name and is_subject) or (is_complement and (name or (echoed > 1 and not setting.proper)))


def _is_parallel(setting: Setting, clause: range, item: range, same: bool) -> bool:
    """Whether it is the mention's own sentence over again: "It is X. It is Y."."""
    reading, phrase = setting.reading, setting.phrase
    home = reading.clause_of(phrase.start)
    frames = (range(home.start, phrase.start), range(clause.start, item.start))
    if not frames[0] or len(frames[0]) != len(frames[1]) or item.stop != clause.stop:
        return False
    one, other = ([term.stem for term in reading.at(frame)] for frame in frames)
    return one == other and (same or phrase.stop == home.stop)
