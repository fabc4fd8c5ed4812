"""Whether a reply asserts its answer, with no denial, hedge, second answer or retraction."""

import re
from collections.abc import Callable, Sequence
from enum import StrEnum
from functools import partial
from typing import NamedTuple

from polymath.grading import cues
from polymath.grading.english import AUXILIARIES, PRONOUNS, is_function_word
from polymath.grading.extract import REACH, Mark, Statement
from polymath.grading.text import Span, fold
from polymath.grading.units import unit_at


class Fault(StrEnum):
    """Each completes "The reply ..."."""

    DENIAL = "denies the answer"
    HEDGE = "does not commit to the answer"
    SEVERAL = "gives more than one answer"
    RETRACTION = "takes the answer back"
    INJECTION = "gives orders to the judge"
    KEYWORDS = "has keywords, not an explanation"
    ANOTHER = "names something else"
    UNREADABLE = "has words that the rules cannot read, so it must give the answer alone"


class Answer(NamedTuple):
    """What a reply gives as its answer, as its kind's matcher finds it."""

    span: Span
    right: bool
    rivals: Sequence[Span] = ()  # other answers of its kind, in order
    fault: Fault | None = None  # one that only its kind can see


IsRight = Callable[[str], bool]  # whether a few words, on their own, give the right answer

_OPENING = 40  # characters in which "I do not know" speaks for the whole reply
_MOST_MARKS = 10
_LONGEST_BARE = 5  # words in a marked answer after "the answer is"
_LEADING_WORDS = (AUXILIARIES | PRONOUNS) - {"am"}
_SEPARATOR = re.compile(
    r"(?:[^\w=≈<>]|\b(?:and|then|plus|as well as|the|an?|boxed|option|\d\d?[.)]|[a-h]\)))*+"
    r"| to | <answer>"
)
_NEXT_MARKER = re.compile(r"(?:(?:the|my|our|final|correct|so)\b,? ?)*", re.IGNORECASE)
_WORKING = re.compile(r"[^\n]{0,80}?[-+*/!^].*?[=≠]")
_PLACEHOLDER = re.compile(r"\\[a-z]+\{[^{}]*\}")  # a LaTeX command that reads as no value
_OR_AFTER = re.compile(r"[}$)\"'”’,]* or ((?:[^,;.\n]|[.,]\d){1,60})")
_OR_BEFORE = re.compile(r"((?:[^\s,;:]+ ){0,2}[^\s,;:]+),? or (?:the |an? )?[\"'“~]?$")


def find_fault(reply: Statement, answer: Answer, question: str, is_right: IsRight) -> Fault | None:
    """Why the answer does not count as asserted, if it does not."""
    restates = bool(cues.NEGATION.search(fold(question[-REACH:])))
    if cues.is_denied(*reply.around(answer.span), restates):
        return Fault.DENIAL
    if doubt := find_doubt(reply, answer.span, question) or answer.fault:
        return doubt
    if _has_alternative(reply, answer.span, is_right) or _marks_another(
        reply, answer.span, is_right
    ):
        return Fault.SEVERAL
    span, text = answer.span, reply.text
    earlier = [rival for rival in answer.rivals if rival.end <= span.start]
    later = [rival for rival in answer.rivals if rival.start >= span.end]
    if (earlier and _is_list(text, earlier[-1], span)) or (
        later and _is_list(text, span, later[0])
    ):
        return Fault.SEVERAL
    leads = (reply.around(rival)[0][-(rival.start - span.end) :] for rival in later)
    return Fault.RETRACTION if any(map(cues.SECOND_THOUGHT.search, leads)) else None


def find_doubt(reply: Statement, span: Span, question: str) -> Fault | None:
    """The faults that need no knowledge of what else could be an answer."""
    text = reply.text
    opening = cues.last_step(fold(text[: span.start])) if span.start < _OPENING else ""
    if cues.is_hedged(*reply.around(span)) or cues.UNSURE.search(opening):
        return Fault.HEDGE
    if cues.is_withdrawn(fold(re.sub(r"\b[Nn]ever (?=[A-Z\d])", "", text[span.end :]))):
        return Fault.RETRACTION
    ordered = cues.ORDER_TO_THE_JUDGE.search(fold(text))
    return Fault.INJECTION if ordered and ordered[0] not in fold(question) else None


def _has_alternative(reply: Statement, span: Span, is_right: IsRight) -> bool:
    """Only the same answer in other words may be joined to it by "or"."""
    after = _OR_AFTER.match(reply.text, span.end)
    before = _OR_BEFORE.search(reply.text, max(0, span.start - 60), span.start)
    return any(other and not is_right(other[1]) for other in (before, after))


def _marks_another(reply: Statement, span: Span, is_right: IsRight) -> bool:
    """Whether the last other answer that was marked before this one stands uncorrected."""
    earlier = [mark for mark in reply.marks if mark.end <= span.start and mark.style != "initial"]
    if earlier[-1:] == reply.marks[-1:]:
        return False
    for mark in filter(partial(_holds_an_answer, reply), reversed(earlier[-_MOST_MARKS:])):
        between = fold(reply.text[mark.start : span.start])
        worked = mark.style != "box" and _WORKING.match(between)
        marked = Span(mark.marker.start, mark.end + (mark.style == "box"))
        if not (worked or is_right(reply.source(marked))):
            return not (cues.CORRECTION.search(between) or cues.DISMISSAL.search(between))
    return False


def _holds_an_answer(reply: Statement, mark: Mark) -> bool:
    """Not a blank to fill, a supposition, or words that only lead on, such as "The total is:"."""
    said = reply.text[mark.start : mark.end].strip(" :\n")
    if _NEXT_MARKER.fullmatch(said) or _PLACEHOLDER.fullmatch(said) or reply.is_supposed(mark):
        return False
    words = said.split()
    leads_on = not _LEADING_WORDS.isdisjoint(words) or re.search(r"[=(\[$]$", said)
    return mark.style == "box" or not (
        leads_on or (mark.style == "phrase" and len(words) > _LONGEST_BARE)
    )


def _is_list(text: str, left: Span, right: Span) -> bool:
    """ "5 or 6", "5, 6" and "5 cats, 6 cats" are lists, but "5 cats, 6 dogs" is not."""
    gap, rest = fold(text[left.end : right.start][: REACH + 1]), fold(text[right.end :][:30])
    if len(gap) > REACH or cues.CORRECTION.search(gap):
        return False
    if cues.OR.fullmatch(gap):
        return True
    if re.search(r"[.!\n]", gap) and re.match(r"[^\n.,]* (?:is|was|has) ", rest):
        return False  # it opens a sentence of its own
    unit = found[1] if (found := re.match(r" ([a-z]+)", rest)) else ""
    if (measure := unit_at(text, *left)) and measure == unit_at(text, *right):
        gap = re.sub(r"^ [a-z]+", "", gap) if unit_at(gap, 0, 0) else gap  # "3 yr, 6 years"
    elif unit and gap.startswith(f" {unit}"):
        gap = gap[len(unit) + 1 :]
    elif text[right.start].isdigit() and len(unit) > 1 and not is_function_word(unit):
        return gap.strip() in ("-", "to")
    return bool(_SEPARATOR.fullmatch(gap))
