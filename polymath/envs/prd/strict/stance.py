"""What one clause says about one constraint: it states it, goes against it, or neither."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from polymath.envs.prd.strict import grammar
from polymath.envs.prd.strict.clause import Clause
from polymath.envs.prd.strict.lexicon import stems
from polymath.envs.prd.strict.terms import Name
from polymath.envs.prd.strict.tokens import ONE, Token


class Stance(NamedTuple):
    # "weak" falls short of a requirement, but does no harm if another clause states one.
    effect: Literal["states", "weak", "opposes"]
    fault: str = ""  # completes "The PRD ...", with {} for the constraint


STATES = Stance("states")
BARE = Stance("weak", "has only the keywords of {}, with no verb that requires it")
UNCLEAR = Stance("opposes", "mentions {} in words that do not read as a requirement")
DESCRIBED = Stance("weak", "talks about {} without requiring it")
OPTIONAL = Stance("opposes", "leaves {} optional")
NEGATED = Stance("opposes", "goes against {}")
ALTERNATIVES = Stance("opposes", "offers {} as one guess among others")
OTHER_VALUE = Stance("opposes", "gives the wrong value for {}")

_MEANS = ("with", "via", "through", "using", "by", "in", "behind", "after")  # "sign in with 2FA"
_LOOSE_LINKS = ("of", "for", "on", "to", "as")  # "the use of 2FA", but not "a poem on 2FA"
_SAFEGUARDS = stems("""
    protect secure guard gate apply cover ship complete work launch run verify authenticate confirm
    shield defend back
