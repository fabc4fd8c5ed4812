"""Decide whether a number is a text's answer, or only its working, a bound or one of several."""

import re
from dataclasses import dataclass
from functools import cached_property

from polymath.grading.answers._commitment import refusal
from polymath.grading.key import Fault, Finding
from polymath.grading.answers._forms import Answer
from polymath.grading.answers._mentions import Mention
from polymath.grading.negation import scope_at
from polymath.grading.numbers import Number
from polymath.grading.answers._reading import Reading
from polymath.grading.text import quoted
from polymath.grading.answers._vocabulary import CHATTER, COPULAS, MEASURES, OPPOSITES, PREPOSITIONS, kinds_of, stem

_OPERATION = re.compile(
    r"(?:\s?[^\W\d]++(?:/[^\W\d]++)?){0,3}?[\s)]*+"
    r"(?:[-+*×x÷/^·−–]|\\times|\\div|\\cdot|times|plus|minus|(?:divided|multiplied) by|over"
    r"|to the power(?: of)?)[\s(]*+"
)
_PART_OF = re.compile(r" of ")
_BOUND_BEFORE = re.compile(
    r"(?:\b(?:than|at least|at most|up to|over|under|above|below|between|almost|nearly|beyond"
    r"|before|after|exceeds?|twice|double|half of|root of|multiple of|factor of)|(?<!-)[<>≤≥≠±√]=?|!=)\s?$",
    re.IGNORECASE,
)
_BOUND_AFTER = re.compile(
    r"\+(?!\s?\d)|\s?(?:±|\+/-|[<>≤≥≠])|[- ]?(?:ish|something|odd\b(?! number)|plus\b|squared|cubed|factorial)"
    r"| (?:at (?:least|most)|and (?:up|above|more|over|a bit)|give or take|BCE?\b|below zero)",
    re.IGNORECASE,
)
_CONCLUSIONS = frozenset({"so", "therefore", "thus", "hence", "total", "makes", "making", "gives", "giving", "leaves", "leaving"})
_REASONS = frozenset({"because", "since", "as"})
_CARDINAL_QUESTION = re.compile(r"\bhow (?:many|much|old|long)\b|\bwhat is\b(?!.*\b(?:place|position|rank|date|day)\b)")
_MOST_ASIDES = 4


def number_in(reading: Reading, mention: Mention) -> int | None:
    """The place of the number, if the mention is of a number with at most a unit around it."""
    whole = mention.form.whole
    numbers = [place for place in mention.places if reading.terms[place].number]
    if len(numbers) != 1 or sum(term.number is not None for term in whole) != 1:
        return None
    named = any(t.capital and not t.number and t.stem not in MEASURES and t.stem in mention.form.stems for t in whole)
    return None if named and len(mention.form.stems) > 1 else numbers[0]


