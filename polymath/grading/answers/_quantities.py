"""Decide whether a number is a text's answer, or only its working, a bound or another measure."""

import re
from dataclasses import dataclass
from itertools import pairwise

from polymath.grading.answers._commitment import refusal
from polymath.grading.answers._forms import Answer
from polymath.grading.answers._lazy import Lazy
from polymath.grading.answers._mentions import Mention
from polymath.grading.answers._reading import Reading
from polymath.grading.answers._vocabulary import (
    CHATTER,
    MEASURES,
    OPPOSITES,
    stem,
)
from polymath.grading.key import Fault, Finding
from polymath.grading.numbers import Number
from polymath.grading.text import quoted

_OPERATION = re.compile(
    r"(?:\s?[^\W\d]++(?:/[^\W\d]++)?){0,3}?[\s)]*+"
    r"(?:[-+*×x÷/^·−–]|\\times|\\div|\\cdot|times|plus|minus|(?:divided|multiplied) by|over"
    r"|to the power(?: of)?)[\s(]*+"
)
_PART_OF = re.compile(r" of ")
_BOUND_BEFORE = re.compile(
    r"(?:\b(?:than|at least|at most|up to|over|under|above|below|between|almost|nearly|beyond"
    r"|before|after|exceeds?|twice|double|half of|root of|multiple of|factor of)"
    r"|(?<!-)[<>≤≥≠±√]=?|!=)\s?$",
    re.IGNORECASE,
)
_BOUND_AFTER = re.compile(
    r"\+(?!\s?\d)|\s?(?:±|\+/-|[<>≤≥≠])"
    r"|[- ]?(?:ish|something|odd\b(?! number)|plus\b|squared|cubed|factorial)"
    r"|[- ](?:halves|thirds|quarters|(?:four|fif|six|seven|eigh|nin|ten|hundred|thousand)ths)\b"
    r"| (?:at (?:least|most)|and (?:up|above|more|over|a bit)|give or take|BCE?\b|below zero)",
    re.IGNORECASE,
)
_AFTER_A_PRONOUN = frozenset(
    {"of", "would", "can", "could", "might", "must", "should", "that", "who", "another"}
)
_TEMPERATURES = frozenset({"celsius", "fahrenheit", "kelvin"})
_CARDINAL_QUESTION = re.compile(
    r"\bhow (?:many|much|old|long)\b|\bwhat is\b(?!.*\b(?:place|position|rank|date|day)\b)"
)


def number_in(reading: Reading, mention: Mention) -> int | None:
    """The place of the number, if the mention is of a number with at most a unit around it."""
    whole = mention.form.whole
    numbers = [place for place in mention.places if reading.terms[place].number]
    if len(numbers) != 1 or sum(term.number is not None for term in whole) != 1:
        return None
    named = any(
        t.capital and not t.number and t.stem not in MEASURES and t.stem in mention.form.stems
        for t in whole
    )
    return None if named and len(mention.form.stems) > 1 else numbers[0]


