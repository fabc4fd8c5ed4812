"""Find where a text names an answer, in any of its forms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import TypeVar

from polymath.grading.answers._forms import Answer, Form
from polymath.grading.answers._reading import Reading
from polymath.grading.answers._vocabulary import GIVEN_NAMES, TITLES, kinds_of

_Item = TypeVar("_Item")

_EXAMINED = 4  # mentions at either end of a text
_MOST_MIDDLE_NAMES = 2
_NEAR_LETTERS = 5
_SOFT_LETTERS = frozenset("aeiouyh")
_ENDINGS = frozenset(
    {"", "e", "a", "i", "y", "on", "um", "u", "ae", "ion", "ing", "ng", "ed", "d", "ry", "ure"}
)
_SPELLING_LETTERS = 7
_GIST_WINDOW = 12  # terms


@dataclass(frozen=True)
class Mention:
    places: range
    form: Form


def find_mentions(reading: Reading, answer: Answer) -> list[Mention]:
    """The best mentions that do not overlap, in order."""
    places = reading.without_articles
    stems = [reading.terms[place].stem for place in places]
    # Run together, so that "Mao Ze-dong" is "Mao Zedong" and "U.S.A." is "USA".
    line = "".join(stems)
    edges = {offset: n for n, offset in enumerate(accumulate(map(len, stems), initial=0))}
    present = set(stems)

    def mentions(form: Form, stretches: Iterator[tuple[int, int]]) -> Iterator[Mention]:
        found = (Mention(range(places[a], places[b - 1] + 1), form) for a, b in stretches)
        return (mention for mention in found if _holds_together(reading, mention))

    found: list[Mention] = []
    for form in answer.forms:
        if (wanted := "".join(form.stems)) in line:
            found += mentions(form, _exact(wanted, line, edges))
        elif len(form.stems) > 1 and form.sort != "gist" and not present.isdisjoint(form.stems):
            listed = form.sort == "any order"
            found += mentions(
                form, _reordered(form, stems) if listed else _varied_name(form, stems, answer)
            )
    if not any(set(mention.form.stems) - answer.question.stems for mention in found):
        for form in answer.forms:  # a last resort, so that it never widens an exact mention
            found += mentions(
                form, _gist(form, stems) if form.sort == "gist" else _respelt(form, stems, answer)
            )
    return _best(found)


def first_and_last(mentions: Sequence[_Item]) -> list[_Item]:
    """Those that are examined, which keeps a text that repeats its answer linear."""
    if len(mentions) <= 2 * _EXAMINED:
        return list(mentions)
    return [*mentions[:_EXAMINED], *mentions[-_EXAMINED:]]


def nearly_same(one: str, other: str, letters: int = _NEAR_LETTERS) -> bool:
    """Whether two words of at least so many letters differ in one at most, and not the first."""
    if min(len(one), len(other)) < letters or one[0] != other[0] or one[0] == "#":
        return False
    same = _shared_start(one, other)
    if same == min(len(one), len(other)):
        return abs(len(one) - len(other)) <= 1
    return one[same + 1 :] in (other[same + 1 :], other[same:]) or one[same:] == other[same + 1 :]


def _shared_start(one: str, other: str) -> int:
    differing = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def _best(found: list[Mention]) -> list[Mention]:
    found.sort(key=lambda mention: (-len(mention.places), mention.form.sort != "whole"))
    kept, taken = [], set[int]()
    for mention in found:
        if taken.isdisjoint(mention.places):
            kept.append(mention)
            taken.update(mention.places)
    return sorted(kept, key=lambda mention: mention.places.start)


def _exact(wanted: str, line: str, edges: dict[int, int]) -> Iterator[tuple[int, int]]:
    offset = line.find(wanted) if wanted else -1
    while offset >= 0:
        if offset in edges and offset + len(wanted) in edges:
            yield edges[offset], edges[offset + len(wanted)]
        offset = line.find(wanted, offset + 1)


def _reordered(form: Form, stems: list[str]) -> Iterator[tuple[int, int]]:
    wanted = set(form.stems)
    for start, first in enumerate(stems):
        window = stems[start : start + 2 * len(wanted) + 2] if first in wanted else []
        if wanted.issubset(window):
            yield start, start + max(map(window.index, wanted)) + 1


def _varied_name(form: Form, stems: list[str], answer: Answer) -> Iterator[tuple[int, int]]:
    """A name of several words with one misspelt, or with a middle name added or left out."""
    wanted = form.stems
    if not form.whole[0].capital:
        return
    personal = (
        form.whole[0].word in GIVEN_NAMES
        or form.whole[0].stem in TITLES
        or any(other.sort == "surname" and other.stems == wanted[-1:] for other in answer.forms)
    )

    for start, first in enumerate(stems):
        if first != wanted[0] and not nearly_same(first, wanted[0]):
            continue
        window = stems[start : start + len(wanted)]
        differing = [(a, b) for a, b in zip(window, wanted, strict=False) if a != b]
        if len(window) == len(wanted) and len(differing) == 1 and nearly_same(*differing[0]):
            said, meant = differing[0]
            if not kinds_of(said) and not said.startswith(meant):
                yield start, start + len(wanted)
            continue
        rest = stems[start + 1 : start + len(wanted) + _MOST_MIDDLE_NAMES]
        if personal and wanted[-1] in rest:
            middle, own = set(rest[: rest.index(wanted[-1])]), set(wanted[1:-1])
            if (middle <= own or own <= middle) and not any(map(kinds_of, middle - own)):
                yield start, start + rest.index(wanted[-1]) + 2


def _respelt(form: Form, stems: list[str], answer: Answer) -> Iterator[tuple[int, int]]:
    """A long word with another ending or vowel: "evaporates", "mitochondrion", "Macchiavelli"."""
    if len(form.stems) > 1 or len(wanted := form.stems[0]) < _SPELLING_LETTERS:
        return
    for place, said in enumerate(stems):
        if (
            said[0] != wanted[0]
            or said in answer.question.stems
            or said[0] == "#"
            or kinds_of(said)
        ):
            continue
        root = _shared_start(said, wanted)
        inflected = root >= _SPELLING_LETTERS and {said[root:], wanted[root:]} <= _ENDINGS
        misspelt = (
            form.whole[-1].capital
            and said[-2:] == wanted[-2:]
            and nearly_same(said, wanted)
            and set(said) - _SOFT_LETTERS == set(wanted) - _SOFT_LETTERS
        )
        if misspelt or (inflected and not (kinds_of(wanted) and said.startswith(wanted))):
            yield place, place + 1


def _gist(form: Form, stems: list[str]) -> Iterator[tuple[int, int]]:
    """Most of a description's telling words, close together."""
    wanted = set(form.stems)
    enough = max(2, len(wanted) // 2 + (len(wanted) < 6))
    for start, first in enumerate(stems):
        window = stems[start : start + _GIST_WINDOW] if first in wanted else []
        if len(shared := wanted.intersection(window)) >= enough:
            yield start, start + max(map(window.index, shared)) + 1


def _holds_together(reading: Reading, mention: Mention) -> bool:
    """Whether the terms that spell the form are the form, and not chance neighbours."""
    terms, form = reading.at(mention.places), mention.form
    own = {term.stem for term in form.whole}
    strays = {t.word for t in terms if t.function and not t.article and t.stem not in own}
    if form.sort in ("any order", "gist"):
        return not strays & {"or", "not", "no", "never", "nor"}
    if all(term.function for term in form.whole) or (len(terms) == 1 and terms[0].function):
        # An answer such as "He" or "A" must not be found in "he said" or "a guess".
        is_subject = reading.word(mention.places.stop) == "is"
        ends = not reading.after(mention.places[-1])
        return (
            ends
            and (
                len(terms) > 1
                or terms[0].capital
                or not mention.places.start
                or len(terms[0].word) > 2
            )
        ) or (terms[0].capital and (terms[0].joined or is_subject))
    if len(terms) > len(form.stems) and any(len(word) > 1 for word in strays):
        return False
    parted = sum(not term.joined and term.gap not in (".", "&") for term in terms[1:])
    allowed = sum(not term.joined for term in form.whole[1:])
    return parted <= allowed + any(term.number or term.word == "or" for term in terms)
