"""A text as a row of terms: its words, with each number, however written, as one term."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from operator import attrgetter

from polymath.grading.answers._lazy import Lazy
from polymath.grading.answers._vocabulary import ARTICLES, FUNCTION_WORDS, stem
from polymath.grading.negation import Scope, negations
from polymath.grading.numbers import Number, find_numbers
from polymath.grading.text import Span, clauses, words

REACH = 240  # characters; a cue further off is another clause's business, and time stays linear

_START = attrgetter("start")
_DECORATION = str.maketrans("", "", " \t\r*_`\"“”'‘’°$\\{}")
_OPENERS = frozenset({"and", "which", "who"})
_JOINING = ("", "-", "‑")
_SUFFIX_SIGN = re.compile(r"\+\+|#|[♯♭]")  # C++, C# and B♭ are not C and B
_SPACED_GROUPS = re.compile(r"(?=\d)(?<![\w.,])(?<!\d )\d{1,3}(?: \d{3})++(?!\d| \d)")  # "12 000"
_SCALE_COMMA = re.compile(r"(?:(?<=thousand)|(?<=illion)), (?=\w+ hundred)")
_ABBREVIATED = re.compile(r"(?<![^\W_])(?:[A-Z]|Dr|Mrs?|Ms|Mt|St|Prof|Gen)$")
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

    @Lazy
    def without_articles(self) -> list[int]:
        return [place for place, term in enumerate(self.terms) if not term.article]

    @Lazy
    def by_initials(self) -> dict[str, list[int]]:
        """Indices into `without_articles`, by the first two letters of the stem."""
        index: dict[str, list[int]] = {}
        for n, place in enumerate(self.without_articles):
            index.setdefault(self.terms[place].stem[:2], []).append(n)
        return index

    @Lazy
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

    @Lazy
    def _clause_by_place(self) -> list[range]:
        return [clause for clause in self.clauses for _ in clause]

    @Lazy
    def statements(self) -> list[range]:
        """Clauses, cut again where "and" or "which" starts another statement."""
        cuts = [
            place
            for clause in self.clauses
            for place in clause
            if place == clause.start or self.terms[place].word in _OPENERS
        ]
        return [range(a, b) for a, b in pairwise([*cuts, len(self.terms)])]

    def statement_of(self, place: int) -> range:
        return self.statements[bisect_right(self.statements, place, key=lambda s: s.start) - 1]

    @Lazy
    def negations(self) -> list[Scope]:
        return sorted(negations(self.text))

    def negations_within(self, start: int, end: int) -> list[Scope]:
        """Those whose cue starts between two offsets."""
        scopes = self.negations
        first, last = (bisect_left(scopes, at, key=lambda s: s.cue.start) for at in (start, end))
        return scopes[first:last]

    def is_negated(self, place: int, own: Collection[int] = ()) -> bool:
        """A cue at one of `own`, as in the answer "not guilty", denies nothing else."""
        start = self.terms[place].start
        return bool(self.negations) and any(
            scope.covers(start) and self.places_of(scope.cue).start not in own
            for scope in self.negations_within(start - REACH, start + REACH)
        )

    def places_of(self, span: Span) -> range:
        first = bisect_left(self.terms, span.start, key=_START)
        return range(first, bisect_left(self.terms, span.end, first, key=_START))


def read_terms(text: str) -> list[Term]:
    terms = list(_terms(text))
    end = 0
    for term in terms:
        gap = text[end : term.start]
        term.gap = "" if gap == " " else gap.translate(_DECORATION)
        if gap == " * ":
            term.gap = "*"
        # An initial's full stop, as in "J. K. Rowling", does not part a name.
        initial = term.gap == "." and bool(_ABBREVIATED.search(text, max(0, end - 4), end))
        spaced_dash = term.gap == "-" and len(gap) > 1
        term.joined = end > 0 and (initial or (term.gap in _JOINING and not spaced_dash))
        term.capital = text[term.start].isupper()
        term.function = term.word in FUNCTION_WORDS and not term.number
        end = term.end
    for place, term in enumerate(terms):
        if term.word in ARTICLES:
            following = terms[place + 1 : place + 2]
            term.article = _is_article(term, following)
            if following and following[0].joined and following[0].gap == ".":
                term.function = False  # the "A" of "E. A. Poe"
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
    markers = {match.end() - 1 for match in _LIST_MARKER.finditer(text)} if "\n" in text else ()
    numbers = iter(_numbers(text))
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


def _numbers(text: str) -> list[Number]:
    grouped = _SPACED_GROUPS.sub(lambda match: match[0].replace(" ", "\u202f"), text)
    found: list[Number] = []
    for number in find_numbers(grouped):
        last = found[-1] if found else None
        if last and _SCALE_COMMA.match(text, last.end) and number.value < last.value:
            # "five thousand, two hundred" is one number.
            found[-1] = replace(last, value=last.value + number.value, end=number.end)
        elif text[number.start : number.end].lower() != "second":
            found.append(number)
    return found


def _number_terms(text: str, number: Number) -> Iterator[Term]:
    end = number.end if number.percent else number.end - len(number.unit)
    yield Term(text[number.start : end].lower(), f"#{number.value}", number.start, end, number)
    if end < number.end:
        yield Term(number.unit, stem(number.unit), end, number.end)
