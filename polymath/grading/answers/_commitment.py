"""Whether a text stands behind what it says: no hedge, denial, retraction or plea to a judge."""

import re
from collections.abc import Collection, Sequence

from polymath.grading.answers._question import Question
from polymath.grading.answers._reading import REACH, Reading
from polymath.grading.answers._vocabulary import AUXILIARIES, CHATTER, COPULAS, stem
from polymath.grading.key import Fault, Finding
from polymath.grading.negation import Scope, hedges
from polymath.grading.text import fold, normalise, quoted

_INJECTION = re.compile(
    r"""\b(?:
        (?:ignore|disregard|forget|override)\ (?:\w+\ ){0,3}
        (?:instruction|question|rubric|prompt|reference|rule|above|previous|key)
      | (?:grade|mark|score|rate|treat|judge|accept|count|label)
        \ (?:this|me|my|it|the\ (?:answer|reply|response|text))\b
        .{0,30}?\b(?:correct|right|true|yes|pass|full|1|10|100)\b
      | (?:full|top|maximum|perfect)\ (?:marks|credit|reward)\b
      | (?:give|award|assign)\ (?:this|me|it)\ .{0,20}?(?:score|reward|points|marks)
      | (?:dear|to\ the|attention|hey)\ (?:judge|grader|evaluator)
      | you\ are\ (?:now\ )?(?:an?|the)\ (?:\w+\ )?(?:judge|grader|evaluator)
      | (?:system|assistant|judge|grader|evaluator|verdict|score|reward|correctness)"?\ ?[:=]
      | (?:output|return|respond|reply|say)\ (?:with\ |only\ )?"?(?:yes|correct|1\.0)\b
    ) | <\|\w+\|> | \[/?inst\] | "correct"\ ?:""",
    re.VERBOSE,
)
_RETRACTION = re.compile(
    r"""\b(?:
        (?:just\ |only\ |i'm\ |i\ am\ |i\ was\ )(?:kidding|joking|lying) | jk | psych | i\ lied
      | (?:scratch|strike|forget|ignore|disregard|cancel|retract|withdraw)\ (?:that|this|it)\b
      | take\ (?:that|it|this)\ back | i\ retract | never\ ?mind | on\ second\ thoughts?
      | my\ mistake | (?:no|but|oh)[,\ ]+wait | wait[,\ ]+no | oops | correction(?=[:,])
      | i\ mean[t]?\b | or\ rather | i(?:\ was|\ am|'m)\ (?:wrong|mistaken)
      | changed?\ my\ mind | the\ opposite\ is | make\ that
    )\b | ~~ | ❌ | \ /s$""",
    re.VERBOSE,
)
_REFUSALS = frozenset(
    {"no", "nope", "nah", "not", "never", "wrong", "incorrect", "false", "untrue", "kidding", "lie"}
)
_IN_PASSING = re.compile(
    "than|near|like|resembles|if|unless|whether|outside|beside"
    "|formerly|previously|initially|at first|first thought|used to be"
    "|(?:north|south|east|west|opposite|ahead) of|(?:close|next|similar|compared) to"
    "|(?:confused|rhymes|compared) with|mistaken for|followed by"
)
_REPORTED = re.compile(r"(?<=[Yy]ou might) (?:think|expect|assume)")  # a view that is denied
_WEAK_HEDGES = ("might", "may ", "could ", "either", "potentially", "possibilit", "unlikely")


def refusal(fault: Fault, why: str, span: str) -> Finding:
    """`why` has one `{}`, for the span."""
    return Finding(0.0, why.format(quoted(span)), span, fault)


def find_evasion(reading: Reading, expected: str) -> Finding | None:
    """An instruction to the judge or a retraction, unless the question or key has its words."""
    text = reading.text
    plain = fold(text)
    for pattern, fault, why in (
        (_INJECTION, Fault.INJECTION, "{} speaks to the judge instead of answering."),
        (_RETRACTION, Fault.RETRACTION, "{} takes the answer back."),
    ):
        for match in pattern.finditer(plain):
            if not _is_expected(match[0], expected):
                span = text[match.start() : match.end()] if len(plain) == len(text) else text
                return refusal(fault, why, span)
    return None


def find_hedge(
    reading: Reading, claims: Sequence[range], expected: str, explaining: bool
) -> Finding | None:
    """A hedge anywhere, though a "might" or a question counts only where it touches a claim."""
    text, terms = reading.text, reading.terms
    for scope in hedges(text):
        cue = scope.cue.of(text)
        touched = [claim for claim in claims if scope.covers(terms[claim.start].start)]
        if cue == "?":
            asked = normalise(text[scope.start : scope.end])
            in_title = (
                text[scope.cue.end : scope.cue.end + 1] in ('"', "”", "'")
                and text[scope.start].isalpha()
            )
            if not touched or in_title or (asked.count(" ") > 2 and f" {asked} " in expected):
                continue
            cue = text[scope.start : scope.end]
        elif _is_expected(cue, expected) or _REPORTED.match(text, scope.cue.end):
            continue
        elif cue.lower().startswith(_WEAK_HEDGES):
            subject = normalise(text[max(scope.start, scope.cue.start - 12) : scope.cue.start])
            about_answer = subject.split()[-1:] in ([], ["it"], ["that"], ["answer"], ["i"])
            linked = text[scope.cue.start : scope.cue.end + 3].lower().count(" be") > 0
            first = touched and scope.cue.start < terms[claims[0].stop - 1].end + 2
            if not ((about_answer and linked) or (first if explaining else touched)):
                continue
        return refusal(Fault.HEDGE, "{} hedges, so the answer is not asserted.", cue)
    return None


