"""The words that name a constraint, and where a clause has them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from polymath.envs.prd.constraint import Constraint, Kind
from polymath.envs.prd.strict.lexicon import lexicon, stems, verb_form
from polymath.envs.prd.strict.scanner import tokenize
from polymath.envs.prd.strict.tokens import Amount, Token

# A bound's unit already says these: "keep hosting under $5k" is about hosting costs.
_MEASURES = stems("cost spend expense fee bill time length size count rate use period duration")
_WHOLE_BUDGET = ("spend", "budget")


@dataclass(frozen=True)
class NameTerm:
    text: str
    stem: str
    synonyms: frozenset[str]
    needed: bool


@dataclass(frozen=True)
class Name:
    """A constraint as the reader looks for it."""

    kind: Kind
    terms: tuple[NameTerm, ...]
    stems: frozenset[str]  # of the terms and their synonyms
    wider: frozenset[str]  # the stems of what it is a kind of
    rivals: frozenset[str]  # the stems of what could be used in its place
    amount: Amount | None  # of a bound
    implicit: bool  # the whole budget, which "stay under $50k" is about without naming it


def name_of(constraint: Constraint) -> Name:
    return _name(constraint.kind, constraint.subject, constraint.value)


@lru_cache(maxsize=8192)
def _name(kind: Kind, subject: str, value: str) -> Name:
    tokens = [token for token in tokenize(subject) if token.role != "determiner"]
    measures = _MEASURES if value and len(tokens) > 1 else frozenset()
    terms = tuple(
        NameTerm(
            t.text, t.stem, lexicon().synonyms.get(t.stem, frozenset()), t.stem not in measures
        )
        for t in tokens
    )
    return Name(
        kind=kind,
        terms=terms,
        stems=frozenset(s for term in terms for s in (term.stem, *term.synonyms)),
        wider=frozenset(s for term in terms for s in lexicon().wider.get(term.stem, ())),
        rivals=frozenset(s for term in terms for s in lexicon().rivals.get(term.stem, ())),
        amount=tokenize(value)[0].amount if value else None,
        implicit=len(terms) == 1 and terms[0].stem in _WHOLE_BUDGET,
    )


def anchor(tokens: list[Token], names: Sequence[Name]) -> dict[int, list[int]]:
    """For each name that is there in full, the places of its terms, in the name's order.

    Those tokens become terms, so the "limiting" of "rate limiting" is no longer read as a bound.
    """
    present = {token.stem for token in tokens}
    candidates = [number for number, name in enumerate(names) if not present.isdisjoint(name.stems)]
    measured = any(token.amount for token in tokens)
    anchors = {}
    for number in sorted(candidates, key=lambda number: -len(names[number].terms)):
        name = names[number]
        found = [(term, _find(term, tokens)) for term in name.terms]
        if any(place is None and (term.needed or not measured) for term, place in found):
            continue
        anchors[number] = [place for _, place in found if place is not None]
        for term, place in found:
            if place is not None:
                token = tokens[place]
                form = token.form
                if name.kind == "duty" and term is name.terms[0] and token.stem == term.stem:
                    form = verb_form(token.text, term.text)
                tokens[place] = Token("term", token.stem, form, *token[3:])
    return anchors


def _find(term: NameTerm, tokens: Sequence[Token]) -> int | None:
    """The closest match: the very word, else its stem, else a synonym."""
    best, best_rank = None, 0
    for place, token in enumerate(tokens):
        if token.role != "term" and (token.stem == term.stem or token.stem in term.synonyms):
            rank = 1 + (token.stem == term.stem) + (token.text == term.text and not token.amount)
            if rank > best_rank or (rank == best_rank and token.amount):  # "one" nearest "click"
                best, best_rank = place, rank
    return best
