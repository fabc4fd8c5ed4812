"""Find the number that a reply gives as its answer. The right answer plays no part in that.

Classic `math` rewards rest on this reading, and they never change.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import chain

from polymath.grading.extract import MARKER, SCOPE_END, Mark, Statement
from polymath.grading.mentions import REACH, Mention, find_mentions
from polymath.grading.numbers import find_numbers

_LEAD_IN = re.compile(
    r"(?:[\W_]|\b(?:about|approx|approximately|exactly|just|only|thus|therefore|[a-z](?= ?=))\b)*+",
    re.IGNORECASE,
)
_STATES = re.compile(r"(?:\b(?:is|are|was|equals|makes|gives|leaves)|=) $", re.IGNORECASE)
_REASON = re.compile(r"\(|\b(?:because|since|check|which|as)\b", re.IGNORECASE)
_NAMED_AFTER = re.compile(r"(?: [a-z]+)? is (?:the|my|our) (?:final )?answer\b", re.IGNORECASE)
_CHECK = re.compile(r"\b(?:check|verif)", re.IGNORECASE)


@dataclass(frozen=True)
class Claim:
    """A number put forward as the answer, and the stretch of text that puts it forward."""

    place: int  # among the reply's mentions
    start: int  # of the marker, or else of the number
    end: int
    marked: bool


class Reading:
    """One reply, read once. Places are in `text`, which is the reply without its markup."""

    def __init__(self, reply: Statement, question: str = "") -> None:
        self.question = question
        self.text = reply.text
        self.mentions = find_mentions(self.text, question)
        self._starts = [mention.start for mention in self.mentions]
        self.declined = False  # whether it ends with "Answer:" and words that hold no number
        self.marked = list(self._marked_claims(reply.marks))
        self.claim = self.marked[-1] if self.marked else self._last_number()
        self.answer = self.mentions[self.claim.place] if self.claim else None

    @cached_property
    def given(self) -> frozenset[Fraction]:
        """The question's own numbers."""
        return frozenset(number.value for number in find_numbers(self.question))

    def places(self, start: int, end: int) -> range:
        """The places of the mentions that start within a stretch of the text."""
        return range(bisect_left(self._starts, start), bisect_left(self._starts, end))

    def _marked_claims(self, marks: Sequence[Mark]) -> Iterator[Claim]:
        for mark in marks:
            places = self.places(mark.start, mark.end)
            if not places:
                last = mark is marks[-1] and not self.places(mark.start, len(self.text))
                worded = any(map(str.isalpha, self.text[mark.start : mark.end]))
                self.declined = last and worded and mark.style != "phrase"
            elif (place := self._choose(places, mark.start)) is not None:
                claim = Claim(place, mark.marker.start, mark.end, marked=True)
                if mark.style == "box" or not self._opens_the_working(claim, places):
                    yield claim

    def _choose(self, places: range, start: int) -> int | None:
        """The number that leads, or in a sentence the first that the question did not give."""
        mentions = self.mentions
        leads = _LEAD_IN.fullmatch(self.text, start, mentions[places[0]].start)
        stated: Sequence[int] = [p for p in places if not mentions[p].operand] or places
        stated = [p for p in stated if not mentions[p].denied] or stated
        if not (leads and stated[0] == places[0] and not self.is_pronoun(mentions[places[0]])):
            stated = [p for p in stated if not mentions[p].spelled] or stated
            stated = [p for p in stated if not self.is_pronoun(mentions[p])]
            if not stated:
                return None
            reason = _REASON.search(self.text, mentions[stated[0]].end, mentions[stated[-1]].start)
            stated = [p for p in stated if not reason or mentions[p].start < reason.start()]
            results = [p for p in stated if mentions[p].result]
            fresh = [p for p in stated if mentions[p].value not in self.given]
            fresh = [p for p in fresh if not mentions[p].setting] or fresh
            stated = results[-1:] or fresh or stated[-1:]
        place = stated[0]
        while place + 1 in places and self._restates(place + 1):
            place += 1
        return place

    def _restates(self, place: int) -> bool:
        """Whether this is the exact end of an equation, as 18 is in "36/2 = 18"."""
        before, number = self.mentions[place - 1 : place + 1]
        rounded = "≈" in self.text[before.end : number.start]
        return number.result and not number.operand and not rounded

    def _opens_the_working(self, claim: Claim, places: range) -> bool:
        """As in "A: Tom has 3 bags of 4. 3 * 4 = 12.", where the marker heads the whole reply."""
        if places[0] or places[-1] + 1 == len(self.mentions):
            return False
        number = self.mentions[claim.place]
        alone = len(places) == 1 and _LEAD_IN.fullmatch(self._after_marker(claim))
        if alone or not (number.result or number.value in self.given):
            return False
        check = _CHECK.search(self.text, claim.end)
        later = self.places(claim.end, check.start() if check else len(self.text))
        return any(self.mentions[place].value not in self.given for place in later)

    def _after_marker(self, claim: Claim) -> str:
        return MARKER.sub("", self.text[claim.start : self.mentions[claim.place].start])

    def _last_number(self) -> Claim | None:
        places = range(len(self.mentions) - 1, -1, -1)
        stated = [place for place in places if not self.mentions[place].denied] or places
        named = (p for p in stated if _NAMED_AFTER.match(self.text, self.mentions[p].end))
        plain = (p for p in stated if not self._is_incidental(p))
        place = next(chain(named, plain, stated), None)
        if place is None:
            return None
        number = self.mentions[place]
        stop = SCOPE_END.search(self.text, number.end)
        return Claim(place, number.start, stop.start() if stop else len(self.text), marked=False)

    def _is_incidental(self, place: int) -> bool:
        """A number word beside digits is seldom the answer: "18 apples in the two boxes"."""
        number = self.mentions[place]
        before = self.text[max(0, number.start - REACH) : number.start]
        if not number.spelled or (_STATES.search(before) and not self.is_pronoun(number)):
            return False
        return number.value == 1 or bool(re.search(r"\d", SCOPE_END.split(before)[-1]))

    def is_pronoun(self, number: Mention) -> bool:
        if not number.spelled or number.value != 1:
            return False
        before = self.text[max(0, number.start - 6) : number.start].lower()
        return number.unit == "of" or before.endswith(("each ", "no ", "this ", "that ", "the "))