@dataclass
class Quantities:
    reading: Reading
    answer: Answer

    @cached_property
    def _numbers(self) -> dict[int, Number]:
        return {n: term.number for n, term in enumerate(self.reading.terms) if term.number}

    @cached_property
    def _operands(self) -> set[int]:
        text, places = self.reading.text, list(self._numbers)
        found = set()
        for left, right in zip(places, places[1:], strict=False):
            one, other = self.reading.terms[left], self.reading.terms[right]
            between = text[one.end : other.start].lower()
            part = self._numbers[left].percent or self._numbers[left].value < 1
            if len(between) < 60 and "\n" not in between and (_OPERATION.fullmatch(between) or (part and _PART_OF.fullmatch(between))):
                found |= {left, right}
        return found

    def find_mismatch(self, place: int, mention: Mention) -> Finding | None:
        """Why the number at `place`, though it has the right value, does not state the answer."""
        reading, question = self.reading, self.answer.question
        term, number = reading.terms[place], self._numbers[place]
        wanted = next(term.number for term in mention.form.whole if term.number)
        span = reading.text[term.start : term.end]
        if place in self._operands or self._is_the_question(place):
            return Finding(0.0, f"{quoted(span)} is part of a sum or a range, not a result.", span)
        before = _BOUND_BEFORE.search(reading.text, max(0, term.start - 14), term.start)
        after = _BOUND_AFTER.match(reading.text, term.end)
        if question.options and reading.text[term.end : term.end + 3].strip()[:1] in ("<", ">"):
            after = None if self._compares_as_asked(place) else after
        for bound in filter(None, (before, after)):
            said = bound[0].lower().split()
            if not all(stem(word) in self.answer.stems or (bound is after and stem(word) in question.stems) for word in said) and (stem(said[-1]), term.stem) not in question.pairs:
                span = reading.text[min(bound.start(), term.start) : max(bound.end(), term.end)]
                return refusal(Fault.HEDGE, "{} is a bound or another quantity, not the number itself.", span)
        measure = self._measure(place)
        allowed = {MEASURES[one] for one in self.answer.stems if one in MEASURES}
        if not allowed and (counted := MEASURES.get(stem(question.counted))):
            allowed = {counted}
        allowed = allowed or {MEASURES[one] for one in question.stems if one in MEASURES and len(one) > 1}
        asks_percent = wanted.percent or "percent" in question.text or "per cent" in question.text
        if (
            (measure and allowed and measure not in allowed and ({measure} | allowed) & {"celsius", "fahrenheit", "kelvin", *self.answer.stems, *map(MEASURES.get, self.answer.stems), MEASURES.get(stem(question.counted))})
            or (number.percent and not asks_percent and any(t.number and t.number.percent for t in question.terms) and re.search(r"\d of ", question.text))
            or (number.percent and not wanted.percent and question.counted and not asks_percent)
            or (number.ordinal and not wanted.ordinal and _CARDINAL_QUESTION.search(question.text))
            or (number.unit == "s" and not wanted.unit and number.value >= 1000)
            or self._is_pronoun(place)
        ):
            span = reading.quote(range(place, place + 1 + bool(reading.after(place))))
            return Finding(0.0, f"{quoted(span)} has the right digits but means something else.", span)
        return None

    def find_rival(self, place: int) -> Finding | None:
        """Another number that the text offers as the answer."""
        reading = self.reading
        for edge in (place + 1, place + 2, place - 1, place - 2):
            if reading.word(edge) in ("or", "vs", "versus") and not self._converts(place, edge):
                span = reading.quote(range(max(0, min(place, edge - 1)), min(len(reading.terms), max(place, edge + 1) + 1)))
                return refusal(Fault.HEDGE, "{} leaves a choice open.", span)
        others = [n for n in self._numbers if self._is_open(n, place)]
        rivals = [n for n in others if self._competes(n, place)]
        new = {reading.terms[n].stem for n in others} - self.answer.question.stems
        if not rivals and len(new) > _MOST_ASIDES and not self._concludes(place):
            rivals = others
        if not rivals:
            return None
        span = reading.quote(range(min(rivals[0], place), max(rivals[0], place) + 1))
        return refusal(Fault.GUESSES, "{} offers more than one number.", span)

    def _compares_as_asked(self, place: int) -> bool:
        """ "71 > 17", where the question offers both."""
        greater = ">" in self.reading.terms[min(place + 1, len(self.reading.terms) - 1)].gap
        return not OPPOSITES["smaller" if greater else "larger"].isdisjoint(self.answer.question.stems)

    def _is_open(self, other: int, place: int) -> bool:
        """Whether another number is neither the answer again, nor working, nor denied."""
        term, number, value = self.reading.terms[other], self._numbers[other], self._numbers[place].value
        if self.answer.knows(term) or other in self._operands or self._is_pronoun(other):
            return False
        if (number.percent and number.value == 100 * value) or (self._numbers[place].percent and 100 * number.value == value):
            return False
        if "/" in term.word + self.reading.word(place) and abs(number.value - value) * 50 < abs(value) and "." in term.word + self.reading.word(place):
            return False  # "1/3, about 0.33"
        if number.ordinal and not self._numbers[place].ordinal:
            return False
        if self._reused.get(term.stem, -1) > other and self._concludes(place) and other < place:
            return False
        contrast = self.reading.before(other, 2) in ("which have", "which has") and other > place
        return not contrast and not scope_at(self.reading.negations, term.start)

    @cached_property
    def _reused(self) -> dict[str, int]:
        return {self.reading.terms[place].stem: place for place in sorted(self._operands)}

    def _competes(self, other: int, place: int) -> bool:
        reading, question = self.reading, self.answer.question
        term = reading.terms[other]
        unit, own_unit = self._unit(other), self._unit(place)
        lead = reading.before(other)
        beside = abs(other - place) == 1 or (abs(other - place) == 2 and reading.word((other + place) // 2) in ("and", "to", "through"))
        claimed = "=" in term.gap or (lead in COPULAS and not reading.after(other))
        if self._in_date(other):
            return self._in_date(place) and (self._numbers[other].value > 31) == (self._numbers[place].value > 31)
        if term.stem in question.stems:
            if question.options and term.stem in question.options and lead != "than" and term.gap not in ("<", ">"):
                return not reading.after(other) or beside or (other < place and reading.word(other + 1) == "is")
            alone = len(reading.clause_of(other)) == 1 and not self._is_listed_in_question(other)
            checks = other - 1 in self._operands and place not in self._operands and "=" not in reading.terms[place].gap
            return (claimed and other > place - 3 and not checks) or alone or (abs(other - place) == 1 and reading.terms[max(other, place)].joined)
        if beside and not (unit and self._measure(other) and self._measure(other) != self._measure(place) and self._measure(place)) and (not unit or unit == own_unit or reading.terms[max(other, place)].joined or not own_unit and unit == stem(question.counted)):
            return True
        if self._is_reason(other, place):
            return False
        if unit:
            asked = stem(question.counted)
            if self._measure(other) and self._measure(place) and unit != own_unit:
                return False
            return unit in (own_unit, asked) or bool(own_unit and asked and own_unit != asked)
        if claimed or not lead or lead in CHATTER or lead not in PREPOSITIONS and reading.terms[other - 1].function:
            return True
        return reading.before(other, 2) == reading.before(place, 2) or self._echoes(other) > self._echoes(place) and (self._numbers[other].value > 999) == (self._numbers[place].value > 999)

    def _is_listed_in_question(self, place: int) -> bool:
        stems = [self.reading.terms[n].stem if 0 <= n < len(self.reading.terms) else "" for n in (place - 1, place, place + 1)]
        return not self.answer.question.pairs.isdisjoint({(stems[0], stems[1]), (stems[1], stems[2])})

    def _echoes(self, place: int) -> int:
        """How many of the few words that lead up to the number are the question's."""
        content = self.answer.question.content
        return sum(not content.isdisjoint({stem(word), word.removesuffix("ed")}) for word in self.reading.before(place, 2).split())

    def _is_reason(self, other: int, place: int) -> bool:
        """Whether the number is a step towards the answer: before its "so", or after its "because"."""
        clause = self.reading.clause_of(other)
        if len(clause) < 3 or ("=" in self.reading.terms[other].gap and not self._unit(other)):
            return False
        if other < place:
            return self._concludes(place)
        return any(
            self.reading.word(n) in _REASONS or (self.reading.terms[n].gap[-1:] in ("(", ":") and bool(self._unit(other)) and len(clause) > 3)
            for n in range(place + 1, min(other + 1, place + 4))
        )

    def _concludes(self, place: int) -> bool:
        clause = self.reading.clause_of(place)
        lead = range(max(0, place - 12, min(clause.start, place - 1)), place)
        return "=" in self.reading.terms[place].gap or any(self.reading.word(n) in _CONCLUSIONS or n in self._operands for n in lead) or self.reading.word(place - 1) == "answer"

    def _unit(self, place: int) -> str:
        following = self.reading.after(place)
        if not following or following.function or following.number or following.word in CHATTER:
            return ""
        return self._measure(place) or following.stem

    def _measure(self, place: int) -> str:
        following = self.reading.after(place)
        if following and following.stem == "degree":
            following = self.reading.after(place + 1)
        return MEASURES.get(following.stem, "") if following else ""

    def _converts(self, place: int, link: int) -> bool:
        """Whether an "or" only restates: "0.75 or 3/4", "100 °C or 212 °F"."""
        step = 1 if link > place else -1
        other = next((n for n in range(link + step, link + 4 * step, step) if n in self._numbers), None)
        if other is None:
            return (self.reading.terms[link - 1].stem, "or") in self.answer.question.pairs and link != place + 1
        measures = self._measure(place), self._measure(other)
        return not self._is_open(other, place) and other not in self._operands or (all(measures) and measures[0] != measures[1])

    def _in_date(self, place: int) -> bool:
        near = self.reading.terms[max(0, place - 2) : place + 3]
        return any(term.capital and "month" in kinds_of(term.stem) for term in near)

    def _is_pronoun(self, place: int) -> bool:
        """The "one" of "one of them", "no one" and "one would think"."""
        if self.reading.word(place) != "one":
            return False
        following = self.reading.after(place)
        return self.reading.before(place) in ("no", "this", "that", "which", "any", "each") or (place > 0 and self.reading.terms[place - 1].article) or (
            following is not None and following.word in ("of", "would", "can", "could", "might", "must", "should", "that", "who", "another")
        )

    def _is_the_question(self, place: int) -> bool:
        """ "12/4" has the value that "What is 12 divided by 4?" wants, but does not give it."""
        term, value = self.reading.terms[place], self._numbers[place].value
        if not re.search(r"[/^⁰¹²³⁴-⁹]|frac", term.word):
            return False
        wholes = [t for form in self.answer.forms for t in form.whole]
        if any(t.word == term.word for t in wholes):
            return False
        if any(t.word.replace(" ", "") == term.word.replace(" ", "") for t in self.answer.question.terms):
            return True
        reduced = term.word.replace(" ", "").endswith(f"/{value.denominator}") and value.denominator > 1
        if term.word.count("^") and f"#{term.word.partition('^')[0]}" in self.answer.question.stems:
            return True
        parts = {f"#{part}" for part in re.findall(r"[0-9]+", term.word)}
        return not reduced and parts <= self.answer.question.stems
