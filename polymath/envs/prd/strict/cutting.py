"""Cut a sentence's tokens into clauses."""

from collections.abc import Iterator, Sequence

from polymath.envs.prd.strict import grammar
from polymath.envs.prd.strict.clause import LONGEST_CLAUSE, Clause
from polymath.envs.prd.strict.tokens import ONE, Token

_SEPARATORS = frozenset({"comma", "and", "but", "end", "colon", "bracket"})
_UNFINISHED = ("an", "the", "we", "about")
_LABEL = frozenset({"determiner", "noun", "unknown", "amount", "cap", "floor"})
_ANSWERS_A_LABEL = frozenset({*grammar.BOUNDS, "amount", "due", "modal", "not", "stop"})


def split(tokens: Sequence[Token], text: str, sentence: int, wanted: set[str]) -> Iterator[Clause]:
    part: list[Token] = []
    joint = ""
    for place, token in enumerate(tokens):
        if token.role == "colon" and _is_label(part, tokens[place + 1 : place + 3], wanted):
            predicate = tokens[place + 1].role == "modal" or tokens[place + 1].form == "present"
            part += [] if predicate else [token]
            continue
        if token.role == "link" and not part and joint == "comma":  # ", which is optional"
            token = token._replace(role="referent") if token.text == "which" else token
        separates = token.role in _SEPARATORS
        if separates and part and _goes_on(part[-1], tokens[place : place + 3]):
            continue
        if part and (separates or _starts_second_bound(part, tokens, place)):
            yield Clause(part, text[part[0].start : part[-1].end], sentence, joint, token.role)
            part, joint = [], token.role if separates else "and"
        elif separates and token.role != "comma":
            joint = token.role
        if not separates:
            part.append(token)
    if part:
        yield Clause(part, text[part[0].start : part[-1].end], sentence, joint, "end")


def _goes_on(last: Token, rest: Sequence[Token]) -> bool:
    """Whether the mark that starts `rest` falls inside a clause, and so does not end it."""
    if len(rest) < 2 or rest[0].role in ("and", "but"):
        return False
    if (
        last.role == "to"
        or last.text.endswith(" to")
        or last.text in _UNFINISHED
        or rest[1].text == "against"
    ):
        return True  # "we refuse to; ..."
    if (last.role == "modal" and rest[1].text == "we") or (
        rest[0].text == ";" and rest[1].text == "is"
    ):
        return True
    if last.form == "base" and last.stem in grammar.NEEDS_AN_OBJECT and rest[0].text in ",()":
        return True
    if last.role == "unknown" and rest[1].text == "that" and rest[-1].text == "we":
        return True
    if rest[0].role not in ("comma", "bracket") or last.role in grammar.BOUNDS:
        return False
    alone = len(rest) == 2 or rest[2].role in _SEPARATORS - {"colon"}
    return alone and rest[1].role in ("cap", "floor") and not rest[1].form  # "$50k, at most"


def _starts_second_bound(part: Sequence[Token], tokens: Sequence[Token], place: int) -> bool:
    def measures(stretch: Sequence[Token]) -> bool:
        return any(token.amount and token.stem != ONE for token in stretch)

    if len(part) >= LONGEST_CLAUSE:
        return True
    return tokens[place].text == "with" and measures(part) and measures(tokens[place : place + 7])


def _is_label(label: Sequence[Token], after: Sequence[Token], wanted: set[str]) -> bool:
    """ "Budget: under $50k" and "2FA: required" are one clause each; "UX: offer ..." is two."""
    if not (label and after) or any(t.role not in _LABEL and t.stem not in wanted for t in label):
        return False
    first = after[0]
    if first.form == "present":  # "Checkout: takes one click"
        return first.role == "verb" and label[-1].stem in wanted
    if first.form == "participle":
        return first.role != "unknown" and (len(after) == 1 or after[1].role != "unknown")
    return first.role in _ANSWERS_A_LABEL and not first.form and first.role != "not"
