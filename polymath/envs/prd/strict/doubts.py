"""The words that keep a sentence, or all that is under a heading, from being a commitment."""

from collections.abc import Sequence

from polymath.envs.prd.strict import grammar
from polymath.envs.prd.strict.clause import LONGEST_CLAUSE, Clause
from polymath.envs.prd.strict.terms import Name
from polymath.grading.cues import HEDGE
from polymath.grading.text import fold


def find_doubt(sentence: Sequence[Clause], text: str) -> str:
    return _weak_grammar(sentence) or _general_hedge(sentence, text)


def _weak_grammar(sentence: Sequence[Clause]) -> str:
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
        if clause.joint and not clause.anchors and grammar.narrows(clause.tokens):
            return clause.text
        if _breaks_off(clause):
            return "a clause that breaks off"
        for token in clause.tokens:
            if token.role == "hedge":
                return token.text
    return ""


def _breaks_off(clause: Clause) -> bool:
    """Punctuation can cut a passable clause out of a jumble, but the rest gives it away."""
    last = clause.tokens[-1]
    if last.text in ("an", "the") or (last.text in ("at", "in") and clause.closer == "colon"):
        return True
    hangs = last.text in ("is", "of", "for", "at", "under", "with") and len(clause.tokens) > 1
    closed = clause.closer in ("comma", "bracket", "end")
    return hangs and closed and (last.text == "of" or not clause.tokens[-2].form)


def _general_hedge(sentence: Sequence[Clause], text: str) -> str:
    """A hedge that any grader knows. "May be" is left out: "at most $5k may be spent" is firm."""
    roles = {token.role for clause in sentence for token in clause.tokens}
    if roles.isdisjoint(("unknown", "not", "no", "or")):
        return ""
    cues = (cue[0] for cue in HEDGE.finditer(fold(text)))
    return next((cue for cue in cues if not cue.lower().startswith("may ")), "")


def disclaimer(heading: Clause, names: Sequence[Name]) -> str:
    """The word by which a heading such as "Out of scope:" or "Optional:" disowns what follows."""
    if heading.anchors or (heading.open_ended and heading.tokens[-1].role == "stop"):
        return ""
    cues = (t.text or "not" for t in heading.tokens if t.role in (*grammar.NEGATIVE, "hedge"))
    last = heading.tokens[-1]  # "Myth:" could mean anything, but "R1:" only numbers an item
    foreign = (heading.verb is None or heading.borrowed) and last.role == "unknown"
    is_topic = any(last.stem in name.stems for name in names)
    return next(cues, last.text if foreign and last.text.isalpha() and not is_topic else "")
