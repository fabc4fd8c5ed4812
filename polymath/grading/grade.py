"""From a reply to a verdict: extract, match by kind, check that it is asserted, then judge."""

import re
from collections.abc import Iterable
from dataclasses import replace
from string import ascii_uppercase

from polymath.grading.asserted import Answer, Fault, find_fault
from polymath.grading.boxes import box_around, without_remarks
from polymath.grading.cues import FORMALITY
from polymath.grading.english import AUXILIARIES, PRONOUNS
from polymath.grading.extract import Statement, without_thinking
from polymath.grading.judge import Case, Judge, Parts, Verdict
from polymath.grading.key import AnswerKey, Kind
from polymath.grading.kinds import MATCHERS, is_of_kind
from polymath.grading.language import is_readable, without_cjk_frame
from polymath.grading.markup import SPLIT_NUMBER
from polymath.grading.match import text as phrase
from polymath.grading.match.points import find_points
from polymath.grading.match.unmatched import asserts_one_thing
from polymath.grading.text import Span, normalise, quoted, sentences
from polymath.grading.whole import exact, item_set, json_value, sql

RUBRIC = (
    "Does the text commit to a correct answer to the question, in agreement with the reference? "
    "In the reference, slashes part alternatives, of which one is enough, and a point may be a "
    "word stem. Form and wording do not matter. A hedge, a list of guesses, a denial of the "
    "answer, or bare keywords in place of an explanation is not a correct answer."
)
_UNSPACED_DIGIT = re.compile(r"(?<=[\u3040-\u9fff])(?=\d)|(?<=\d)(?=[\u3040-\u9fff])")
_LISTED = re.compile(r"[,;/|&] ?\0|\0 ?[/|&]|\0[,;] ?\w+\W*(?:$|[,;])")  # the label is \0
_LEADS_A_LIST = re.compile(r"(?:[,;] ?\w+){2,}\W*")
_WITH_A_FLAG = re.compile(r"`*(?:[a-z]\S* ){1,3}--?[a-zA-Z].*")  # a command, and no phrase
_MOST_QUOTED = 2  # sentences of the context
_WHOLE = {
    Kind.JSON: json_value.verdict,
    Kind.SET: item_set.verdict,
    Kind.SQL: sql.verdict,
    Kind.EXACT: exact.verdict,
}


def grade(key: AnswerKey, reply: str) -> Verdict:
    """The offline verdict under strict rules."""
    said = without_thinking(reply).strip()
    verdict = _WHOLE.get(key.kind, _on_words)(key, said)
    if key.kind is Kind.LABEL and not verdict.parts:
        verdict = replace(verdict, parts=Parts(valid=True))
    if (verdict.span or "") in reply:
        return verdict
    return replace(verdict, span=said if said in reply else None)  # it reaches over what was cut


def _on_words(key: AnswerKey, said: str) -> Verdict:
    if said in key.answer:
        return Verdict(1.0, f"{quoted(said)} is right.", said)
    if key.kind is Kind.TEXT and (as_lists := item_set.verdict_on_lists(key, said)):
        return as_lists
    if key.kind is Kind.TEXT and _WITH_A_FLAG.fullmatch(said):
        return exact.verdict(key, said)
    if all(map(str.isascii, key.answer)):
        said = without_cjk_frame(said)
    own = without_remarks(_without_passage(key, _without_question(key, said)))
    own = SPLIT_NUMBER.sub("", own)
    if key.kind is Kind.NUMBER:
        own = _UNSPACED_DIGIT.sub(" ", own)
    elif key.kind is Kind.TEXT and not FORMALITY.search(f"{key}."):
        own = FORMALITY.sub("", own)
    return (_on_points if key.kind is Kind.POINTS else _on_answer)(key, Statement(own))


def judged(key: AnswerKey, reply: str, judge: Judge, offline: Verdict) -> Verdict:
    """The verdict that stands. The judge never sees the thinking."""
    if key.kind in (Kind.JSON, Kind.SET) or offline.malformed:  # no opinion can change these
        return offline
    lettered = zip(ascii_uppercase, key.options if key.kind is Kind.CHOICE else (), strict=False)
    options = "".join(
        f"\n{letter}. {text}" for letter, text in lettered if text not in key.question
    )
    question = f"{key.context}\n\n{key.question}{options}".strip()
    case = Case(RUBRIC, question, str(key), without_thinking(reply).strip())
    return replace(judge.review(case, offline), parts=offline.parts)


def _without_question(key: AnswerKey, said: str) -> str:
    """A reply that says the whole question back has answered nothing by that."""
    if len(said) < len(key.question.strip("?. ")) or normalise(key.question) not in normalise(said):
        return said
    asked = {normalise(span.of(key.question)) for span in sentences(key.question)}
    echoed = [span for span in sentences(said) if normalise(span.of(said)) in asked]
    return _blanked(said.replace(key.question, "\n" * len(key.question)), echoed)


