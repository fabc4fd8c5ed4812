"""One mention of a named answer, and how the words around it stand to it."""

from collections.abc import Sequence
from dataclasses import dataclass

from polymath.grading.answers._commitment import denial_of
from polymath.grading.answers._forms import PLACES, Answer
from polymath.grading.answers._lazy import Lazy
from polymath.grading.answers._mentions import Mention, nearly_same
from polymath.grading.answers._reading import Reading, Term, run_together
from polymath.grading.answers._vocabulary import (
    CHATTER,
    LABELS,
    PARTICLES,
    is_modifier_or_verb,
    kinds_of,
)

MOST_IN_NAME = 4  # terms
_SYMBOL_LETTERS = 2


@dataclass
class Setting:
    reading: Reading
    answer: Answer
    mention: Mention
    own: frozenset[int]  # the places of every mention

    @Lazy
    def named(self) -> Sequence[Term]:
        return self.reading.at(self.mention.places)

    @Lazy
    def phrase(self) -> range:
        """The mention with the content words on either side of it."""
        terms = self.reading.terms
        start, stop = self.mention.places.start, self.mention.places.stop
        while start and terms[start].joined and not terms[start - 1].function:
            start -= 1
        while stop < len(terms) and terms[stop].joined and not terms[stop].function:
            stop += 1
        return range(start, stop)

    @Lazy
    def kinds(self) -> frozenset[str]:
        return self.kinds_at(self.mention.places)

    @Lazy
    def proper(self) -> bool:
        """Whether the mention is capitalised as a name is, and not just as a first word is."""
        in_key = self.mention.form.whole[0].capital
        return any(term.capital and (term.joined or in_key) for term in self.named)

    def kinds_at(self, places: range) -> frozenset[str]:
        """The kinds of a whole name or else of its last word, so that a blue whale is an animal."""
        terms = self.reading.at(places[-MOST_IN_NAME:])
        return kinds_of(run_together(terms)) or kinds_of(terms[-1].stem) - PLACES

    @Lazy
    def new(self) -> frozenset[int]:
        """The places of content that neither the question nor the key accounts for."""
        return frozenset(filter(self._is_unaccounted, range(len(self.reading.terms))))

    def is_new(self, place: int) -> bool:
        return place in self.new

    def _is_unaccounted(self, place: int) -> bool:
        term, question = self.reading.terms[place], self.answer.question
        if place in self.own or self.answer.knows(term):
            return False
        if term.stem in question.options:
            return self.named[-1].stem in question.stems
        if term.function:  # "In" and "He" compete with a symbol such as "Au"
            symbolic = len(self.named[0].word) <= _SYMBOL_LETTERS
            return symbolic and term.capital and term.joined and term.word != "i"
        return not question.gives(term) and term.word not in CHATTER

    def is_refused(self, place: int) -> bool:
        """The "Milan" of "Milan? No, Rome."."""
        return self.reading.word(place + 1) == "no" and "?" in self.reading.terms[place + 1].gap

    def is_denied(self, places: range) -> bool:
        reading = self.reading
        if self.is_refused(places[-1]) or reading.is_negated(places.start, self.own):
            return True
        return bool(denial_of(reading, places, self.answer.question, self.own))

    def is_same_kind(self, places: range) -> bool:
        return len(places) < MOST_IN_NAME and bool(self.kinds & self.kinds_at(places))

    def looks_alike(self, places: range) -> bool:
        """Whether content words have the shape of a second answer, not of a remark on the first."""
        terms = self.reading.at(places)
        new = [self.reading.terms[place] for place in places if self.is_new(place)]
        if all(term.stem in LABELS for term in new):
            return False
        if all(term.number or "month" in kinds_of(term.stem) for term in new):
            return any(term.number for term in self.named)
        if len(terms) == 1 and nearly_same(new[0].stem, self.named[0].stem, letters=4):
            return False  # "Rome, Roma"
        if all(term.capital or term.number or term.word in PARTICLES for term in terms):
            lone = len(terms) == 1 and not self.mention.form.whole[0].function
            return self.named[0].capital or lone
        if is_modifier_or_verb(terms[0].word) and not is_modifier_or_verb(self.named[0].word):
            return False
        return len(terms) <= (1 if self.proper else len(self.phrase) + 1)
