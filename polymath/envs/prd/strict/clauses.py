"""Cut a PRD into clauses, and give each item of a list the verb that it shares."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from polymath.envs.prd.strict import grammar
from polymath.envs.prd.strict.scanner import tokenize
from polymath.envs.prd.strict.terms import Name, anchor
from polymath.envs.prd.strict.tokens import ONE, Token
from polymath.grading.negation import hedges
from polymath.grading.text import sentences

LONGEST_CLAUSE = 40  # tokens; a longer one is cut and not trusted, which keeps the reading linear

_LONGEST_PURPOSE = 5
_SEPARATORS = frozenset({"comma", "and", "but", "end", "colon", "bracket"})
_AS_THINGS_ARE = ("currently", "presently", "today", "nowadays")
_UNFINISHED = ("an", "the", "we", "about")
_PAUSE = re.compile(r"(?:\.\.\.|…)(?= [a-z])")  # it does not end a sentence
_LIST_JOINTS = ("comma", "and")
_LABEL = frozenset({"determiner", "noun", "unknown", "amount", "cap", "floor"})
_ANSWERS_A_LABEL = frozenset({*grammar.BOUNDS, "amount", "due", "modal", "not", "stop"})
# These take an amount, so "spend $5k, dark mode" does not ask for dark mode.
MEASURING_VERBS = frozenset({"spend", "cost", "budget", "stay", "remain", "total", "pay", "hold"})


@dataclass
class Clause:
    tokens: list[Token]
    text: str  # its own words, verbatim, without any that it borrowed
    sentence: int
    joint: str  # the role of what parts it from the clause before
    closer: str  # and from the one after
    anchors: dict[int, list[int]] = field(default_factory=dict)  # by the constraint's number
    verb: int | None = None
    borrowed: bool = False  # a list item, completed with a neighbour's verb
    doubt: str = ""  # the words that keep it from being a commitment
    background: bool = False  # it tells how things are before the work is done

    @cached_property
    def stems(self) -> set[str]:
        return {token.stem for token in self.tokens}

    @cached_property
    def measured(self) -> bool:
        return any(token.amount for token in self.tokens)

    @property
    def open_ended(self) -> bool:
        """Whether it introduces a list, as "The app must offer:" does."""
        return self.closer == "colon" and not self.anchors and bool(self.tokens[-1].form)


def read_clauses(prd: str, names: Sequence[Name]) -> list[Clause]:
    clauses: list[Clause] = []
    heading: Clause | None = None  # a line that ends in a colon governs those below it
    wanted = {term.stem for name in names for term in name.terms}
    topic: Token | None = None  # what an "it" may stand for
    unpaused = _PAUSE.sub(lambda pause: " " * len(pause[0]), prd)
    for number, sentence in enumerate(sentences(unpaused)):
        text = sentence.of(prd)
        own = list(_split(tokenize(sentence.of(unpaused)), text, number, wanted))
        if not own:
            continue
        if len(own) == 1 and own[0].tokens[0].text == own[0].tokens[-1].text == "out of scope":
            own[0].closer = "colon"  # a heading, even with no colon
        for clause in own:
            if topic and clause.tokens[0].text == "it":
                _try_subject(clause, [topic], clause.tokens[1:], names)
            if clause.joint == "comma" and own[0].tokens[0].role == "to" and not own[0].anchors:
                _try_purpose(clause, own[0].tokens[:_LONGEST_PURPOSE], names)
            if not clause.anchors:
                _parse(clause, clause.tokens, names)
            topic = next((t for t in clause.tokens if t.role == "noun" and t.stem in wanted), topic)
        doubt = _doubt(own) or _general_hedge(own, text)
        if own[0].tokens[0].role == "or" and clauses:
            clauses[-1].doubt = "or"
        if own[-1].closer == "colon":
            heading = own[-1]
        elif heading and not doubt:
            doubt = _disclaimer(heading, names)
        _complete_lists(own, heading if heading and heading.open_ended else None, names)
        background = any(t.text in _AS_THINGS_ARE for clause in own for t in clause.tokens)
        for clause in own:
            clause.background = background and not any(t.role == "modal" for t in clause.tokens)
            clause.doubt = doubt
            if clause.closer == "colon":
                doubt = doubt or _disclaimer(clause, names)
        clauses += own
    if clauses:
        clauses[-1].closer = "end"  # a last "Wrong:" heads nothing
    return clauses


def _parse(clause: Clause, tokens: list[Token], names: Sequence[Name]) -> None:
    clause.anchors = anchor(tokens, names)
    clause.tokens = tokens
    if clause.anchors:
        grammar.settle_roles(tokens, min(min(places) for places in clause.anchors.values()))
    clause.verb = grammar.find_verb(tokens)
    if clause.verb is None and clause.anchors:  # "2FA to be enforced"
        for place, token in enumerate(tokens[1:-1], 1):
            if token.role == "to" and tokens[place + 1].text == "be":
                tokens[place], clause.verb = token._replace(role="modal"), place
                break


def _try_subject(
    clause: Clause, subject: Sequence[Token], rest: Sequence[Token], names: Sequence[Name]
) -> None:
    """Read the clause with a subject from earlier on, if that makes it name a constraint."""
    if anchor([*subject, *rest], names):
        _parse(clause, [*subject, *rest], names)


def _try_purpose(clause: Clause, purpose: Sequence[Token], names: Sequence[Name]) -> None:
    """Read "to buy, users need one click" as "users need one click to buy"."""
    if not clause.anchors and not anchor(list(clause.tokens), names):
        _try_subject(clause, clause.tokens, purpose, names)


def _split(tokens: Sequence[Token], text: str, sentence: int, wanted: set[str]) -> Iterator[Clause]:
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


def _doubt(sentence: Sequence[Clause]) -> str:
    for clause in sentence:
        if clause.tokens[0].role == "or" or (clause.joint == "but" and not clause.anchors):
            return "or" if clause.tokens[0].role == "or" else "but"
        if len(clause.tokens) >= LONGEST_CLAUSE:
            return "a clause too long to read"
        if clause.tokens[0].text == "who":
            return "?"
        if (
            clause.tokens[0].text == "when"
            and clause.joint
            and grammar.oddly_framed(clause.tokens, 0, 0)
        ):
            return "when"
        if _breaks_off(clause):
            return "a clause that breaks off"
        for token in clause.tokens:
            if token.role == "hedge":
                return token.text
    return ""


def _breaks_off(clause: Clause) -> bool:
    """Punctuation can cut a passable clause out of a jumble, but the rest gives it away."""
    last = clause.tokens[-1]
    hangs = last.text in ("is", "of", "for", "at", "under", "with") and len(clause.tokens) > 1
    closed = clause.closer in ("comma", "bracket", "end")
    return hangs and closed and (last.text == "of" or not clause.tokens[-2].form)


def _general_hedge(sentence: Sequence[Clause], text: str) -> str:
    """A hedge that any grader knows. "May be" is left out: "at most $5k may be spent" is firm."""
    roles = {token.role for clause in sentence for token in clause.tokens}
    if roles.isdisjoint(("unknown", "not", "no", "or")):
        return ""
    cues = (scope.cue.of(text) for scope in hedges(text))
    return next((cue for cue in cues if not cue.lower().startswith("may ")), "")


def _disclaimer(heading: Clause, names: Sequence[Name]) -> str:
    """The word by which a heading such as "Out of scope:" or "Optional:" disowns what follows."""
    if heading.anchors or (heading.open_ended and heading.tokens[-1].role == "stop"):
        return ""
    cues = (t.text or "not" for t in heading.tokens if t.role in (*grammar.NEGATIVE, "hedge"))
    last = heading.tokens[-1]  # "Myth:" could mean anything, but "R1:" only numbers an item
    foreign = (heading.verb is None or heading.borrowed) and last.role == "unknown"
    is_topic = any(last.stem in name.stems for name in names)
    return next(cues, last.text if foreign and last.text.isalpha() and not is_topic else "")


def _complete_lists(sentence: list[Clause], lead: Clause | None, names: Sequence[Name]) -> None:
    tails: list[Clause | None] = []  # for each clause, the one whose subject it is part of
    tail = None
    for clause in reversed(sentence):
        tails.append(tail)
        if clause.verb is not None:
            tail = clause if clause.verb and clause.joint == "and" else None
        elif clause.joint not in _LIST_JOINTS:
            tail = None
    subject: list[Token] = []
    for clause, tail in zip(sentence, reversed(tails), strict=True):
        if clause.joint == "end" or (clause.joint == "colon" and not (lead and lead.open_ended)):
            lead = None
        if clause.verb:
            subject = [token for token in clause.tokens[: clause.verb] if token.role == "noun"]
        elif clause.verb == 0 and subject and not clause.anchors and clause.joint in _LIST_JOINTS:
            _try_subject(
                clause, subject, clause.tokens, names
            )  # "checkout ... and takes one click"
        if clause.verb is not None or clause.open_ended:
            is_item = lead and lead.open_ended and clause.tokens[0].role == "term"
            is_aside = lead and clause.tokens[0].text == "with"  # ", with 2FA required and ..."
            lead = lead if is_item or is_aside else clause
            continue
        if clause.tokens[0].role in grammar.NEGATIVE or clause.joint in ("bracket", "but"):
            continue
        if tail and tail.verb and (not lead or tail.tokens[tail.verb].text == "are"):
            _complete(clause, [], tail.tokens[tail.verb :])
        elif lead:
            _complete(clause, _shared_start(lead), [])


def _shared_start(lead: Clause) -> list[Token]:
    if lead.verb is None or lead.open_ended:
        return lead.tokens
    head = grammar.head_verb(lead.tokens, lead.verb)
    for place in range(head + 1, len(lead.tokens) - 2):  # "spend ... to build this and that"
        to, verb, thing = lead.tokens[place : place + 3]
        if (
            to.role == "to"
            and verb.form == "base"
            and verb.role != "term"
            and thing.role == "term"
            and lead.measured
        ):
            return [verb]
    start = lead.tokens[: head + 1]
    if any(token.role == "term" for token in start[:head]):
        start = [token for token in start if token.role != "term"] or start
    links = [t for t in lead.tokens[head + 1 :] if t.text in ("with", "on") or t.role == "without"]
    return start + links[-1:]


def _complete(clause: Clause, before: Sequence[Token], after: Sequence[Token]) -> None:
    if before and before[-1].role == clause.tokens[0].role == "preposition":
        before = before[:-1]
    # A borrowed term belongs to the neighbour's constraint, not to this item.
    start, end = (
        [
            t._replace(role="noun", stem=t.stem if t.form else "") if t.role == "term" else t
            for t in s
        ]
        for s in (before, after)
    )
    clause.anchors = {n: [p + len(start) for p in places] for n, places in clause.anchors.items()}
    clause.tokens = [*start, *clause.tokens, *end]
    clause.verb = grammar.find_verb(clause.tokens)
    clause.borrowed = True
