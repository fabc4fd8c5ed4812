"""Grade the answer to a yes-or-no question."""

from collections.abc import Sequence

from polymath.grading.answers._commitment import refusal
from polymath.grading.answers._question import Question
from polymath.grading.answers._reading import Reading, Term
from polymath.grading.answers._vocabulary import AUXILIARIES, CHATTER, OPPOSITES
from polymath.grading.key import Fault, Finding
from polymath.grading.text import normalise, quoted

_KEYS = {"yes": True, "true": True, "no": False, "false": False}
SAYINGS = (
    _KEYS
    | dict.fromkeys(("yeah", "yep", "correct"), True)
    | dict.fromkeys(("nope", "incorrect", "wrong"), False)
)
_ADJECTIVES = ("correct", "wrong", "incorrect")
_WITH_A_SUBJECT = frozenset({"it's", "that's", "they're", "he's", "she's", "there's"})
_ASKING = frozenset({"what", "which", "who", "name"})


def wanted_polarity(question: Question, alternatives: Sequence[str]) -> bool | None:
    """True for a key of "yes", False for one of "no", and None for any other key."""
    if question.terms and question.terms[0].word in _ASKING and "true" not in question.stems:
        return None  # "No" is also nobelium
    return next(
        (_KEYS[word] for one in alternatives if len(one) < 8 and (word := normalise(one)) in _KEYS),
        None,
    )


def grade_polarity(
    reading: Reading, question: Question, wanted: bool
) -> tuple[Finding, range] | None:
    """The verdict and the terms that it rests on, or None if the text says neither yes nor no."""
    stances = [
        (stance, clause)
        for clause in reading.clauses
        for stance in _stances(reading, clause, question)
    ]
    if not stances:
        return None
    stance, clause = stances[0]
    span = reading.quote(clause)
    if len({stance for stance, _ in stances}) > 1:
        both = reading.quote(range(clause.start, stances[-1][1].stop))
        return refusal(Fault.GUESSES, "{} says both yes and no.", both), clause
    if any(
        term.word in SAYINGS and reading.word(n + 1) == "or" for n, term in enumerate(reading.terms)
    ):
        return refusal(Fault.HEDGE, "{} leaves a choice open.", span), clause
    said = "yes" if stance else "no"
    if stance != wanted:
        return Finding(0.0, f"{quoted(span)} says {said}, which is wrong.", span), clause
    return Finding(1.0, f"{quoted(span)} says {said}, which is right.", span), clause


def _stances(reading: Reading, clause: range, question: Question) -> list[bool]:
    """Each yes, as True, and each no that the clause amounts to."""
    terms = reading.at(clause)
    if reading.text[terms[-1].end : terms[-1].end + 1] == "?" and terms[0].word in AUXILIARIES:
        return []
    said = [_saying(reading, clause, place) for place in clause if _answers(reading, clause, place)]
    return said or _restatement(terms, question)


def _answers(reading: Reading, clause: range, place: int) -> bool:
    """The "no" of "no idea" and the "correct" of "correct spelling" do not."""
    word, following = reading.word(place), reading.after(place)
    if word not in SAYINGS:
        return False
    if not following:
        return True
    describes = word in _ADJECTIVES or (word == "no" and not following.function)
    if describes and following.word not in SAYINGS:
        return False
    return word in ("yes", "no") or place in (clause[0], clause[-1]) or following.function


def _saying(reading: Reading, clause: range, place: int) -> bool:
    lead = [term.word for term in reading.at(range(max(clause.start, place - 4), place))]
    denied = any(word in ("not", "never") or word.endswith("n't") for word in lead)
    return SAYINGS[reading.word(place)] != denied


def _restatement(terms: Sequence[Term], question: Question) -> list[bool]:
    """The stance of a clause that says the question back as a statement, or denies it."""
    words = [term.word for term in terms]
    if words[0] in AUXILIARIES - _WITH_A_SUBJECT:
        return []
    denials = sum(word in ("not", "never", "cannot") or word.endswith("n't") for word in words)
    stated = [term.stem for term in terms if not term.function and term.word not in CHATTER]
    if not stated:  # "It is.", "It does not.", "Of course not."
        short = len(words) <= 4 and (words[-1] in AUXILIARIES or words[-1] in ("not", "never"))
        return [not denials] if short else []
    asked = [t.stem for t in question.terms if t.stem in question.content and t.word not in _KEYS]
    stated, opposites = _in_the_questions_words(stated, asked)
    flips = denials + opposites + words.count("no") + question.negative
    if "than" in words and stated != asked and sorted(stated) == sorted(asked):
        same_ends = (stated[0], stated[-1]) == (asked[0], asked[-1])
        if same_ends or OPPOSITES.keys().isdisjoint(stated):
            return []
        stated, flips = asked, flips + 1  # the two sides have changed places
    verbal = not AUXILIARIES.isdisjoint(words) or question.terms[0].word in ("do", "does", "did")
    # "Light is faster than sound" leaves out only the verb of "Does light travel faster ...?"
    verbless = len(stated) > 2 and stated == asked[:1] + asked[2:] and "than" in words
    return [flips % 2 == 0] if verbal and (stated == asked or verbless) else []


def _in_the_questions_words(stated: list[str], asked: list[str]) -> tuple[list[str], int]:
    """The stems with "larger" or "smaller" put as "bigger", and how many were opposites."""
    reworded, opposites = [], 0
    for word in stated:
        if word not in asked and (opposite := OPPOSITES.get(word, frozenset()) & set(asked)):
            word, opposites = min(opposite), opposites + 1
        elif word not in asked and word in OPPOSITES:
            word = next((one for one in asked if OPPOSITES.get(one) == OPPOSITES[word]), word)
        reworded.append(word)
    return reworded, opposites
