"""Just enough English grammar to tell a requirement from a heap of its words."""

from collections.abc import Sequence
from itertools import pairwise, zip_longest

from polymath.envs.prd.strict.lexicon import stems
from polymath.envs.prd.strict.tokens import Token

NOMINAL = frozenset({"noun", "unknown", "term", "amount", "referent"})
NEGATIVE = frozenset({"not", "no", "without", "stop"})
BOUNDS = frozenset({"less", "more", "cap", "floor"})
AUXILIARY = frozenset({"modal", "may", "be"})
BINDING = ("must", "shall", "should")  # these oblige whoever the subject is

_FINITE = ("base", "present")
_NEEDS_A_NOUN = frozenset({"determiner", "no", "without"})
_NOT_A_NOUN = frozenset({*AUXILIARY, "to", "link", "reason", "not", "preposition", "colon"})
_ADJECTIVES = ("secure", "complete", "set")  # may follow "be", though they look like verbs
_RELATIVES = ("who", "that", "which")
_ARTICLES = ("a", "an", "the")
_TAKES_A_CLAUSE = stems("let make have help ensure guarantee") | {"make sure"}
NEEDS_AN_OBJECT = stems("keep hold require offer provide add make")
_COUNTERING = stems("prevent replace stop cut eliminate avoid")
_CONDITIONAL = ("allows", "permits")  # with no object, as in "as space permits"
_LONGEST_COMPOUND = 6


def settle_roles(tokens: list[Token], name: int) -> None:
    """Reread the words around a constraint's name, at `name`, that only seem to go against it."""
    for place, token in enumerate(tokens):
        if place > name and token.text in ("enough", "sufficient"):  # "one click is enough"
            tokens[place] = token._replace(role="due")
    for place, token in enumerate(tokens[:name]):
        earlier, between = tokens[:place], tokens[place + 1 : name]
        if token.text in ("until", "unless"):  # "nobody pays until they pass 2FA"
            if any(t.role in ("not", "no") for t in earlier) and not any(t.amount for t in earlier):
                tokens[place] = token._replace(role="without")
        elif token.role == "stop" and token.stem in _COUNTERING and len(between) > 1:
            *target, means = between[:-1] if between[-1].role == "determiner" else between
            if means.text == "with" and any(t.role == "unknown" for t in target):
                tokens[place] = token._replace(role="verb")  # "prevent fraud with 2FA"


def find_verb(tokens: Sequence[Token]) -> int | None:
    """Where the predicate starts: at an auxiliary, an opening order, or a verb after a subject."""
    main = len(tokens)
    for place, token in enumerate(tokens):
        if token.role in AUXILIARY and not (place and tokens[place - 1].role == "to"):
            return place
        if place and token.role in ("link", "reason"):
            main = place
            break
    verbs = [place for place in range(main) if _can_head(tokens, place)]
    # In "order value stays low" the plain verb wins over the noun that could be one.
    forms = _FINITE if tokens[0].form == "gerund" and tokens[0].role == "noun" else ("present",)
    plain = (p for p in verbs if tokens[p].role == "verb" and tokens[p].form in forms)
    if not verbs and main < len(tokens) and tokens[main].text in _RELATIVES:
        # "Users who sign in must ...": the subject's own clause comes first.
        return next((p for p in range(main + 2, len(tokens)) if tokens[p].role in AUXILIARY), None)
    colon = next((place for place in range(main) if tokens[place].role == "colon"), None)
    return next(plain, verbs[0] if verbs else None) if colon is None else colon


