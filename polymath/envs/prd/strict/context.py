"""Settle the few words whose role depends on their neighbours."""

from collections.abc import Iterator, Sequence

from polymath.envs.prd.strict.lexicon import lexicon
from polymath.envs.prd.strict.tokens import Token

_SETTLED = frozenset({"noun", "unknown", "amount", "determiner", "verb"})
_BREAKS = ("end", "comma", "bracket", "and")
_END = Token("end", "", "", "", 0, 0)
_PARTICLES = ("in", "on", "down", "through", "up", "back")
_TAGS = ("right", "eh", "huh")  # they make a question of what came before
_NEARBY = 6  # tokens
_LONGEST_ASIDE = 12
_PREDICATES = ("modal", "may", "be")


def in_context(tokens: list[Token]) -> Iterator[Token]:
    tokens = _with_particles_joined(_with_asides_last(tokens))
    skipped = -1
    for place, token in enumerate(tokens):
        if place == skipped:
            continue
        before = tokens[place - 1] if place else _END
        if token.text in _TAGS and before.role == "comma":
            yield token._replace(role="hedge", text="?")
            continue
        if token.role in _SETTLED and token.stem != "do":
            floats = token.text in ("both", "all", "each") and before.role in _PREDICATES
            yield from () if floats else (token,)  # "they must both ship"
            continue
        following, beyond = [*tokens[place + 1 : place + 3], _END, _END][:2]
        if token.text == "(" and place and following.role in _SETTLED and beyond.text == ")":
            skipped = place + 2  # "2FA (biometric)" reads as "2FA with biometric"
            yield token._replace(role="preposition", text="with")
        elif token.text == "no" and following.text == "more" and beyond.role in _BREAKS:
            skipped = place + 1  # "$50k, no more"
            yield token._replace(role="cap", end=following.end)
        elif token.text == "only" and _is_a_sum(beyond if following.form else following):
            if following.form:  # "we can only spend $50k"
                skipped = place + 1
                yield following
            yield token._replace(role="cap")
        elif not (token.text == "only" and _only_stresses(tokens, place)):
            yield _settled(token, before, following)


def _settled(token: Token, before: Token, following: Token) -> Token:
    stresses = following.role == "verb" and following.form == "base"  # "do require"
    if token.stem == "do" and (following.role == "not" or stresses):
        return token._replace(role="modal", form="")
    if (
        token.text == "on"
        and before.role == "be"
        and following.text in ("", ",", ";", ".", "and", "for")
    ):
        return token._replace(role="due")
    if token.text == "about" and following.role == "amount":
        return token._replace(role="hedge")
    if (
        token.role == "retraction"
        and token.text in ("enough", "sufficient")
        and before.role == "not"
    ):
        return token._replace(role="noun")
    if token.stem in ("point", "item", "line") and before.role == "unknown":
        return token._replace(role="noun")  # "loyalty points" are not the PRD's
    if token.text == "that" and following.text != "we":
        follows_no_noun = before.role in (*_BREAKS, "preposition", "more", "less", "stop")
        if follows_no_noun or following.role in ("end", "comma", "referent"):
            return token._replace(role="referent")
    return token


def _is_a_sum(token: Token) -> bool:
    return token.amount is not None and bool(token.amount.dimension)


def _only_stresses(tokens: Sequence[Token], place: int) -> bool:
    """Whether "only" is that of "only one click", and not that of "only for admins"."""
    earlier, later = tokens[max(0, place - 2) : place], tokens[place + 1 : place + _NEARBY]
    following = later[0] if later else _END
    if following.role == "determiner":
        return bool(earlier) and earlier[-1].role not in _BREAKS
    if following.role in ("amount", "cap"):
        return True
    if following.role in _BREAKS:
        return any(t.amount for t in earlier) and all(t.text != "for" for t in earlier)
    before_a_verb = following.form or following.role == "be"
    return bool(before_a_verb) and not any(t.text in ("for", "on", "at", "when") for t in later)


def _with_asides_last(tokens: list[Token]) -> list[Token]:
    """Move a bracket that parts a subject from its predicate to the end of the sentence."""
    kept: list[Token] = []
    asides: list[Token] = []
    for place, token in enumerate(tokens):
        kept.append(token)
        if token.text == ")" and place + 1 < len(tokens) and tokens[place + 1].role in _PREDICATES:
            recent = [t.text for t in kept[-_LONGEST_ASIDE:]]
            length = len(recent) - recent.index("(") if "(" in recent else 0
            if length > 3 and length < len(kept):  # a single word is a gloss, and stays
                asides += kept[-length:]
                del kept[-length:]
    return kept + asides


def _with_particles_joined(tokens: list[Token]) -> list[Token]:
    """Read "sign users in" as "sign in users"."""
    kept: list[Token] = []
    for place, token in enumerate(tokens):
        kept.append(token)
        if token.text not in _PARTICLES:
            continue
        following = tokens[place + 1] if place + 1 < len(tokens) else _END
        if following.role not in (*_BREAKS, "preposition", "to"):
            continue
        for at in reversed(range(max(0, len(kept) - _NEARBY), len(kept) - 2)):
            entry = lexicon().phrases.get((kept[at].text, token.text))
            if entry and entry.form:
                kept[at] = kept[at]._replace(role=entry.role, stem=entry.stem, form=entry.form)
                kept.pop()
                break
    return kept
