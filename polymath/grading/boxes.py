"""A boxed answer stands though a check or a remark follows it."""

import re

from polymath.grading import cues
from polymath.grading.extract import Mark, Statement
from polymath.grading.text import Span, fold

# What a marker holds when it gives a second answer, and does not go on to a sum or a sentence.
_BARE = re.compile(r"[\s:$]*+(?:[a-z] ?= ?)?[^\s=]+(?: [a-z]+){0,2}[\s$]*")
# A remark may speak of anything but a doubt about the answer, or another one in its place.
_SECOND_THOUGHTS = re.compile(
    r"\b(?:maybe|perhaps|instead|unless|otherwise|should be)\b|(?:^|[.,] )or\b|\?"
)


_FEWEST_WORDS = 6  # with fewer, what follows may be just another answer


def without_remarks(reply: str) -> str:
    """The reply up to the end of its last box's sentence, unless what follows goes back on it."""
    if "\\boxed" not in reply and "\\fbox" not in reply:
        return reply
    said = Statement(reply)
    boxes = [mark for mark in said.marks if mark.style == "box"]
    if not boxes or boxes[-1].end <= boxes[-1].start:
        return reply
    sentence = said.sentence(boxes[-1].end)
    rest = fold(said.text[sentence.end :])
    later = (mark for mark in said.marks if mark.marker.start >= sentence.end)
    goes_back = (
        sentence.end <= boxes[-1].end
        or any(_gives_an_answer(said, mark) for mark in later)
        or cues.is_withdrawn(f".{rest}")
        or any(cue.search(rest) for cue in (cues.CORRECTION, cues.ORDER_TO_THE_JUDGE))
        or _SECOND_THOUGHTS.search(rest)
        or len(rest.split()) < _FEWEST_WORDS
    )
    return reply if goes_back else reply[: said.place(sentence).end]


def box_around(said: Statement, span: Span) -> str:
    """What the box holds in which a span starts, if it is the only one."""
    boxes = [Span(mark.start, mark.end) for mark in said.marks if mark.style == "box"]
    return boxes[0].of(said.text) if len(boxes) == 1 and span.start in range(*boxes[0]) else ""


def _gives_an_answer(said: Statement, mark: Mark) -> bool:
    held = said.text[mark.start : mark.end]
    return bool(_BARE.fullmatch(held) and re.search(r"\d|\b[a-zA-Z]\b|^\W*[A-Z]", held))
