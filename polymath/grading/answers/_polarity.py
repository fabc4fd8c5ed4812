"""Grade the answer to a yes-or-no question."""

from collections.abc import Sequence

from polymath.grading.answers._commitment import refusal
from polymath.grading.answers._question import Question
from polymath.grading.answers._reading import Reading
from polymath.grading.answers._vocabulary import AUXILIARIES, CHATTER, OPPOSITES
from polymath.grading.key import Fault, Finding
from polymath.grading.text import normalise, quoted

_KEYS = {"yes": True, "true": True, "no": False, "false": False}
SAYINGS = (
    _KEYS
    | dict.fromkeys(("yeah", "yep", "correct"), True)
    | dict.fromkeys(("nope", "incorrect", "wrong"), False)
)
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
    terms = reading.terms[clause.start : clause.stop]
    words = [term.word for term in terms]
    if reading.text[terms[-1].end : terms[-1].end + 1] == "?" and words[0] in AUXILIARIES:
        return []
    denials = sum(word in ("not", "never", "cannot") or word.endswith("n't") for word in words)
    said = []
    for place in clause:
        word, following = reading.word(place), reading.after(place)
        # The "no" of "no idea" or "no legs" does not answer.
        determines = (
            word == "no" and following and not following.function and following.word not in SAYINGS
        )
        labels = (
            word in ("correct", "wrong", "incorrect")
            and following
            and following.word not in SAYINGS
        )
        if (
            word in SAYINGS
            and not determines
            and not labels
            and (
                word in ("yes", "no")
                or place in (clause[0], clause[-1])
                or not following
                or following.function
            )
        ):
            denied = any(
                reading.word(n) in ("not", "never") or reading.word(n).endswith("n't")
                for n in range(max(clause.start, place - 4), place)
            )
            said.append(SAYINGS[word] != denied)
    if said:
        return said
    if words[0] in AUXILIARIES - {"it's", "that's", "they're", "he's", "she's", "there's"}:
        return []
    content = [term for term in terms if not term.function and term.word not in CHATTER]
    if not content:  # "It is.", "It does not.", "Of course not."
        short = len(words) <= 4 and (words[-1] in AUXILIARIES or words[-1] in ("not", "never"))
        return [not denials] if short else []
    asked = [t.stem for t in question.terms if t.stem in question.content and t.word not in _KEYS]
    stated = [term.stem for term in content]
    flips = denials + words.count("no") + question.negative
    for place, word in enumerate(stated):
        if word not in asked and (opposite := OPPOSITES.get(word, frozenset()) & set(asked)):
            stated[place] = min(opposite)
            flips += 1
        elif word not in asked and word in OPPOSITES:  # "larger" for "bigger"
            stated[place] = next(
                (one for one in asked if OPPOSITES.get(one) == OPPOSITES[word]), word
            )
    if "than" in words and stated != asked and sorted(stated) == sorted(asked):
        if (stated[0] == asked[0] and stated[-1] == asked[-1]) or not any(
            s in OPPOSITES for s in stated
        ):
            return []
        stated, flips = asked, flips + 1  # the two sides have changed places
    verbal = any(word in AUXILIARIES for word in words) or question.terms[0].word in (
        "do",
        "does",
        "did",
    )
    # "Light is faster than sound" leaves out only the verb of "Does light travel faster ...?"
    same = stated == asked or (
        len(stated) > 2 and stated == asked[:1] + asked[2:] and "than" in words
    )
    return [flips % 2 == 0] if same and verbal else []
