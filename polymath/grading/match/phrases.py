"""A reply as clauses, and the phrases in them that the question did not give."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from polymath.grading import english
from polymath.grading.extract import Statement
from polymath.grading.match.terms import Found, Term
from polymath.grading.text import Span, fold, normalise

SHORT = 20  # terms in a reply
_REACH = 60  # terms, which keeps the reading linear
_BREAK = re.compile(r"[,;:()\[\]/|&+\n!?—–…=>]|\.(?:\s|$|\.)| - ")
_JOINERS = english.CONJUNCTIONS | {"vs", "versus", "else"}
_CLASSES = (
    dict.fromkeys(english.FUNCTION_WORDS, "F")
    | dict.fromkeys(english.DETERMINERS, "D")
    | dict.fromkeys(english.PREPOSITIONS, "P")
    | dict.fromkeys(english.AUXILIARIES, "A")
    | dict.fromkeys(("and", "or", "but"), "C")
)
# What no sentence has, in those classes. W is any other word, "," a pause and "?" a stray mark.
_UNGRAMMATICAL = re.compile(r"D[DPAC,]|P[AC,]|CC|[DC,]$|[^W]P$|^[AC,]|\?|W{6}")


class Phrases:
    """Places are those of `terms`. A phrase or a clause is a range of them."""

    def __init__(
        self, question: str, reply: Statement, terms: list[Term], found: Sequence[Found] = ()
    ) -> None:
        self.question, self.reply, self.terms = fold(question), reply, terms
        given, topic = normalise(question).split(), english.topic(question)
        derived = tuple(word for word in given if len(word) > 5)  # as Brazilian is from Brazil
        self._pairs = set(pairwise(map(english.stem, given)))
        topic |= {letter for letter in question if letter > "\u3000"}  # each is a term of its own
        self.asked = [
            term.stem in topic or term.text in topic or term.word.startswith(derived)
            for term in terms
        ]
        self.own = {place for one in found for place in one.places}
        # A novel term is no function word and not the question's. A new one is not the key's.
        self.novel = [self._is_novel(place) for place in range(len(terms))]
        self.new = [novel and place not in self.own for place, novel in enumerate(self.novel)]
        inner = {place for one in found for place in one.places[1:]}
        self.clause: list[range] = []
        for place in range(1, len(terms) + 1):
            if place == len(terms) or (place not in inner and self._opens_clause(place)):
                self.clause += [range(len(self.clause), place)] * (place - len(self.clause))

    def _is_novel(self, place: int) -> bool:
        word, capital, gap = (
            self.terms[place].word,
            self.terms[place].capital,
            self.terms[place].gap,
        )
        if len(word) == 1 and "a" <= word <= "z":
            return capital and word != "i" and "," in gap  # or else it is an initial
        adverb = word.endswith("ly") and (
            not capital or (len(word) > 6 and (not place or "." in gap))
        )
        if adverb or english.is_function_word(word) or word in english.TITLES or word in _JOINERS:
            return False
        if self.asked[place] and " or " in self.question:  # one of two that the question offers
            word = re.escape(word)
            return bool(re.search(rf"\b(?:{word},? or|or (?:the |an? )?{word})\b", self.question))
        return not self.asked[place]

    def _opens_clause(self, place: int) -> bool:
        term, before = self.terms[place], self.terms[place - 1]
        initial = (len(before.word) == 1 and before.capital) or before.word in english.TITLES
        contrast = term.word == "not" and before.word not in english.AUXILIARIES
        adds = term.word == "as" and self.words(range(place, place + 2)) == ["as", "well"]
        broken = _BREAK.search(term.gap.lstrip(".") if initial else term.gap)
        return bool(broken) or term.word in _JOINERS or contrast or adds

    def words(self, places: range) -> list[str]:
        return [term.word for term in self.terms[places.start : places.stop][:_REACH]]

    def span(self, places: range) -> Span:
        return Span(self.terms[places.start].start, self.terms[places[-1]].end)

    def between(self, one: range, other: range) -> str:
        left, right = sorted([self.span(one), self.span(other)])
        return self.reply.text[left.end : min(right.start, left.end + 4 * _REACH)]

    def joined(self, place: int) -> bool:
        """Whether this term is in one clause with the one before."""
        return 0 < place < len(self.terms) and self.clause[place] is self.clause[place - 1]

    def clause_of(self, phrase: range) -> range:
        return self.clause[phrase.start][:_REACH]

    def lead(self, phrase: range) -> list[str]:
        """The words before a phrase in its clause, without "the"."""
        start = max(self.clause[phrase.start].start, phrase.start - _REACH)
        return [word for word in self.words(range(start, phrase.start)) if word != "the"]

    def echoes(self, phrase: range) -> int:
        """How many of the question's words a phrase's clause has."""
        return sum(self.asked[place] and not self.new[place] for place in self.clause_of(phrase))

    def is_alone(self, phrase: range) -> bool:
        """Whether a phrase is all that its clause adds to the question."""
        return not any(
            (self.new[p] or p in self.own) and p not in phrase for p in self.clause_of(phrase)
        )

    def is_heap(self, prose: bool) -> bool:
        """Whether the reply adds many words to the key, with next to nothing to link them."""
        start = self.reply.marked_from
        others = [
            p for p, term in enumerate(self.terms) if term.start >= start and p not in self.own
        ]
        words = (self.terms[p].word for p in others if self.terms[p].word not in english.ARTICLES)
        links = sum(map(english.is_function_word, words))
        return sum(self.new[p] for p in others) > 3 + (8 if prose or start else 2) * links

    def others(self, names: bool) -> Iterator[range]:
        """Each unbroken run of new terms, or of the new terms that have capitals."""

        def run(place: int) -> range | None:
            counts = self.new[place] and (not names or self.terms[place].capital)
            return self.clause[place] if counts else None

        for clause, group in groupby(range(len(self.terms)), run):
            if clause is not None and (places := list(group)):
                yield range(places[0], places[-1] + 1)

    def in_prose(self, phrase: range) -> bool:
        """Whether it stands in a real sentence, where other names and nouns are to be expected."""
        start, end = self.reply.sentence(self.terms[phrase.start].start)
        near = range(max(0, phrase.start - _REACH), min(len(self.terms), phrase.stop + _REACH))
        places = [p for p in near if start <= self.terms[p].start < end and p not in phrase[1:]]
        classes = "".join(self._class(p, p == places[0], p in phrase) for p in places)
        linked = sum(name in "FDPAC" for name in classes)
        echoed = len(self._pairs.intersection(pairwise(self.terms[p].stem for p in places)))
        long = len(self.terms) - len(phrase) > SHORT and len(places) > 4
        if echoed > 3 or (long and 5 * linked >= len(places) and "W" * 9 not in classes):
            return True
        restates = echoed > 1 or (echoed and self.echoes(phrase) > 1 and "A" in classes)
        # With none of the question's words, only a thing that the sentence leads up to is safe.
        framed = classes.count("D") > 1 and linked > 3 and not self.terms[phrase.start].capital
        written = len(places) > 5 and (echoed > 2 or not self.reply.text[start].islower())
        return bool(restates or framed) and written and not _UNGRAMMATICAL.search(classes)

    def _class(self, place: int, opens: bool, is_answer: bool) -> str:
        term = self.terms[place]
        gap = "" if opens or term.gap == "-" else term.gap.strip(" \"'“”‘’.")
        mark = "" if not gap else "," if gap in ",():;" else "?"
        return mark + (
            "W" if is_answer or (term.capital and not opens) else _CLASSES.get(term.word, "W")
        )

    def heads(self) -> Iterator[int]:
        """The last word of each noun phrase that the question did not give, whatever the key."""
        nouns = [novel and self._is_noun(place) for place, novel in enumerate(self.novel)]
        for place in (place for place, noun in enumerate(nouns) if noun):
            ahead = place + 1  # "the German composer Bach" and "the city of Rome" go on
            if self.joined(ahead) and not nouns[ahead]:
                word = self.terms[ahead].word
                ahead += word in ("of", "into") or (
                    self.asked[ahead] and not word.endswith(("ed", "s"))
                )
            is_a_part = (
                self.words(range(place + 1, ahead)) == ["of"] and not self.terms[place].capital
            )
            if not (self.joined(ahead) and (nouns[ahead] or is_a_part)):
                yield place

    def _is_noun(self, place: int) -> bool:
        """A verb is known by its ending and its place, for there is no dictionary."""
        term, before = self.terms[place], self.terms[place - 1]
        for ahead in self.terms[place + 1 : place + 2] if not self.joined(place) else ():
            if ahead.gap.startswith(":") or (
                ahead.gap == " " and ahead.word in english.DETERMINERS
            ):
                return False  # a heading, as in "Label: ...", or an order
        if term.capital or not (self.joined(place) and self.joined(place + 1)):
            return not term.text.isdigit()
        if term.text.isdigit() or before.word in ("i", "we", "you", "they"):
            return False
        if term.word.endswith("ed"):
            return before.word in english.DETERMINERS
        subject = before.word in ("it", "he", "she") or not english.is_function_word(before.word)
        named = before.capital and self.novel[place - 1] and not self.novel[place + 1]
        plural = before.word.endswith("s") and self.asked[place - 1]
        return not (subject and (term.word.endswith("s") or named or plural))