@dataclass
class Quantities:
    reading: Reading
    answer: Answer

    @Lazy
    def numbers(self) -> dict[int, Number]:
        return {n: term.number for n, term in enumerate(self.reading.terms) if term.number}

    @Lazy
    def operands(self) -> set[int]:
        text, places = self.reading.text, list(self.numbers)
        found = set()
        for left, right in pairwise(places):
            one, other = self.reading.terms[left], self.reading.terms[right]
            between = text[one.end : other.start].lower()
            part = self.numbers[left].percent or self.numbers[left].value < 1
            if (
                len(between) < 60
                and "\n" not in between
                and (_OPERATION.fullmatch(between) or (part and _PART_OF.fullmatch(between)))
            ):
                found |= {left, right}
        return found

    def find_mismatch(self, place: int, mention: Mention) -> Finding | None:
        """Why the number at `place`, though it has the right value, does not state the answer."""
        reading = self.reading
        if place in self.operands or self._is_the_question(place):
            span = reading.quote(range(place, place + 1))
            return Finding(0.0, f"{quoted(span)} is part of a sum or a range, not a result.", span)
        if bound := self._find_bound(place):
            return refusal(Fault.HEDGE, "{} is a bound or another quantity, not the number.", bound)
        wanted = next(term.number for term in mention.form.whole if term.number)
        if self._has_other_measure(place) or self._has_other_sense(place, wanted):
            span = reading.quote(range(place, place + 1 + bool(reading.after(place))))
            return Finding(0.0, f"{quoted(span)} has the right digits but another sense.", span)
        return None

    def _find_bound(self, place: int) -> str | None:
        """The words that make it "at least 8" or "8 squared", unless the task itself has them."""
        text, question = self.reading.text, self.answer.question
        term = self.reading.terms[place]
        before = _BOUND_BEFORE.search(text, max(0, term.start - 14), term.start)
        after = _BOUND_AFTER.match(text, term.end)
        if question.options and text[term.end : term.end + 3].strip()[:1] in ("<", ">"):
            after = None if self._compares_as_asked(place) else after
        for bound in filter(None, (before, after)):
            said = [stem(word) for word in bound[0].lower().split()]
            known = self.answer.stems | question.stems if bound is after else self.answer.stems
            if not known.issuperset(said) and (said[-1], term.stem) not in question.pairs:
                return text[min(bound.start(), term.start) : max(bound.end(), term.end)]
        return None

    def _has_other_measure(self, place: int) -> bool:
        """Whether it is in miles where the key or the question has kilometres."""
        question, measure = self.answer.question, self.measure(place)
        if not measure:
            return False
        required = {MEASURES[one] for one in self.answer.stems if one in MEASURES}
        if not required and (counted := MEASURES.get(stem(question.counted))):
            required = {counted}
        if required:
            return measure not in required
        named = {MEASURES[one] for one in question.stems if one in MEASURES and len(one) > 1}
        return bool(named and measure not in named and (named | {measure}) & _TEMPERATURES)

    def _has_other_sense(self, place: int, wanted: Number) -> bool:
        """Whether it is a percentage, a rank, a decade or a pronoun, and the key's is not."""
        number, question = self.numbers[place], self.answer.question
        if number.percent and not (wanted.percent or re.search("per ?cent", question.text)):
            has_percent = any(term.number and term.number.percent for term in question.terms)
            return bool(question.counted or (has_percent and re.search(r"\d of ", question.text)))
        if number.ordinal and not wanted.ordinal:
            return bool(_CARDINAL_QUESTION.search(question.text))
        is_decade = number.unit == "s" and not wanted.unit and number.value >= 1000
        return is_decade or self.is_pronoun(place)

    def _compares_as_asked(self, place: int) -> bool:
        """ "71 > 17", where the question offers both."""
        greater = ">" in self.reading.terms[min(place + 1, len(self.reading.terms) - 1)].gap
        return not OPPOSITES["smaller" if greater else "larger"].isdisjoint(
            self.answer.question.stems
        )

    def unit(self, place: int) -> str:
        following = self.reading.after(place)
        if not following or following.function or following.number or following.word in CHATTER:
            return ""
        return self.measure(place) or following.stem

    def measure(self, place: int) -> str:
        following = self.reading.after(place)
        if following and following.stem == "degree":
            following = self.reading.after(place + 1)
        return MEASURES.get(following.stem, "") if following else ""

    def is_pronoun(self, place: int) -> bool:
        """The "one" of "one of them", "no one" and "one would think"."""
        if self.reading.word(place) != "one":
            return False
        following = self.reading.after(place)
        return (
            self.reading.before(place) in ("no", "this", "that", "which", "any", "each")
            or (place > 0 and self.reading.terms[place - 1].article)
            or (following is not None and following.word in _AFTER_A_PRONOUN)
        )

    def _is_the_question(self, place: int) -> bool:
        """ "12/4" has the value that "What is 12 divided by 4?" wants, but does not give it."""
        term, value = self.reading.terms[place], self.numbers[place].value
        if not re.search(r"[/^⁰¹²³⁴-⁹]|frac", term.word):
            return False
        wholes = [t for form in self.answer.forms for t in form.whole]
        if any(t.word == term.word for t in wholes):
            return False
        if any(
            t.word.replace(" ", "") == term.word.replace(" ", "")
            for t in self.answer.question.terms
        ):
            return True
        reduced = (
            term.word.replace(" ", "").endswith(f"/{value.denominator}") and value.denominator > 1
        )
        if term.word.count("^") and f"#{term.word.partition('^')[0]}" in self.answer.question.stems:
            return True
        parts = {f"#{part}" for part in re.findall(r"[0-9]+", term.word)}
        return not reduced and parts <= self.answer.question.stems