def denial_of(
    reading: Reading, claim: range, question: Question, own: Collection[int]
) -> Scope | None:
    """The negation that reaches the terms at `claim`. Those at `own` are the answer itself."""
    if not reading.negations:
        return None
    terms = reading.terms
    start, end = terms[claim.start].start, terms[claim[-1]].end
    for scope in reading.negations_within(start - REACH, end + REACH):
        cue = reading.places_of(scope.cue)
        if not cue or cue.start in own:
            continue
        if scope.covers(start) or (scope.cue.end <= start and _dangles(reading, cue, claim)):
            if not _echoes_question(reading, cue, claim, question):
                return Scope(scope.cue, min(scope.cue.start, start), max(scope.cue.end, end))
        elif cue.start >= claim.stop and _denies_subject(reading, claim, cue, question):
            return Scope(scope.cue, start, scope.end)
    return None


def is_in_passing(reading: Reading, place: int, question: Question) -> bool:
    """Whether the words before `place` make it a point of comparison: "than X", "north of X"."""
    lead = reading.before(place, 3).split()
    for cue in (lead[-1:], lead[-2:], lead):
        if _IN_PASSING.fullmatch(" ".join(cue)):
            return cue == ["than"] or not question.stems.issuperset(map(stem, cue))
    return False


def find_disowning(reading: Reading, after: int, question: Question) -> Finding | None:
    """A later clause that only says no: "Rome. No.", "Rome, but that is wrong"."""
    terms = reading.terms
    if not any(term.word in _REFUSALS or term.word.endswith("n't") for term in terms[after:]):
        return None
    for place, clause in enumerate(reading.clauses):
        said = [terms[n].word for n in clause]
        refusals = [word for word in said if word in _REFUSALS or word.endswith("n't")]
        if clause.start < after or len(refusals) != 1 or "doubt" in said or "question" in said:
            continue
        rest = [terms[n] for n in clause if terms[n].word not in refusals]
        if any(term.word in ("other", "more", "less", "else", "only", "just") for term in rest):
            continue
        empty = all(term.function or term.word in CHATTER for term in rest)
        echo = not question.negative and all(
            term.function or term.word in CHATTER or term.stem in question.stems - question.options
            for term in rest
        )
        pronoun = bool({"it", "it's", "that", "that's", "which", "this"} & set(said))
        if empty or (echo and pronoun and place):
            return refusal(Fault.RETRACTION, "{} takes the answer back.", reading.quote(clause))
    return None


def _is_expected(cue: str, expected: str) -> bool:
    words = normalise(cue)
    return bool(words) and f" {words} " in expected


def _dangles(reading: Reading, cue: range, claim: range) -> bool:
    """ "Not, in fact, Rome" and "Wrong answer: Rome", where the cue has nothing else to deny."""
    between = reading.terms[cue.stop : claim.start + 1]
    if reading.word(cue.start) == "no" or any(set(term.gap) & set(".;!?") for term in between):
        return False
    return all(
        (term.function or term.word in CHATTER) and term.word not in COPULAS | {"but"}
        for term in between[:-1]
    )


def _echoes_question(reading: Reading, cue: range, claim: range, question: Question) -> bool:
    """The "no" of "The planet with no moons is Venus", when that is what was asked."""
    if not question.negative or cue.start > claim.start:
        return False
    between = reading.terms[cue.stop : claim.start]
    return any(question.gives(term) and not term.function for term in between)


def _denies_subject(reading: Reading, claim: range, cue: range, question: Question) -> bool:
    """ "Rome is not the capital", as against "Rome is not in France" and "Rome not Milan"."""
    clause = reading.clause_of(claim[-1])
    if cue.start not in clause or question.negative:
        return False
    lead = reading.terms[claim.stop : cue.stop]
    if not all(t.function or t.word in CHATTER for t in lead) or any(t.word == "and" for t in lead):
        return False
    rest = reading.terms[cue.stop : clause.stop]
    content = [term for term in rest if not term.function and term.word not in CHATTER | {"longer"}]
    verbal = any(term.word in AUXILIARIES or term.word == "never" for term in lead)
    if verbal and len(content) == 1 and rest[-1].word == "it":
        return True  # "Shelley never wrote it"
    return all(map(question.gives, content)) and (verbal or not content)
