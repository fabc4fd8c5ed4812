"""Find a second number that a text offers as its answer."""

from polymath.grading.answers._commitment import refusal
from polymath.grading.answers._lazy import Lazy
from polymath.grading.answers._prominence import prominence
from polymath.grading.answers._quantities import Quantities
from polymath.grading.answers._vocabulary import (
    CHATTER,
    CONCLUSIONS,
    COPULAS,
    PREPOSITIONS,
    kinds_of,
    stem,
)
from polymath.grading.key import Fault, Finding

_HAVING = frozenset({"has", "have", "had"})
_REASONS = frozenset({"because", "since", "as"})
_SPANNING = ("and", "to", "through")
_MOST_ASIDES = 4
_LAST_DAY = 31  # of a month; a larger number in a date is its year


class RivalNumbers(Quantities):
    def find_rival(self, place: int, mention: range) -> Finding | None:
        """Another number that the text offers as the answer."""
        reading = self.reading
        for edge in (place + 1, place + 2, mention.stop, place - 1, place - 2):
            if edge in mention:
                continue
            if reading.word(edge) in ("or", "vs", "versus") and not self._converts(place, edge):
                span = reading.quote(
                    range(
                        max(0, min(place, edge - 1)),
                        min(len(reading.terms), max(place, edge + 1) + 1),
                    )
                )
                return refusal(Fault.HEDGE, "{} leaves a choice open.", span)
        others = [n for n in self.numbers if self._is_open(n, place)]
        rivals = [n for n in others if self._competes(n, place) or self._outranks(n, place)]
        new = {reading.terms[n].stem for n in others} - self.answer.question.stems
        if not rivals and len(new) > _MOST_ASIDES and not self._concludes(place):
            rivals = others
        if not rivals:
            return None
        span = reading.quote(range(min(rivals[0], place), max(rivals[0], place) + 1))
        return refusal(Fault.GUESSES, "{} offers more than one number.", span)

    def _is_open(self, other: int, place: int) -> bool:
        """Whether another number is neither the answer again, nor working, nor denied."""
        term, number, value = (
            self.reading.terms[other],
            self.numbers[other],
            self.numbers[place].value,
        )
        if self.answer.knows(term) or other in self.operands or self.is_pronoun(other):
            return False
        if (number.percent and number.value == 100 * value) or (
            self.numbers[place].percent and 100 * number.value == value
        ):
            return False
        if (
            "/" in term.word + self.reading.word(place)
            and abs(number.value - value) * 50 < abs(value)
            and "." in term.word + self.reading.word(place)
        ):
            return False  # "1/3, about 0.33"
        if number.ordinal and not self.numbers[place].ordinal:
            return False
        if self._reused.get(term.stem, -1) > other and self._concludes(place) and other < place:
            return False
        contrast = self.reading.before(other, 2) in ("which have", "which has") and other > place
        return not contrast and not self.reading.is_negated(other)

    @Lazy
    def _reused(self) -> dict[str, int]:
        return {self.reading.terms[place].stem: place for place in sorted(self.operands)}

    def _competes(self, other: int, place: int) -> bool:
        reading, question = self.reading, self.answer.question
        if self._in_date(other):
            is_year, own_is_year = (self.numbers[n].value > _LAST_DAY for n in (other, place))
            return self._in_date(place) and is_year == own_is_year
        if reading.terms[other].stem in question.stems:
            return self._given_number_competes(other, place)
        if self._is_listed_with(other, place):
            return True
        if self._is_reason(other, place) or (
            self._is_anothers(other) and not self._is_anothers(place)
        ):
            return False
        if unit := self.unit(other):
            own_unit, asked = self.unit(place), stem(question.counted)
            if self._measures_differ(other, place):
                return False
            return unit in (own_unit, asked) or bool(own_unit and asked and own_unit != asked)
        lead = reading.before(other)
        if self._is_claimed(other) or not lead or lead in CHATTER:
            return True
        if lead not in PREPOSITIONS and reading.terms[other - 1].function:
            return True
        alike = (self.numbers[other].value > 999) == (self.numbers[place].value > 999)
        return reading.before(other, 2) == reading.before(place, 2) or (
            alike and self._echoes(other) > self._echoes(place)
        )

    def _given_number_competes(self, other: int, place: int) -> bool:
        """A number from the question is a rival only where it stands as an answer would."""
        reading, term = self.reading, self.reading.terms[other]
        if self._in_equation(other):
            return False
        compared = reading.before(other) == "than" or term.gap in ("<", ">")
        if term.stem in self.answer.question.options and not compared:
            is_subject = other < place and reading.word(other + 1) == "is"
            return not reading.after(other) or self._is_beside(other, place) or is_subject
        alone = len(reading.clause_of(other)) == 1 and not self._is_listed_in_question(other)
        checks = (
            other - 1 in self.operands
            and place not in self.operands
            and "=" not in reading.terms[place].gap
        )
        return (
            (self._is_claimed(other) and other > place - 3 and not checks)
            or alone
            or (abs(other - place) == 1 and reading.terms[max(other, place)].joined)
        )

    def _is_listed_with(self, other: int, place: int) -> bool:
        """The 7 of "8 and 7" or of "8, 7 legs", but not the 212 of "100 °C, 212 °F"."""
        unit, own_unit = self.unit(other), self.unit(place)
        if not self._is_beside(other, place) or (unit and self._measures_differ(other, place)):
            return False
        return (
            unit in ("", own_unit)
            or self.reading.terms[max(other, place)].joined
            or (not own_unit and unit == stem(self.answer.question.counted))
        )

    def _is_beside(self, other: int, place: int) -> bool:
        between = self.reading.word((other + place) // 2)
        return abs(other - place) == 1 or (abs(other - place) == 2 and between in _SPANNING)

    def _is_claimed(self, place: int) -> bool:
        ends_a_claim = self.reading.before(place) in COPULAS and not self.reading.after(place)
        return "=" in self.reading.terms[place].gap or ends_a_claim

    def _measures_differ(self, other: int, place: int) -> bool:
        measures = self.measure(other), self.measure(place)
        return all(measures) and measures[0] != measures[1]

    def _outranks(self, other: int, place: int) -> bool:
        """Whether the other number is put forward ahead of it, so that no text wins for both."""
        if self.reading.terms[other].stem in self.answer.question.stems:
            return False
        if self._measures_differ(other, place) or self._in_date(other):
            return False
        return self._rank(other) > self._rank(place)

    def _rank(self, place: int) -> tuple[int, ...]:
        question = self.answer.question
        counts = bool(question.counted) and self.unit(place) == stem(question.counted)
        is_year = self.reading.word(place).isdigit() and len(self.reading.word(place)) == 4
        fits = is_year == question.invites("in")
        # Working runs towards its result, so among equals the later statement has the answer.
        *standing, earliness = prominence(self.reading, question, range(place, place + 1))
        order = *standing, self.reading.statement_of(place).start, earliness
        opener = self.reading.word(self.reading.clause_of(place).start)
        infers = opener in CONCLUSIONS or self.reading.before(place, 3) == "of that is"
        role = opener not in _REASONS, infers, self._concludes(place), not self._is_anothers(place)
        return *role, counts, fits, *order

    def _in_equation(self, place: int) -> bool:
        """The 81 of "sqrt(81) = 9" and of "9² = 81"."""
        term, following = self.reading.terms[place], self.reading.at(range(place + 1, place + 2))
        restates = "=" in term.gap and self.reading.terms[place - 1].stem == term.stem
        return restates or any("=" in other.gap for other in following)

    def _is_anothers(self, place: int) -> bool:
        """The 6 of "Insects have 6", where the question is about spiders."""
        reading, statement = self.reading, self.reading.statement_of(place)
        verb = next(
            (
                n
                for n in range(max(statement.start, place - 2), place)
                if reading.word(n) in _HAVING
            ),
            None,
        )
        if verb is None:
            return False
        subject = [
            t
            for t in reading.at(range(max(statement.start, verb - 4), verb))
            if not t.function and t.word not in CHATTER
        ]
        return bool(subject) and not any(map(self.answer.question.gives, subject))

    def _is_listed_in_question(self, place: int) -> bool:
        stems = [
            self.reading.terms[n].stem if 0 <= n < len(self.reading.terms) else ""
            for n in (place - 1, place, place + 1)
        ]
        return not self.answer.question.pairs.isdisjoint(
            {(stems[0], stems[1]), (stems[1], stems[2])}
        )

    def _echoes(self, place: int) -> int:
        """How many of the few words that lead up to the number are the question's."""
        content = self.answer.question.content
        return sum(
            not content.isdisjoint({stem(word), word.removesuffix("ed")})
            for word in self.reading.before(place, 2).split()
        )

    def _is_reason(self, other: int, place: int) -> bool:
        """Whether the number is a step to the answer: before its "so" or after its "because"."""
        clause = self.reading.clause_of(other)
        if len(clause) < 3:
            return False
        if "=" in self.reading.terms[other].gap and not self.unit(other):
            return (
                other < place
                and self.reading.word(self.reading.clause_of(place).start) in CONCLUSIONS
            )
        if other < place:
            return self._concludes(place)
        return any(
            self.reading.word(n) in _REASONS
            or (
                self.reading.terms[n].gap[-1:] in ("(", ":")
                and len(clause) > 3
                and (bool(self.unit(other)) or self.reading.terms[n].gap == ":")
            )
            for n in range(place + 1, min(other + 1, place + 4))
        )

    def _concludes(self, place: int) -> bool:
        clause = self.reading.clause_of(place)
        lead = range(max(0, place - 12, min(clause.start, place - 1)), place)
        return (
            "=" in self.reading.terms[place].gap
            or any(self.reading.word(n) in CONCLUSIONS or n in self.operands for n in lead)
            or self.reading.word(place - 1) == "answer"
            or self.reading.before(place, 3) == "of that is"
        )

    def _converts(self, place: int, link: int) -> bool:
        """Whether an "or" only restates: "0.75 or 3/4", "100 °C or 212 °F"."""
        step = 1 if link > place else -1
        other = next(
            (n for n in range(link + step, link + 4 * step, step) if n in self.numbers), None
        )
        if other is None:
            return (
                self.reading.terms[link - 1].stem,
                "or",
            ) in self.answer.question.pairs and link != place + 1
        restates = not self._is_open(other, place) and other not in self.operands
        return restates or self._measures_differ(other, place)

    def _in_date(self, place: int) -> bool:
        near = self.reading.terms[max(0, place - 2) : place + 3]
        return any(term.capital and "month" in kinds_of(term.stem) for term in near)
