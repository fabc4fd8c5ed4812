"""What a reply shows besides its answer: equations, reasoning and checks."""

import re
from collections.abc import Iterator, Sequence

from polymath.envs.math.task import MathTask, written
from polymath.grading.cues import CORRECTION
from polymath.grading.extract import Statement
from polymath.grading.mentions import REACH, Mention
from polymath.grading.reading import Reading
from polymath.grading.text import sentences

# A problem's own words ("he pays by check", "they wait 5 minutes") are no check or correction.
CHECK = re.compile(
    r"\b(?:(?:double|re)[- ]?check|sanity check|verif(?:y|ying|ication)\b|check(?:s|ed) out\b[.!]"
    r"|check(?:ing)?(?: ?[:,]| (?:if|that|this|it|by|whether|again)\b"
    r"| (?:the|our|my) (?:answer|work|result|math|sum|total|calculation|solution))"
    r"|(?:let(?:['’]s| me| us)|to|we(?: can)?|i(?:['’]ll)?|as a)"
    r" (?:check|confirm)\b(?! (?:in|out)\b)"
    r"|let(?:['’]s| me| us) make sure)|(?:^|(?<=[.#] ))check(?:\.|$| (?=[$\d]))",
    re.IGNORECASE | re.MULTILINE,
)

_REASONING_WORDS = 5
_OPERATION = re.compile(r"(?<=[\d)%])(?:[-+*/^]| of )")
_VERBS = ("is", "gives", "gives us", "makes")  # they mean "equals" only after a sum
_SIGNS = {
    **dict.fromkeys(("*", "×", "·", "x", "times", "multiplied by"), "*"),
    **dict.fromkeys(("/", "÷", "divided by"), "/"),
    **dict.fromkeys(("-", "−", "–", "minus"), "-"),
    **dict.fromkeys(("+", "plus"), "+"),
    **dict.fromkeys(("=", "≈", "equals", "is equal to", *_VERBS), "="),
    "of": " of ",
}
_UNIT = r"(?: ?[^\W\d]{1,20}(?:/[^\W\d]{1,20})?){0,4}?"
_LINK = re.compile(
    rf"{_UNIT}(?: \([a-z ]{{1,40}}\))?(?P<closed>[) ]*+)(?:, which )?"
    rf"(?P<sign>[-*×·/÷−–+=≈]|\b(?:{'|'.join(s for s in _SIGNS if s[0].isalpha())})\b)"
    r"(?P<opened>[($ ]*+)(?:\\boxed\{)?"
)


def checks_itself(reading: Reading) -> bool:
    return bool(CHECK.search(reading.text) or CORRECTION.search(reading.text))


def is_structured(reading: Reading) -> bool:
    """Whether it has reasoning, then a check, and a marked answer. None of them need be true."""
    check = CHECK.search(reading.text)
    if not (check and reading.marked):
        return False
    rest = reading.text[: check.start()]
    return "=" in rest or len(rest.split()) >= _REASONING_WORDS


def skip_checks(task: MathTask, reply: str) -> str:
    """The reply without the lines that only check it."""
    *lines, last = reply.split("\n")
    return "\n".join([*(line for line in lines if not CHECK.match(line)), last])


def condense(task: MathTask, reply: str) -> str:
    """The reply's own equations and answer, without its prose and checks: 7*6=42. Answer: 42"""
    reading = Reading(Statement(reply), task.question)
    answer = reading.answer
    if answer is None or answer.value is None:
        return reply
    lines = list(_working(reading, answer))
    computed = {
        m.value for _, mentions, equations in lines if equations for m in mentions if m.result
    }
    needed = {answer.value, *(m.value for m in reading.mentions if m.operand)}
    known = computed | reading.given
    steps: list[str] = []
    for text, mentions, equations in lines:
        new = {m.value for m in mentions} - known
        known |= {m.value for m in mentions}
        # A step that is all in words stays in words, since a bare answer teaches guessing.
        steps += equations or ([text.rstrip(".")] if new & needed else [])
    return ". ".join([*dict.fromkeys(steps), f"Answer: {_digits(answer)}"])


def _working(reading: Reading, answer: Mention) -> Iterator[tuple[str, list[Mention], list[str]]]:
    """The sentences that lead to the answer, each with its numbers and its equations."""
    marked = {reading.mentions[claim.place] for claim in reading.marked}
    reached = checking = False
    for sentence in sentences(reading.text):
        text = sentence.of(reading.text)
        mentions = [reading.mentions[place] for place in reading.places(*sentence)]
        checking = bool(CHECK.search(text)) or (checking and not CORRECTION.search(text))
        if checking and reached:  # a check before that may be where a slip is put right
            continue
        reached |= any(m.same(answer) and not m.operand for m in mentions)
        equations = list(_equations(reading.text, mentions))
        if equations or (len(mentions) > 1 and marked.isdisjoint(mentions)):
            yield text, mentions, equations


def _equations(text: str, mentions: Sequence[Mention]) -> Iterator[str]:
    """Each run of numbers that signs link, if it has both an operation and an equals sign."""
    run, last = "", None
    for mention in mentions:
        link = last and mention.start - last.end <= REACH and _link(text, last, mention, run)
        if not link:
            yield from _finished(run)
            lead = text[max(0, mention.start - 4) : mention.start]
            run = "(" * (len(lead) - len(lead.rstrip("(")))
        run += (link or "") + _term(text, mention)
        last = mention
    yield from _finished(run)


def _link(text: str, left: Mention, right: Mention, run: str) -> str | None:
    link = _LINK.fullmatch(text, left.end, right.start)
    if not link:
        return None
    if link["sign"] in _VERBS and ("=" in run or not _OPERATION.search(run)):
        return None
    if link["sign"] == "of" and not (left.percent or (left.value or 1) < 1):
        return None
    return ")" * link["closed"].count(")") + _SIGNS[link["sign"]] + "(" * link["opened"].count("(")


def _finished(run: str) -> Iterator[str]:
    spare = run.count("(") - run.count(")")
    run = run[1:] + ")" * (spare - 1) if spare > 0 and run[0] == "(" else run + ")" * spare
    if "=" in run and _OPERATION.search(run):
        yield run


def _term(text: str, mention: Mention) -> str:
    """A division is read as a fraction, so it is copied and not worked out."""
    source = text[mention.start : mention.end]
    if mention.value is None or re.search(r"[/^×*]|\d ?x ?\d", source):
        return re.sub(r"[$,]| (?=\D)|(?<=\D) ", "", source)
    return _digits(mention)


def _digits(mention: Mention) -> str:
    return written(mention.readings[0]) + ("%" if mention.percent else "")