""")
_BENEFITS = stems("reduce improve increase boost help see trim slim pare shorten collapse")
_OBLIGING = stems("require need mandate enforce expect insist demand")
_LETTING = stems("allow permit tolerate")
# "Never skip 2FA" asks for it.
_OMITTING = stems("skip omit bypass forget disable") | {"turn off", "switch off"}
# These take an amount, so "spend $5k, dark mode" does not ask for dark mode.
_MEASURING_VERBS = frozenset({"spend", "cost", "budget", "stay", "remain", "total", "pay", "hold"})
_STEPS = frozenset({"click", "tap", "step", "page", "screen"})


def doubted(clause: Clause) -> Stance:
    cue = clause.doubt.replace("{", "").replace("}", "")
    if cue == "?":
        return Stance("opposes", "asks a question about {} instead of requiring it")
    return Stance("opposes", f"weakens {{}} with “{cue}”")


def on_thing(clause: Clause, places: Sequence[int], name: Name) -> Stance:
    """For a clause that names a feature, a ban or a duty in full."""
    tokens, verb = clause.tokens, clause.verb
    first, last = min(places), max(places)
    if tokens[0].text == "if" and clause.closer == "comma":
        return DESCRIBED  # "if 2FA fails, ..." is about what happens then
    if clause.doubt:
        return doubted(clause)
    if name.kind == "feature" and len(places) == len(tokens):
        return BARE  # even if its first word could be a verb, as in "purchase orders"
    if miscounts(tokens, name) or _adds_a_count(tokens, places):
        return OTHER_VALUE
    head = None if verb is None else grammar.head_verb(tokens, verb)
    if head is not None and last < head and _describes(tokens, head) and name.kind != "ban":
        return DESCRIBED
    negators = grammar.negators(tokens, last)
    counted = next((place for place in places if tokens[place].stem == ONE), 0)
    if counted and (before := _before(tokens, counted)) and before.role in ("more", "floor"):
        negators.append(before._replace(role="without"))  # "not more than one click"
    if len(negators) % 2 != (name.kind == "ban"):
        is_heading = verb is None and not negators and not _has_strangers(clause, places)
        return BARE if is_heading else NEGATED
    if _has_alternative(tokens, last, name.kind == "ban"):
        return ALTERNATIVES
    if not grammar.well_formed(tokens, verb) or _has_strangers(clause, places):
        return UNCLEAR
    if not _in_order(tokens, places, name) or grammar.oddly_framed(tokens, first, last):
        return UNCLEAR
    if any(token.role == "may" for token in tokens) and all(t.role == "stop" for t in negators):
        return OPTIONAL
    if len(negators) > 1 and not any(t.role == "without" or t.stem in _OMITTING for t in negators):
        return DESCRIBED  # "it is not banned" does not ask for it
    if verb is None or head is None:
        if counted and _before(tokens, counted) is tokens[1] and tokens[1].text in _MEANS:
            return STATES  # "checkout in one click" is "check out in one click"
        return STATES if negators and tokens[0].role == "no" else BARE
    if (
        last < verb
        and not negators
        and (tokens[verb].text == "can" or tokens[head].stem in _LETTING)
    ):
        return OPTIONAL  # "2FA can be used", "2FA is allowed"
    if name.kind == "ban" and _waives(tokens[head], negators[0]):
        return DESCRIBED
    if tokens[verb].role == "colon" and not (first < verb < last or _obliges(tokens[head])):
        return BARE
    if not has_predicate(clause, head) or not _governed(clause, first, last, head):
        return UNCLEAR
    return STATES


def has_predicate(clause: Clause, head: int) -> bool:
    """Whether known words, said of a known subject, make the clause a requirement."""
    tokens, verb = clause.tokens, clause.verb
    if verb and tokens[verb - 1].role == "unknown" and tokens[verb].text not in grammar.BINDING:
        return False
    word = tokens[head]
    if word.text == "part of":
        return all(token.role != "unknown" for token in tokens[head:])
    if word.form or word.role == "due":
        return word.stem not in _BENEFITS or any(token.amount for token in tokens[head:])
    # After "is": a bound, an amount or the constraint itself, and no opinion.
    for token in tokens[head:]:
        if token.role in ("term", "amount", "cap", "floor") and token.text != "up to":
            return True
        if token.role in ("unknown", "to"):
            break
    return False


def miscounts(tokens: Sequence[Token], name: Name) -> bool:
    """Whether it counts something other than one, for a name such as "single-click checkout"."""
    if ONE not in name.stems:
        return False
    for place, (count, noun) in enumerate(pairwise(tokens)):
        if count.role in grammar.NEGATIVE:
            break  # "no second click"
        if count.amount and count.stem != ONE and not count.amount.dimension:
            counted = tokens[place - 1] if noun.text == "times" else noun
            if counted.stem in _STEPS:
                return True
    return False


def _adds_a_count(tokens: Sequence[Token], places: Sequence[int]) -> bool:
    """ "One click per field" comes to more than one."""
    for place in places:
        link = tokens[place + 2].text if place + 2 < len(tokens) else ""
        if tokens[place].stem == ONE and place + 3 not in places and link == "per":
            return True
    return False


def _waives(head: Token, negator: Token) -> bool:
    """Whether it only says that the thing is not required, which still allows it."""
    return (head.stem in _OBLIGING or head.role == "due") and negator.start < head.start


def _obliges(token: Token) -> bool:
    return token.role in ("due", "stop", "not") or token.form == "participle"


def _describes(tokens: Sequence[Token], head: int) -> bool:
    """ "2FA prevents fraud" says what the thing does, and neither asks for it nor refuses it."""
    verb = tokens[head]
    active = verb.form in ("base", "present") and verb.role != "term"
    acts_on_something = any(token.role in grammar.NOMINAL for token in tokens[head + 1 :])
    plain = all(token.role not in grammar.NEGATIVE for token in tokens[:head])
    return active and acts_on_something and plain and verb.stem not in _SAFEGUARDS


def _before(tokens: Sequence[Token], place: int) -> Token | None:
    return next((t for t in reversed(tokens[:place]) if t.role != "determiner"), None)


def _has_alternative(tokens: Sequence[Token], last: int, banned: bool) -> bool:
    """An "or" counts unless it only joins the nouns of a later phrase, or two banned things."""
    for place, token in enumerate(tokens):
        if token.role == "or":
            later_phrase = any(t.role == "preposition" for t in tokens[last:place])
            only_nouns = all(t.role == "noun" and t.text != "use" for t in tokens[place + 1 :])
            both_banned = banned and not any(t.form == "base" for t in tokens[place + 1 :][:1])
            if not (later_phrase and only_nouns) and not both_banned:
                return True
    return False


def _has_strangers(clause: Clause, places: Sequence[int]) -> bool:
    """Whether an unknown word or another constraint is glued to the name, and may change it."""
    tokens = clause.tokens
    near = {at for place in places for at in grammar.noun_phrase(tokens, place, clause.verb)}
    return any(
        tokens[at].role in ("unknown", "term", "amount")
        for at in near.union(range(min(places), max(places))).difference(places)
        if at in near or tokens[at].role == "unknown"
    )


def _in_order(tokens: Sequence[Token], places: Sequence[int], name: Name) -> bool:
    """Words of the name may be rearranged by a sentence, but not merely swapped."""
    for one, other in pairwise(places):
        if tokens[one].stem == ONE and other != one + 1:
            return False
        both_modify = any(token.role == "noun" for token in tokens[one + 1 : one + 2])
        free = name.kind == "duty" or both_modify or any(t.stem == "make" for t in tokens)
        if other == one - 1 and not free:
            return False
    return True


def _governed(clause: Clause, first: int, last: int, head: int) -> bool:
    """Whether the name is what the predicate is about, and not some detail of it."""
    tokens = clause.tokens
    start = grammar.noun_phrase(tokens, first, clause.verb).start
    while start and tokens[start - 1].role in ("determiner", "cap"):
        start -= 1
    if last < head and tokens[head].form in ("base", "present"):
        return tokens[head].stem in _SAFEGUARDS  # "2FA should go" does not
    if not start or first <= head <= last:
        return True
    before = tokens[start - 1]
    if before.role in ("preposition", "to"):
        if before.text.split()[-1] in _MEANS:
            return True
        loose = before.text in _LOOSE_LINKS or last > head > first
        return loose and not any(token.role == "unknown" for token in tokens[head:start])
    if start - 1 == head:
        return before.stem not in _MEASURING_VERBS and before.role not in ("cap", "floor")
    return (
        before.role not in ("unknown", "less", "more") or tokens[first].stem == ONE or first < head
    )