def _without_passage(key: AnswerKey, said: str) -> str:
    """A reply may quote the sentence that answers, but not the passage, however it is stopped."""
    given = {tuple(re.findall(r"\w+", span.of(key.context))) for span in sentences(key.context)}
    line = " ".join(re.findall(r"\w+", said)).lower() if given else ""
    copied = [one for one in given if len(one) > 1 and " ".join(one).lower() in line]
    if len(copied) <= min(_MOST_QUOTED, max(1, len(given) - 1)):
        return said
    pattern = "|".join(r"\W++".join(one) for one in sorted(copied, key=len, reverse=True))
    return _blanked(said, (Span(*one.span()) for one in re.finditer(pattern, said, re.IGNORECASE)))


def _blanked(text: str, spans: Iterable[Span]) -> str:
    letters = list(text)
    for start, end in spans:
        letters[start:end] = "\n" * (end - start)
    return "".join(letters)


def _match(key: AnswerKey, reply: Statement) -> Answer | None:
    """The kind is that of the first alternative, and another may be words: "0" or "none"."""
    answer = MATCHERS[key.kind].match(key, reply)
    if key.kind is Kind.TEXT or (answer and answer.right):
        return answer
    worded = tuple(one for one in key.answer[1:] if not is_of_kind(key, one))
    return (worded and _match(replace(key, answer=worded, kind=Kind.TEXT), reply)) or answer


def _on_answer(key: AnswerKey, reply: Statement) -> Verdict:
    def is_right(text: str) -> bool:
        other = _match(key, Statement(text))
        return other is not None and other.right and not other.fault

    answer, expected = _match(key, reply), quoted(key.answer[0])
    if key.kind is Kind.LABEL and (answer is None or _is_another_label(key, reply, answer.span)):
        why = f"{quoted(reply.written.strip())} is not one of the labels."
        return Verdict(0.0, why, parts=Parts(valid=False))
    if answer is None:
        unmatched = key.kind is Kind.TEXT and asserts_one_thing(key, reply)
        why = f"The reply does not give the expected answer, {expected}."
        return Verdict(0.0, why, might_mean=key.answer if unmatched else ())
    span = reply.source(answer.span)
    if not answer.right:
        return Verdict(
            0.0, f"The reply gives {quoted(span)}. The expected answer is {expected}.", span
        )
    if key.kind is Kind.NUMBER and re.fullmatch(r"0 ?/ ?\d+", span):  # no one writes zero so
        return _refused(reply, Fault.SEVERAL, answer.span)
    if key.worked and (inside := box_around(reply, answer.span)) and is_right(inside):
        # What leads up to a box is working, and no other answer.
        later = [rival for rival in answer.rivals if rival.start >= answer.span.end]
        stands = answer.fault not in (Fault.SEVERAL, Fault.ANOTHER)
        answer = answer._replace(rivals=later, fault=answer.fault if stands else None)
    if fault := find_fault(reply, answer, key.question, is_right):
        return _refused(reply, fault, answer.span)
    if not is_readable(key, reply, answer.span):
        return _refused(reply, Fault.UNREADABLE, answer.span)
    return Verdict(1.0, f"{quoted(span)} is right.", span)


def _is_another_label(key: AnswerKey, reply: Statement, span: Span) -> bool:
    """Whether a label stands among guesses that are no labels, as in "Quito/Lima/Cusco"."""
    alone = replace(key, answer=(span.of(reply.text),), kind=Kind.TEXT, options=())
    found, (before, after) = phrase.match(alone, reply), reply.around(span)
    if found is None or found.fault not in (Fault.SEVERAL, Fault.ANOTHER):
        return bool(_LEADS_A_LIST.fullmatch(after))
    in_a_sentence = not (AUXILIARIES | PRONOUNS).isdisjoint(normalise(before + after).split())
    return not in_a_sentence or bool(_LISTED.search(f"{before}\0{after}"))


def _on_points(key: AnswerKey, reply: Statement) -> Verdict:
    made, answer = find_points(key, reply)
    if answer is None:
        return Verdict(0.0, "The reply makes none of the needed points.")
    if answer.fault:
        return _refused(reply, answer.fault, answer.span)
    missing = [quoted(point[0]) for point, span in zip(key.keywords, made, strict=True) if not span]
    why = (
        f"The reply misses {', '.join(missing[:3])}." if missing else "The reply makes every point."
    )
    return Verdict(1 - len(missing) / len(made), why, reply.source(answer.span))


def _refused(reply: Statement, fault: Fault, span: Span) -> Verdict:
    sentence = reply.source(reply.sentence(span.start))
    return Verdict(0.0, f"The reply {fault}: {quoted(sentence)}.", reply.source(span))
