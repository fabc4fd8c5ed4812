"""What one clause says about a ceiling or a floor."""

from collections.abc import Sequence
from itertools import pairwise

from polymath.envs.prd.strict import grammar, stance
from polymath.envs.prd.strict.clause import Clause
from polymath.envs.prd.strict.lexicon import stems
from polymath.envs.prd.strict.stance import Stance
from polymath.envs.prd.strict.terms import Name
from polymath.envs.prd.strict.tokens import ONE, Amount, Token

_REVERSED = Stance("opposes", "turns the bound of {} the wrong way round")
_UNBOUNDED = Stance("weak", "gives the amount of {} but not whether it is a maximum or a minimum")
_NO_AMOUNT = Stance("weak", "mentions {} without its amount")
_SENSE = {"less": "ceiling", "cap": "ceiling", "more": "floor", "floor": "floor"}
_OPPOSITE = {"ceiling": "floor", "floor": "ceiling"}
_PERIODS = stems("daily weekly monthly yearly annual hourly quarterly day week month year hour")
_CHANGES = stems("increase reduce boost add extend")  # these move a quantity, and do not bound it
_EXTRA = ("another", "extra", "additional", "further", "more")
LOOSENING = {
    "ceiling": stems("increase raise boost expand extend grow inflate"),
    "floor": stems("reduce lower shrink decrease"),
}
_HOLDING = stems("keep hold")
_CUSTOMERS_MONEY = stems("purchase order payment transaction cart basket pricing")
_TAKING_MONEY = stems(
    "charge receive get ask accept support handle offer give return order buy purchase process"
)
_LONGEST_PHRASE = 7  # tokens in a bound with no verb, such as "a budget of at most $50k"
_PLAINLY_MONEY = 1000  # from here up, "50k" needs no dollar sign


def on_bound(clause: Clause, number: int, names: Sequence[Name]) -> Stance | None:
    name, tokens = names[number], clause.tokens
    places = clause.anchors.get(number, [])
    others = [n.amount for at, n in enumerate(names) if at != number and at in clause.anchors]
    amounts = [
        place
        for place, token in enumerate(tokens)
        if token.role == "amount"
        and token.amount not in others
        and not _is_a_count(token, name, places)
    ]
    if name.implicit and _adds_money(tokens, name):
        return stance.OTHER_VALUE
    if not places and not (amounts and _implies_subject(clause, amounts, name)):
        return None
    if clause.doubt:
        return stance.doubted(clause)
    if not amounts and places == [0] and clause.verb == 0 and tokens[1:2] and _is_open(tokens[1]):
        return stance.NEGATED  # an order to spend, say, with no bound
    if not amounts:
        return _without_amount(clause, places, name)
    right = [place for place in amounts if _same(tokens[place].amount, name.amount)]
    if not right or _is_rescaled(tokens, right[0], places):
        return stance.OTHER_VALUE
    if len(amounts) > len(right) or any(token.role == "or" for token in tokens):
        return stance.ALTERNATIVES
    senses = _senses(tokens, right[0], places)
    if senses is None:
        return stance.NEGATED
    if senses - {name.kind}:
        return _REVERSED
    return _as_requirement(clause, places, name, right[0], bool(senses))


def _as_requirement(
    clause: Clause, places: Sequence[int], name: Name, amount: int, bounded: bool
) -> Stance:
    tokens, verb = clause.tokens, clause.verb
    if not grammar.well_formed(tokens, verb) or not _hangs_together(clause, places, amount):
        return stance.UNCLEAR
    if verb is not None and not stance.has_predicate(clause, grammar.head_verb(tokens, verb)):
        return stance.UNCLEAR
    if grammar.oddly_framed(tokens, min([amount, *places]), max([amount, *places])):
        return stance.UNCLEAR
    for token, following in pairwise(tokens):  # "may spend up to" is firm, and "may cap" is not
        if token.role == "may" and (following.role == "cap" or following.stem in _HOLDING):
            return stance.OPTIONAL
    is_budget = any(tokens[place].stem == "budget" for place in places)
    held_to = tokens[amount - 1].role == "to" and any(t.stem in _HOLDING for t in tokens)
    if not bounded and not ((is_budget or held_to) and name.kind == "ceiling"):
        return _UNBOUNDED
    if not places and not (name.implicit and _is_about_the_project(clause)):
        return Stance("weak", "gives the amount of {} without saying what it limits")
    opens_sentence = tokens[0].role in ("preposition", "cap") and clause.closer == "comma"
    is_phrase = opens_sentence and (bool(places) or tokens[0].text in ("within", "for"))
    if verb is None and not (bounded and places) and not is_phrase:
        return stance.BARE
    if verb is None and (len(tokens) > _LONGEST_PHRASE or _is_a_jumble(tokens)):
        return stance.UNCLEAR
    if verb == 0 and tokens[0].stem == "budget" and not bounded:
        return stance.BARE  # "budget $50k"
    return stance.STATES


def _is_open(following: Token) -> bool:
    return following.role == "unknown" or following.text == "as"