def _can_head(tokens: Sequence[Token], place: int) -> bool:
    token = tokens[place]
    if not token.form:
        return False
    before = tokens[place - 1].role if place else "not"
    after = tokens[place + 1] if place + 1 < len(tokens) else None
    if token.form == "participle":  # "2FA required", but not "stored backups"
        return before in NOMINAL and (after is None or after.role not in ("term", "unknown"))
    if token.text in ("applies", "apply") and before in (*NOMINAL, "cap", "floor"):
        return True
    if after is None or after.text == "of":
        return False
    if after.text == "for" and token.role == "noun":  # "support for 2FA", but "ship for under $5k"
        return not place and any(t.role in BOUNDS for t in tokens[2:3]) and token.stem != "budget"
    if before == "not":
        return token.form != "present" or token.role == "verb"
    return before in NOMINAL and token.form in _FINITE


def head_verb(tokens: Sequence[Token], verb: int) -> int:
    """The word that carries the predicate's meaning: "capped" in "must not be capped"."""
    while verb + 1 < len(tokens) and (
        tokens[verb].role in AUXILIARY or tokens[verb].role in ("not", "colon")
    ):
        verb += 1
    return verb


def well_formed(tokens: Sequence[Token], verb: int | None) -> bool:
    if not tokens:
        return False
    last, first = tokens[-1], tokens[0]
    particle = last.text in ("in", "on", "for", "through") and len(tokens) > 1 and tokens[-2].form
    if (last.role in _NOT_A_NOUN or last.role in _NEEDS_A_NOUN) and not particle:
        return False
    if last.role in ("less", "more") and not last.form:
        return False
    if first.role == "be" and first.text != "be" and len(tokens) > 1 and not tokens[1].form:
        return False  # "is 2FA required" is a question
    if first.text in ("to", "of") or (verb and tokens[verb].text == "be" and not first.form):
        return False
    if first.text == "be" and len(tokens) > 1 and tokens[1].role in ("to", "preposition"):
        return False
    if any(map(_dangles, tokens, tokens[1:], [*tokens[2:], None])):
        return False
    run = 0
    for token in tokens:
        run = run + 1 if token.role in NOMINAL and not token.form else 0
        if run > _LONGEST_COMPOUND:
            return False
    pairs = pairwise(tokens)
    if any(token.stem == "make" for token in tokens):  # "make checkout a single click"
        pairs = pairwise([token for token in tokens if token.text not in _ARTICLES])
    return all(_may_follow(*pair) for pair in pairs) and not _runs_on(tokens, verb)


def _dangles(first: Token, second: Token, third: Token | None) -> bool:
    """Whether "a" leads to a plural, a verb lacks its object, or "under" has nothing to measure."""
    ends_phrase = third is None or third.role not in (*NOMINAL, *BOUNDS)
    if first.text in ("a", "an"):
        return (
            ends_phrase and second.text.endswith("s") and second.text[-2:] not in ("ss", "is", "us")
        )
    if first.text in ("require", "avoid", "use") and second.role == "preposition":
        return first.role != "term" and (first.text, second.text) != ("use", "of")
    if (second.text, second.role, third) == ("use", "noun", None):
        return first.text not in ("in", "must", "can")
    if first.role == "modal" and third is None:
        return second.role == "verb" and second.stem in NEEDS_AN_OBJECT
    return first.role in ("less", "more") and not first.form and second.stem == "use"


def _only_a_verb(token: Token) -> bool:
    return token.role == "verb" and token.form in _FINITE


def _may_follow(first: Token, second: Token) -> bool:
    role = first.role
    if role in NOMINAL:
        if role == "noun" and first.text == "use" and second.text in ("for", "at", "to", "be"):
            return False  # as a verb it takes an object, and as a noun "of"
        closed = role == "amount" or (role == "term" and not first.form)
        return not (closed and second.text in _ARTICLES)
    if role in ("modal", "may"):
        return second.form == "base" or second.text == "be" or second.role in ("not", "modal")
    if role in _NEEDS_A_NOUN and not (role == "no" and first.text != "no"):  # "nobody" is one
        doubled = role == "determiner" and second.role == "determiner" and first.text != "all"
        return not (second.role in _NOT_A_NOUN or _only_a_verb(second) or doubled)
    if role == "preposition" or (role in ("less", "more") and not first.form):
        return not (second.role in _NOT_A_NOUN - {"preposition"} or _only_a_verb(second)) and (
            second.role != "preposition" or first.text in ("in", "on")
        )
    if role == "be" or _only_a_verb(first):
        plain_verb = second.form == "base" and second.text not in _ADJECTIVES and role == "be"
        stray = second.text == "of" or (plain_verb and second.role == "noun")
        return not (second.role in AUXILIARY or _only_a_verb(second) or stray)
    return not (role == "to" and second.role in ("modal", "preposition", "to"))


