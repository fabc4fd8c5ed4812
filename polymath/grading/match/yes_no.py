"""Yes or no, said outright or by stating what the question asks."""

import re

from polymath.grading.asserted import Answer, Fault
from polymath.grading.cues import CONCLUSION, DISMISSAL, NEGATION, is_hedged
from polymath.grading.english import AUXILIARIES, BE, LESSER, is_function_word, stem
from polymath.grading.extract import Statement
from polymath.grading.key import AnswerKey
from polymath.grading.text import Span, fold, normalise

_YES = ("yes", "yeah", "yep", "true")
_NO = ("no", "nope", "false")
# A "no" that leads a noun, as in "no refund", is not an answer.
_AFTER_NO = "yes|no|it|they|he|she|you|we|i|the|this|that|there|or|and|but|because|since|as"
_POLAR = re.compile(
    r"\b(?:yes|yeah|yep|true|false|nope)\b(?!-)|(?<=yes )no\b(?! doubt| question)"
    rf"|\bno\b(?!-\w| (?!(?:{_AFTER_NO})\b)\w)",
    re.IGNORECASE,
)
_AUXILIARY = "|".join(AUXILIARIES - {"may", "might", "could"})
_ELLIPTICAL = re.compile(
    r"(?:absolutely|certainly|definitely|of course|indeed|(?:in)?correct"
    rf"|(?:it|we|you|they|he|she|there) (?:{_AUXILIARY}|\w+n't|cannot))(?: not)?"
    r"|(?:i'm |i am )?(?:afraid|unfortunately|sadly) not"
)
_NO_WORDS = re.compile(r"[\W\d]*+")
_CONTRARY = re.compile(r"\W*\w+ (?:is|are|was|were|do|does|did|can)(?: not|n't|not)\W*$")
_AGREES_WITH_NO = re.compile(rf"\W+(?:that|this|it) ?(?:is)?{DISMISSAL.pattern}", re.IGNORECASE)
_RESULT = re.compile(r"(?:\b(?:is|so|therefore|thus|hence|to)|=),? $")
_PUT_FORWARD = re.compile(r"(?:^\W*|\b(?:actually|wait|or|but|answer(?: is)?|maybe)\W+)$")


def polarity(text: str) -> bool | None:
    word = normalise(text)
    return word in _YES if word in _YES + _NO else None


def fits(key: AnswerKey, answer: str) -> bool:
    """ "No" is also nobelium, so a question that only asks what or which is no such task."""
    asks_what = re.match(r"(?:what|which|who)\b[^.?\n]*\?\s*$", key.question, re.IGNORECASE)
    return polarity(answer) is not None and not (asks_what and answer == "No")


def match(key: AnswerKey, reply: Statement) -> Answer | None:
    text, wanted = reply.text, set(map(polarity, key.answer))
    said = [Span(*word.span()) for word in _POLAR.finditer(text)]
    if not said:
        sentence = reply.sentences[0]
        stated, unsure = (
            _restated(key.question, sentence.of(text)),
            is_hedged(fold(sentence.of(text)), ""),
        )
        fault = Fault.HEDGE if unsure or "?" in sentence.of(text) else None
        return None if stated is None else Answer(sentence, stated in wanted, (), fault)
    marks = [Span(m.start, m.end) for m in reply.marks if _POLAR.search(text, m.start, m.end)]
    scope = marks[-1] if marks else _statement(reply, said[0], said[-1])
    span = next((one for one in said if one.start >= scope.start), said[-1])
    yes, rest = polarity(span.of(text)), fold(text[span.end : scope.end])
    contrary = [other for other in said if polarity(other.of(text)) != yes]
    # Working may hold both values, as in "not True is False". The answer's sentence may not.
    beside = [fold(o.of(text)) for o in contrary if span.end <= o.start < scope.end]
    both = beside and (len(rest.split()) < 4 or "yes" in beside or "no" in beside)
    rivals = [other for other in contrary if _is_put_forward(reply, other)]
    belied = (yes and _CONTRARY.match(rest)) or _restated(key.question, rest) == (not yes)
    if both or belied or (rivals and not marks):
        return Answer(span, yes in wanted, fault=Fault.SEVERAL)
    stray = re.match(r" (\w+)", rest)  # "true love" says nothing
    if stray and not (is_function_word(stray[1]) or stray[1] in fold(key.question)):
        return None
    agreed = not yes and _AGREES_WITH_NO.match(text, span.end)
    return Answer(Span(span.start, agreed.end()) if agreed else span, yes in wanted, rivals)


def _statement(reply: Statement, first: Span, last: Span) -> Span:
    """With no mark: the sentence that opens the reply with a yes or no, or the last with one."""
    closing, lead = reply.sentence(last.start), reply.around(last)[0]
    ends = _NO_WORDS.fullmatch(reply.text, last.end, closing.end)
    if _NO_WORDS.fullmatch(reply.text, 0, first.start) and not (ends and CONCLUSION.search(lead)):
        return Span(first.start, reply.sentence(first.start).end)
    return Span(last.start, closing.end) if ends and _RESULT.search(lead) else closing


def _is_put_forward(reply: Statement, span: Span) -> bool:
    """Or else it is a value in some working."""
    before, after = reply.around(span)
    return bool(_PUT_FORWARD.search(before[-24:])) and not after.startswith(
        (" and ", " or ", " is ")
    )


def _restated(question: str, sentence: str) -> bool | None:
    """True for "Ice floats" as a reply to "Does ice float?", and False for its opposite."""
    question = re.sub(r"\([^()]*\)", "", question.rpartition("?")[0] or question.strip())
    asked = normalise(re.split(r"[.:\n]\s", question)[-1]).split()
    said = normalise(sentence).split()
    if _ELLIPTICAL.fullmatch(line := " ".join(said)):
        return not NEGATION.search(line) and line != "incorrect"
    for prefix in ("un", "im", "in") if asked else ():  # "implausible" is "not plausible"
        line = line.replace(f" {prefix}{asked[-1]}", f" not {asked[-1]}")
    said = line.split()
    if (len(said) < 3 and not any(map(is_function_word, said))) or said[0] in AUXILIARIES:
        return None
    (topic, up), (claim, also_up) = _gist(asked), _gist(said)
    agrees = (up == also_up) != bool(len(NEGATION.findall(" ".join([*said, *asked]))) % 2)
    if "than" in asked and len(claim) > 1 and set(claim) < set(topic):  # its verb may be left out
        topic = [word for word in topic if word in claim]
    predicate = (
        claim
        and topic
        and asked[0] in BE
        and BE.intersection(said)
        and claim == topic[-len(claim) :]
    )
    if topic and (predicate or topic in (claim, claim[1:])):
        return agrees
    swapped = "than" in asked and "than" in said and sorted(claim) == sorted(topic)
    return not agrees if swapped else None


def _gist(words: list[str]) -> tuple[list[str], bool]:
    """The stems that carry a statement, without its comparative, and whether that points up."""
    compared = {words[place - 1] for place, word in enumerate(words) if word == "than"}
    kept = [stem(word) for word in words if not is_function_word(word) and word not in compared]
    return kept, LESSER.isdisjoint(words)