def _adds_money(tokens: Sequence[Token], name: Name) -> bool:
    """ "Add another $20k" and "extra money is available" raise a whole budget."""
    return any(
        more.text in _EXTRA and (money.stem in name.stems or (money.amount or ("", ""))[1] == "$")
        for more, money in pairwise(tokens)
    ) and not any(token.role in grammar.NEGATIVE for token in tokens)


def _is_a_jumble(phrase: Sequence[Token]) -> bool:
    stray_verb = any(token.role in ("verb", "to") and token.form != "gerund" for token in phrase)
    return stray_verb or sum(token.role == "preposition" for token in phrase[1:]) > 1


def _is_about_the_project(clause: Clause) -> bool:
    """ "Stay under $50k" limits what the project costs, and "charge up to $50k" does not."""
    if clause.verb is None or clause.anchors:
        return True
    head = clause.tokens[grammar.head_verb(clause.tokens, clause.verb)]
    return head.role != "unknown" and head.stem not in _TAKING_MONEY


def _same(found: Amount | None, wanted: Amount | None) -> bool:
    if found is None or wanted is None or found.value != wanted.value:
        return False
    unmarked = (found.dimension, wanted.dimension) == ("", "$") and found.value >= _PLAINLY_MONEY
    return unmarked or found.dimension == wanted.dimension


def _is_a_count(token: Token, name: Name, places: Sequence[int]) -> bool:
    """The "one" of "one page" or "my one rule" is no guess at a sum or a duration."""
    counts = name.amount is not None and not name.amount.dimension and bool(places)
    return token.stem == ONE and not counts


def _implies_subject(clause: Clause, amounts: Sequence[int], name: Name) -> bool:
    """Whether amounts that name no subject of their own are about this bound."""
    assert name.amount is not None
    found = [amount for place in amounts if (amount := clause.tokens[place].amount)]
    alike = [a for a in found if a.dimension == name.amount.dimension or _same(a, name.amount)]
    if name.implicit:
        alike += [a for a in found if not a.dimension and a.value >= _PLAINLY_MONEY]
        if any(amount.value > name.amount.value for amount in alike):
            return True  # whatever it is for, it breaks the whole budget
    elif clause.anchors or clause.verb is None:
        return False
    before = clause.tokens[: amounts[0]] if name.implicit else clause.tokens
    smaller_share = name.implicit and not any(_same(amount, name.amount) for amount in alike)
    own_subject = any(t.role == "unknown" for t in (clause.tokens if smaller_share else before))
    nouns = [token.stem for token in before if token.role == "noun"]
    return bool(alike) and not own_subject and _CUSTOMERS_MONEY.isdisjoint(nouns[-1:])


def _is_rescaled(tokens: Sequence[Token], amount: int, places: Sequence[int]) -> bool:
    """ "$50k per day" and "50k users" are not $50k."""
    value = tokens[amount].amount
    after = tokens[amount + 1] if amount + 1 < len(tokens) else None
    unmarked = value is not None and not value.dimension and value.value >= _PLAINLY_MONEY
    if unmarked and after and after.role in ("noun", "unknown") and after.text != "total":
        return True
    if after and after.text in ("each", "every", "more", "extra"):
        return True
    if amount and tokens[amount - 1].text == "by":
        return True
    return any(
        token.text == "per" or (token.stem in _PERIODS and place not in places)
        for place, token in enumerate(tokens)
    )


def _senses(tokens: Sequence[Token], last: int, places: Sequence[int]) -> set[str] | None:
    """The ways that the clause's bound words point, or None if the bound is denied outright."""
    negated = len(grammar.negators(tokens, max([last, *places])))
    comparisons = {_SENSE[token.role] for token in tokens if token.role in ("less", "more")}
    limits = {_SENSE[token.role] for token in tokens if token.role in ("cap", "floor")}
    if negated > 1 or (negated and not comparisons):
        return None
    return limits | {_OPPOSITE[sense] if negated else sense for sense in comparisons}


def _without_amount(clause: Clause, places: Sequence[int], name: Name) -> Stance:
    senses = _senses(clause.tokens, 0, places)
    if senses is None or senses - {name.kind}:
        return stance.NEGATED
    if not LOOSENING[name.kind].isdisjoint(clause.stems):
        return stance.NEGATED
    verb = clause.verb
    if verb is not None and clause.tokens[verb].role == "be":
        head = grammar.head_verb(clause.tokens, verb)
        if not stance.has_predicate(clause, head):
            return stance.UNCLEAR
    return _NO_AMOUNT


def _hangs_together(clause: Clause, places: Sequence[int], amount: int) -> bool:
    """Whether the subject, the bound words and the amount are joined as English joins them."""
    tokens = clause.tokens
    own = {*places, amount}
    near = {at for place in own for at in grammar.noun_phrase(tokens, place, clause.verb)}
    if any(tokens[at].role in ("term", "unknown") for at in near - own):
        return False
    if any(token.stem in _CHANGES and token.role == "verb" for token in tokens[:1]):
        return False
    for place, token in enumerate(tokens):
        if token.role in ("less", "more") and not token.form:
            following = [t for t in tokens[place + 1 :] if t.role != "determiner"][:1]
            if not following or not (
                following[0].amount or following[0].role in ("term", "cap", "noun")
            ):
                return False
    return not any(token.role == "unknown" for token in tokens[min(own) : max(own)])