def _runs_on(tokens: Sequence[Token], verb: int | None) -> bool:
    """Whether a second predicate starts with nothing to join it to the first."""
    predicates = 0
    for place, token in enumerate(tokens):
        before = tokens[place - 1].role if place else ""
        if token.role in ("link", "reason", "without") or token.stem in _TAKES_A_CLAUSE:
            predicates = 0
        elif place == verb:
            predicates = 1 if any(t.role == "link" for t in tokens[:place]) else predicates + 1
            if predicates > 1:
                return True
        elif before not in (*AUXILIARY, "not", "to") and (
            token.role in AUXILIARY or _only_a_verb(token)
        ):
            predicates += 1
            if predicates > 1:
                return True
    return False


def oddly_framed(tokens: Sequence[Token], first: int, last: int) -> bool:
    """Whether unknown words govern what lies between `first` and `last`.

    "We decline to ..." and "... when it suits" hold a requirement's words, and do not state it.
    """
    unknown = False
    for place, token in enumerate(tokens[:first]):
        if token.text in BINDING:
            unknown = False  # it was only the subject
        elif unknown and (token.role in ("to", "link") or tokens[place - 1].role == "to"):
            return True
        unknown = unknown or token.role == "unknown"
    return narrows(tokens[last:]) or any(
        (token.text in ("when", "whenever", "once") and following.role == "unknown")
        or (token.text in ("in", "from", "after") and _is_a_year(following))
        for token, following in pairwise(tokens[last:])
    )


def narrows(tokens: Sequence[Token]) -> bool:
    """Whether they confine a requirement to some time or place that is not known."""
    kept = [token for token in tokens if token.text not in ("my", "your")]
    return any(
        after in (None, "preposition")
        and (word.role == "unknown" if link.text in ("in", "on") else word.text in _CONDITIONAL)
        for (link, word), after in zip_longest(pairwise(kept), (t.role for t in kept[2:]))
    )


def _is_a_year(token: Token) -> bool:
    return (
        token.amount is not None
        and not token.amount.dimension
        and 1900 < token.amount.value < 10_000
    )


def noun_phrase(tokens: Sequence[Token], place: int, verb: int | None) -> range:
    """The unbroken run of nouns and their modifiers around `place`."""
    head = None if verb is None else head_verb(tokens, verb)

    def inside(at: int) -> bool:
        return 0 <= at < len(tokens) and tokens[at].role in NOMINAL and at not in (verb, head)

    start, end = place, place + 1
    while inside(start - 1):
        start -= 1
    while inside(end):
        end += 1
    return range(start, end)


def negators(tokens: Sequence[Token], last: int) -> list[Token]:
    """The negative words that bear on what ends at `last`, without those of a later aside."""
    found = []
    for place, token in enumerate(tokens):
        if place > last and _opens_an_aside(tokens, place):
            break
        if token.role in NEGATIVE:
            found.append(token)
    return found


def _opens_an_aside(tokens: Sequence[Token], place: int) -> bool:
    """ "... without a password" and "... to prevent fraud", but not "... to be removed"."""
    token, rest = tokens[place], tokens[place + 1 :]
    if token.role not in ("without", "reason", "to") or not rest:
        return False
    if token.role == "to" and not (rest[0].form == "base" and len(rest) > 1):
        return False
    return not any(later.role == "referent" for later in rest)
