"""Find where a text has one of a point's keywords, in any inflection."""

import re
from collections.abc import Sequence
from functools import lru_cache

from polymath.grading.answers._reading import Reading, Term, read_terms
from polymath.grading.answers._vocabulary import COMPOUNDS, is_verb

_ENDINGS = re.compile(
    r"[aeiouy]?(?:ing|ly|al|ar|or|er|at|ic|ist|ism|i[sz]|ion|it|iv|ous|ur|ant|ent|anc|enc|abl|ibl"
    r"|ment|ness|ful|let|ag|ward|og|um|est|en){0,3}[ey]?(?:s|d|n|r|t|th|es)?|de[sd]?|ding|sions?|us(?:es)?"
)
_INFLECTION = re.compile(r"(?:(?<=(\w))\1(?:ed|ing)|e[ds]?|ing|s)$")
_WHOLE_STEM = 6  # letters; any word that starts with so long a stem is taken to be a form of it
_NEGATIVE_ENDINGS = ("less", "free", "proof")


@lru_cache(maxsize=16_384)
def _keyword_terms(keyword: str) -> tuple[Term, ...]:
    return tuple(term for term in read_terms(keyword) if not term.article)


def find_point(reading: Reading, point: Sequence[str]) -> list[range]:
    places, found = reading.without_articles, set()
    for wanted in filter(None, map(_keyword_terms, point)):
        for start in reading.by_initials.get(wanted[0].stem[:2], ()):
            window = [reading.terms[place] for place in places[start : start + len(wanted)]]
            if len(window) == len(wanted) and all(map(_is_form_of, window, wanted)):
                found.add(range(places[start], places[start + len(wanted) - 1] + 1))
    return sorted(found, key=lambda claim: (claim.start, claim.stop))


def _is_form_of(term: Term, keyword: Term) -> bool:
    """Whether a word is the keyword or an inflection of it: "pulls" is, and "pullover" is not."""
    if term.stem == keyword.stem:
        return True
    if term.number or keyword.number or len(keyword.word) < 3:
        return False
    word, root = term.word, keyword.word
    if word == root or (
        root.endswith(("ed", "s", "ing")) and _uninflected(word) == _uninflected(root)
    ):
        return True
    if not word.startswith(root):  # "freezing" for "freeze", and "densities" for "density"
        dropped = root[-1] in "ey" and word.startswith(root[:-1] + "i") and len(root) > 3
        return dropped and bool(_ENDINGS.fullmatch(word, len(root) - 1)) and len(word) > len(root)
    ending = word[len(root) :]
    if ending.startswith(_NEGATIVE_ENDINGS):
        return False
    if len(root) >= _WHOLE_STEM or term.stem in COMPOUNDS or word in COMPOUNDS:
        return True
    # A stem may stop a letter short, as "absor" does, or double its last letter.
    cut_short = len(root) == _WHOLE_STEM - 1 and ending[0] != "n"
    rest = ending[1:] if cut_short or ending[0] == root[-1] else ending
    return bool(_ENDINGS.fullmatch(ending) or _ENDINGS.fullmatch(rest))


def _uninflected(word: str) -> str:
    """The same for "use", "uses", "used" and "using", and for "runs" and "running"."""
    return _INFLECTION.sub("", word) if is_verb(word) else word
