"""Read a PRD as clauses, each with its constraints and its verb, which a list's items share."""

import re
from collections.abc import Sequence

from polymath.envs.prd.strict import grammar
from polymath.envs.prd.strict.clause import Clause
from polymath.envs.prd.strict.cutting import split
from polymath.envs.prd.strict.doubts import disclaimer, find_doubt
from polymath.envs.prd.strict.scanner import tokenize
from polymath.envs.prd.strict.terms import Name, anchor
from polymath.envs.prd.strict.tokens import Token
from polymath.grading.text import sentences

_LONGEST_PURPOSE = 5
_AS_THINGS_ARE = ("currently", "presently", "today", "nowadays")
_PAUSE = re.compile(r"(?:\.\.\.|…)(?= [a-z])")  # it does not end a sentence
_LIST_JOINTS = ("comma", "and")


def read_clauses(prd: str, names: Sequence[Name]) -> list[Clause]:
    clauses: list[Clause] = []
    heading: Clause | None = None  # a line that ends in a colon governs those below it
    wanted = {term.stem for name in names for term in name.terms}
    topic: Token | None = None  # what an "it" may stand for
    unpaused = _PAUSE.sub(lambda pause: " " * len(pause[0]), prd)
    for number, sentence in enumerate(sentences(unpaused)):
        text = sentence.of(prd)
        own = list(split(tokenize(sentence.of(unpaused)), text, number, wanted))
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
        doubt = find_doubt(own, text)
        if own[0].tokens[0].role == "or" and clauses:
            clauses[-1].doubt = "or"
        if own[-1].closer == "colon":
            heading = own[-1]
        elif heading and not doubt:
            doubt = disclaimer(heading, names)
        _complete_lists(own, heading if heading and heading.open_ended else None, names)
        background = any(t.text in _AS_THINGS_ARE for clause in own for t in clause.tokens)
        for clause in own:
            clause.background = background and not any(t.role == "modal" for t in clause.tokens)
            clause.doubt = doubt
            if clause.closer == "colon":
                doubt = doubt or disclaimer(clause, names)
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
            # "checkout ... and takes one click"
            _try_subject(clause, subject, clause.tokens, names)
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
