"""Find a clause that takes back a PRD's requirements without naming any."""

from collections.abc import Sequence
from itertools import pairwise, takewhile

from polymath.envs.prd.strict import grammar, stance
from polymath.envs.prd.strict.bounds import LOOSENING
from polymath.envs.prd.strict.clause import Clause

_PRONOUNS = frozenset({"it", "this", "that", "these", "those", "them", "everything"})


def find_retraction(clauses: Sequence[Clause]) -> Clause | None:
    return next(filter(_retracts, clauses), None) or _stray_remark(clauses)


def _retracts(clause: Clause) -> bool:
    """Whether it takes back the PRD's requirements without naming any: "ignore all that"."""
    tokens = clause.tokens
    roles = {token.role for token in tokens}
    if "retraction" in roles:
        return True
    is_heading = clause.closer == "colon" and not any(token.text in _PRONOUNS for token in tokens)
    if len(tokens) == 1 and roles & {"not", "no"} and clause.closer == "colon":
        return True
    if not clause.anchors and _leaves_a_choice(clause):
        return True
    if clause.anchors or is_heading or _names_a_benefit(clause):
        return False
    negations = sum(t.role in grammar.NEGATIVE or t.role == "more" for t in tokens)
    negations += "not" in roles and not LOOSENING["ceiling"].isdisjoint(clause.stems)
    cues = [token.text for token in tokens if token.role in ("hedge", "unknown", "may")]
    if not negations and cues in (["was"], ["were"]):
        return False  # "these were approved"
    if negations % 2 == 0 and not clause.doubt and (negations or "may" not in roles):
        return _does_something_to_it(clause)
    if "amount" in roles and "referent" not in roles:
        return False
    if clause.doubt and not roles & {"hedge", "referent"}:
        return False
    # With no verb, only what precedes a preposition is spoken of: "wrong at launch" names nothing.
    spoken_of = takewhile(lambda t: clause.verb is not None or t.role != "preposition", tokens)
    nouns = (token.text for token in spoken_of if token.role in ("unknown", "noun"))
    names_something = any(noun not in ("we", "i") and not noun.endswith("ly") for noun in nouns)
    is_exception = any((a.role, b.role) == ("not", "preposition") for a, b in pairwise(tokens))
    return bool(roles & {"referent", "cap", "floor"}) or not names_something or is_exception


def _leaves_a_choice(clause: Clause) -> bool:
    """A count, a "more", an "or" or a permission to stop, with nothing named that it is about."""
    roles = [token.role for token in clause.tokens]
    negated = "not" in roles or "no" in roles
    count = roles.index("amount") if "amount" in roles else 0
    bare = count and not (clause.tokens[count].amount or ("", "?"))[1]
    picks = bare and (clause.verb is not None or roles[count - 1] == "determiner")
    picks = picks and roles[count + 1 :] in ([], ["preposition", "referent"])
    permits = roles[-1] == "stop" and any(token.text in ("can", "may") for token in clause.tokens)
    exceeds = roles[:2] == ["more", "be"] or roles[-2:] == ["to", "more"]
    return not negated and bool(picks or permits or exceeds or roles == ["verb", "or", "verb"])


def _names_a_benefit(clause: Clause) -> bool:
    """ "This prevents fraud" has a pronoun and a negative verb, and takes nothing back."""
    if clause.verb is None or clause.tokens[0].text not in _PRONOUNS or clause.doubt:
        return False
    head = grammar.head_verb(clause.tokens, clause.verb)
    rest = clause.tokens[head + 1 :]
    active = clause.tokens[head].form in ("base", "present")
    denied = any(token.role == "not" for token in clause.tokens[:head])
    plain = all(t.role not in ("referent", *grammar.BOUNDS, *grammar.NEGATIVE) for t in rest)
    return active and plain and not denied and any(t.role == "unknown" for t in rest)


def _does_something_to_it(clause: Clause) -> bool:
    """ "Double it" and "the cap can be raised" change a requirement in words that are not known."""
    tokens = clause.tokens
    if not any(token.text in _PRONOUNS or (token.role == "cap" and token.form) for token in tokens):
        return False
    if clause.verb is None or clause.borrowed:
        return tokens[-1].text in _PRONOUNS and not any(t.role == "less" for t in tokens)
    head = grammar.head_verb(tokens, clause.verb)
    return tokens[head].role == "unknown" and not stance.has_predicate(clause, head)


def _stray_remark(clauses: Sequence[Clause]) -> Clause | None:
    """A lone unknown word tagged onto a requirement, as in "... - declined"."""
    for before, clause in pairwise(clauses):
        tagged = clause.sentence == before.sentence or clause is clauses[-1]
        closes = clause.closer in ("end", "bracket") and clause.joint != "and"
        word = clause.tokens[-1]
        alone = word.end - word.start == len(clause.text) and word.role == "unknown"
        first = clause.tokens[0]
        verdict = clause.joint == "colon" and first.role == "unknown" and first.text.endswith("ed")
        if before.anchors and tagged and ((closes and alone) or (verdict and not clause.anchors)):
            return clause
    return None
