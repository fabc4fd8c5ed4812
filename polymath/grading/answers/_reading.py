"""A text as a row of terms: its words, with each number, however written, as one term."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from polymath.grading.answers._vocabulary import ARTICLES, FUNCTION_WORDS, stem
from polymath.grading.negation import Scope, negations
from polymath.grading.numbers import Number, find_numbers
from polymath.grading.text import clauses, words

_DECORATION = str.maketrans("", "", " \t\r*_`\"“”'‘’°$\\{}")
_JOINING = ("", "-", "‑")
_SUFFIX_SIGN = re.compile(r"\+\+|#|[♯♭]")  # C++, C# and B♭ are not C and B
_LIST_MARKER = re.compile(r"(?:^|\n)[ \t]*+\d\d?[.)](?= ++[^\W\d])")


@dataclass(slots=True)
class Term:
    word: str  # folded, without a possessive ending
    stem: str  # what is compared; "#70" for any way of writing 70
    start: int
    end: int
    number: Number | None = None
    possessive: bool = False
    gap: str = ""  # the punctuation before it, without spaces, quotes or emphasis
    joined: bool = False  # only a space or a hyphen parts it from the term before
    capital: bool = False
    function: bool = False  # a word such as "of" or "is"
    article: bool = False


class Reading:
    def __init__(self, text: str) -> None:
        self.text = text
        self.terms = read_terms(text)

    def at(self, places: range) -> list[Term]:
        return self.terms[max(0, places.start) : places.stop]

    def word(self, place: int) -> str:
        return self.terms[place].word if 0 <= place < len(self.terms) else ""

    def before(self, place: int, count: int = 1) -> str:
        """The words that lead up to `place` without punctuation, leaving out articles."""
        found: list[str] = []
        while place > 0 and self.terms[place].joined and len(found) < count:
            place -= 1
            if not self.terms[place].article:
                found.insert(0, self.terms[place].word)
        return " ".join(found)

    def after(self, place: int) -> Term | None:
        """The term that follows the one at `place`, unless punctuation comes first."""
        following = self.terms[place + 1 : place + 2]
        return following[0] if following and following[0].joined else None

    def quote(self, places: range) -> str:
        return self.text[self.terms[places[0]].start : self.terms[places[-1]].end]

    @cached_property
    def clauses(self) -> list[range]:
        starts = iter([clause.start for clause in clauses(self.text)][1:])
        cuts, upcoming = [0], next(starts, None)
        for place, term in enumerate(self.terms):
            while upcoming is not None and term.start >= upcoming:
                upcoming = next(starts, None)
                cuts.append(place)
        cuts.append(len(self.terms))
        return [range(a, b) for a, b in pairwise(cuts) if a < b]

    def clause_of(self, place: int) -> range:
        return self._clause_by_place[place]

    @cached_property
    def _clause_by_place(self) -> list[range]:
        return [clause for clause in self.clauses for _ in clause]

    @cached_property
    def negations(self) -> list[Scope]:
        return negations(self.text)


def read_terms(text: str) -> list[Term]:
    terms = list(_terms(text))
    end = 0
    for term in terms:
        gap = text[end : term.start]
        term.gap = "" if gap == " " else gap.translate(_DECORATION)
        if gap == " * ":
            term.gap = "*"
        # An initial's full stop, as in "J. K. Rowling", does not part a name.
        initial = (
            term.gap == "." and text[end - 1].isupper() and not text[end - 2 : end - 1].isalnum()
        )
        spaced_dash = term.gap == "-" and len(gap) > 1
        term.joined = end > 0 and (initial or (term.gap in _JOINING and not spaced_dash))
        term.capital = text[term.start].isupper()
        term.function = term.word in FUNCTION_WORDS and not term.number
        end = term.end
    for place, term in enumerate(terms):
        if term.word in ARTICLES:
            term.article = _is_article(term, terms[place + 1 : place + 2])
    return terms


def run_together(terms: Sequence[Term]) -> str:
    return "".join(term.stem for term in terms if not term.article)


def _is_article(term: Term, following: Sequence[Term]) -> bool:
    """The "A" of "vitamin A" and of "A is the first letter" is not one."""
    if not following or not following[0].joined:
        return False
    return term.word != "a" or not (
        following[0].gap
        or (term.capital and term.joined)
        or following[0].word in ("is", "or", "and")
    )


def _terms(text: str) -> Iterator[Term]:
    markers = {match.end() - 1 for match in _LIST_MARKER.finditer(text)}
    numbers = iter([n for n in find_numbers(text) if text[n.start : n.end].lower() != "second"])
    number = next(numbers, None)
    covered = 0
    for word, start, end in words(text):
        while number and number.start < end:
            if not (number.end in markers and len(markers) > 1):
                yield from _number_terms(text, number)
            covered = number.end
            number = next(numbers, None)
        if start < covered:
            continue
        if sign := _SUFFIX_SIGN.match(text, end):
            word, end = word + sign[0], sign.end()
        possessive = word.endswith("'s") and word not in FUNCTION_WORDS
        word = word[:-2] if possessive else word
        yield Term(word, stem(word), start, end, possessive=possessive)


def _number_terms(text: str, number: Number) -> Iterator[Term]:
    end = number.end if number.percent else number.end - len(number.unit)
    yield Term(text[number.start : end].lower(), f"#{number.value}", number.start, end, number)
    if end < number.end:
        yield Term(number.unit, stem(number.unit), end, number.end)
