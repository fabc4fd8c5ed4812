"""What a question gives away, and what sort of answer it wants."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from polymath.grading.answers._reading import Term, read_terms
from polymath.grading.answers._vocabulary import CHATTER
from polymath.grading.negation import negations
from polymath.grading.text import normalise

_PERSON = re.compile(
    r"\b(?:who|whom|whose|author|writer|poet|painter|artist|composer|scientist|physicist|chemist"
    r"|inventor|explorer|president|minister|leader|actor|actress|singer|player|person|man|woman)\b"
)
_EXPLANATION = re.compile(
    r"\b(?:why|explain|describe|define|compare|summari[sz]e|discuss|outline|how(?! many| much)"
    r"|causes?|happens?|difference|purpose|reason|role|function|means?|what makes)\b"
    r"|^what (?:is|are) (?!the\b|two\b|three\b|some\b)|^what do(?:es)? .{1,60} do\b"
)
_ENUMERATION = re.compile(r"^(?:name|list|give|which|who)\b(?!.*\b(?:why|explain|describe|how)\b)")
_CIRCUMSTANCE = re.compile(r"\b(?:where|when|year|date)\b")
_PEOPLE = re.compile(r"(?:ian|ese|(?<=a)n)$")
_COUNTED = re.compile(r"\bhow many ([^\W\d]+)")
_SHARED_START = 5


@dataclass(frozen=True)
class Question:
    text: str  # normalised
    terms: tuple[Term, ...]
    stems: frozenset[str]
    starts: frozenset[str]  # of its long words, so that "painter" echoes "painted"
    pairs: frozenset[tuple[str, str]]  # stems that stand side by side
    content: frozenset[str]
    common: frozenset[str]  # the content that is not a name
    options: frozenset[str]  # the stems on either side of an "or"
    negative: bool

    def gives(self, term: Term) -> bool:
        """Whether the term comes from the question."""
        if term.stem in self.stems:
            return True
        if term.number or term.stem[:_SHARED_START] not in self.starts:
            return False
        return not term.capital or _PEOPLE.sub("", term.stem) in self.stems  # "Brazilian"

    def invites(self, preposition: str) -> bool:
        """Whether an answer may follow the preposition, as it does "in" after "Where ...?"."""
        if preposition in ("in", "on", "at") and _CIRCUMSTANCE.search(self.text):
            return True
        return self.text.endswith(f" {preposition}") or f"{preposition} wh" in self.text

    @property
    def asks_for_person(self) -> bool:
        return bool(_PERSON.search(self.text))

    @property
    def asks_for_explanation(self) -> bool:
        return bool(_EXPLANATION.search(self.text)) and not _ENUMERATION.search(self.text)

    @property
    def counted(self) -> str:
        """The "arms" of "How many arms"."""
        return match[1] if (match := _COUNTED.search(self.text)) else ""


@lru_cache(maxsize=4096)
def read_question(text: str) -> Question:
    terms = read_terms(text)
    stems = [term.stem for term in terms if not term.article]
    return Question(
        text=normalise(text),
        terms=tuple(terms),
        stems=frozenset(stems),
        starts=frozenset(one[:_SHARED_START] for one in stems if len(one) >= _SHARED_START),
        pairs=frozenset(pairwise(stems)),
        content=frozenset(t.stem for t in terms if not t.function and t.word not in CHATTER),
        common=frozenset(t.stem for t in terms if not t.function and not t.capital),
        options=frozenset(_options(terms)) if "or" in stems else frozenset(),
        negative=bool(negations(text)),
    )


def _options(terms: list[Term]) -> set[str]:
    """The names in "Mars, Venus or the Moon", found by walking outwards from each "or"."""
    found = set()
    for place, term in enumerate(terms):
        if term.word != "or":
            continue
        right: list[str] = []
        for other in terms[place + 1 : place + 6]:
            if not other.article and (not other.joined or (other.function and right)):
                break
            right += [] if other.function else [other.stem]
        found.update(right)
        taken = 0
        for back in range(place - 1, max(-1, place - 16), -1):
            other = terms[back]
            if not other.article and (
                other.function or taken >= max(len(right), 1 + other.capital)
            ):
                break
            if not other.article:
                found.add(other.stem)
                taken += 1
            if other.gap == ",":
                taken = 0
                if back > 1 and terms[back - 1].joined and terms[back - 2].word in ("is", "comes"):
                    break  # "Which is larger, Mars or Venus?"
            elif not other.joined:
                break
    return found
