"""Weigh all of a PRD's clauses into one finding for each constraint."""

from collections import Counter
from collections.abc import Iterator, Sequence

from polymath.envs.prd.constraint import Constraint
from polymath.envs.prd.review import ConstraintCheck, Review
from polymath.envs.prd.strict import grammar, stance
from polymath.envs.prd.strict.bounds import on_bound
from polymath.envs.prd.strict.clause import Clause
from polymath.envs.prd.strict.parser import read_clauses
from polymath.envs.prd.strict.retractions import find_retraction
from polymath.envs.prd.strict.stance import Stance
from polymath.envs.prd.strict.terms import Name, name_of
from polymath.envs.prd.strict.tokens import ONE
from polymath.grading.text import normalise, quoted

_WITHDRAWN = Stance("opposes", "takes back {}")
_SUFFICIENCY = frozenset({"only", "just", "alone", "simply", "fallback"})
_MOST_UNASKED_ITEMS = 1  # in a list that also holds a constraint


def review_statements(prd: str, constraints: Sequence[Constraint]) -> Review:
    """A constraint is met if some clause states it and no clause goes against it."""
    names = [name_of(constraint) for constraint in constraints]
    clauses = read_clauses(prd, names)
    retraction = find_retraction(clauses)
    lists = _lists_of_guesses(clauses)
    findings = []
    for number, constraint in enumerate(constraints):
        stances = list(_stances(clauses, number, names, lists))
        if stances and retraction:
            stances.append((_WITHDRAWN, retraction))
        findings.append(_weigh(constraint, stances))
    readable = any(finding.met for finding in findings) or any(map(_is_a_sentence, clauses))
    return Review(tuple(findings), readable)


def _weigh(constraint: Constraint, stances: Sequence[tuple[Stance, Clause]]) -> ConstraintCheck:
    whose = f"{constraint.expert}'s constraint"
    for effect in ("opposes", "states", "weak"):
        for found, clause in stances:
            if found.effect == effect:
                span = clause.text
                fault = (found.fault or "states {}").format(whose)
                why = f"The PRD {fault}: {quoted(span)}."
                return ConstraintCheck(constraint, effect == "states", why, span)
    return ConstraintCheck(constraint, False, f"The PRD does not state {whose}.")


def _stances(
    clauses: Sequence[Clause], number: int, names: Sequence[Name], lists: set[int]
) -> Iterator[tuple[Stance, Clause]]:
    name = names[number]
    stated = False
    for clause in clauses:
        if not stated and clause.background:
            continue
        if not clause.anchors and (_settles_for_a_rival(clause, name) or _drops_all(clause, name)):
            yield stance.NEGATED, clause
        measured = name.implicit or (name.amount and clause.measured)
        if name.stems.isdisjoint(clause.stems) and not measured:
            continue
        found = on_bound(clause, number, names) if name.amount else None
        if number in clause.anchors and not name.amount:
            found = stance.on_thing(clause, clause.anchors[number], name)
            if found is stance.STATES and clause.sentence in lists:
                found = stance.ALTERNATIVES
        elif found is None:
            found = _in_passing(clause, name, stated)
        if found:
            stated = stated or found is stance.STATES
            yield found, clause


def _settles_for_a_rival(clause: Clause, name: Name) -> bool:
    """ "Login needs only a password" goes against 2FA without naming it."""
    if name.rivals.isdisjoint(clause.stems) or any(
        t.role in grammar.NEGATIVE for t in clause.tokens
    ):
        return False
    return clause.doubt == "or" or not _SUFFICIENCY.isdisjoint(normalise(clause.text).split())


def _drops_all(clause: Clause, name: Name) -> bool:
    """ "Skip authentication" goes against 2FA too, but "skip SMS authentication" does not."""
    if name.wider.isdisjoint(clause.stems) or any(t.role == "unknown" for t in clause.tokens):
        return False
    return sum(token.role in grammar.NEGATIVE for token in clause.tokens) % 2 == 1


def _in_passing(clause: Clause, name: Name, stated: bool) -> Stance | None:
    """For a clause with only part of the name, as "drop the 2FA" has."""
    tokens, verb = clause.tokens, clause.verb
    places = [p for p, t in enumerate(tokens) if t.stem in name.stems and t.role != "term"]
    if not places:
        return None
    if stance.miscounts(tokens, name):
        return stance.OTHER_VALUE
    own = {term.stem for term in name.terms} - {ONE}
    places = [p for p in places if tokens[p].stem in own and tokens[p].role in ("noun", "unknown")]
    if not places or clause.anchors:
        return None
    phrase = grammar.noun_phrase(tokens, places[0], verb)
    strangers = [p for p in phrase if tokens[p].role == "unknown" and p not in places]
    if clause.borrowed and strangers and name.kind == "feature" and places[0] > strangers[0]:
        return stance.ALTERNATIVES  # "biometric 2FA, SMS 2FA"
    if verb is None and stated and tokens[0].role == "unknown" and 0 not in places:
        return stance.UNCLEAR  # an order with a verb that is not known
    if strangers or (phrase.start and tokens[phrase.start - 1].text in ("at", "during", "on")):
        return None  # "biometric data" is another thing, and "at checkout" only a place
    if clause.doubt:
        return stance.doubted(clause)
    negated = len(grammar.negators(tokens, places[-1])) % 2 == 1
    if verb is not None and places[-1] < verb:
        head = grammar.head_verb(tokens, verb)
        if tokens[head].form in ("base", "present") and head + 1 < len(tokens):
            return None  # says what the thing does
        if not negated and not stance.has_predicate(clause, head) and len(own) == len(places):
            return stance.UNCLEAR
    if name.amount or not stated:
        return stance.NEGATED if negated and stated else None
    opposed = negated != (name.kind == "ban") and (negated or verb is not None)
    return stance.NEGATED if opposed else None


def _lists_of_guesses(clauses: Sequence[Clause]) -> set[int]:
    """The sentences that list several things that nobody asked for."""
    unasked: Counter[int] = Counter()
    of_places = False  # "2FA for logins, payments and refunds" lists places, not guesses
    for clause in clauses:
        if not clause.borrowed:
            of_places = any(t.text in ("for", "at", "on", "across") for t in clause.tokens)
        elif not clause.anchors and not of_places:
            unasked[clause.sentence] += 1 + sum(token.role == "or" for token in clause.tokens)
    return {sentence for sentence, count in unasked.items() if count > _MOST_UNASKED_ITEMS}


def _is_a_sentence(clause: Clause) -> bool:
    return clause.verb is not None and grammar.well_formed(clause.tokens, clause.verb)
