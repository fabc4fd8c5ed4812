"""Settle the kind of a task's answer, once, when the task is read."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from polymath.errors import InputError
from polymath.grading.asserted import Answer
from polymath.grading.extract import Statement
from polymath.grading.key import AnswerKey, Kind
from polymath.grading.match import choice, date, expression, number, sequence, text, yes_no
from polymath.grading.whole import exact, item_set, json_value, sql


class Matcher(Protocol):
    def fits(self, key: AnswerKey, answer: str) -> bool:
        """Whether an answer is plainly of this kind."""

    def match(self, key: AnswerKey, reply: Statement) -> Answer | None: ...


# In the order in which they are tried. Labels show only in a bulleted list or a whole file.
MATCHERS: dict[Kind, Matcher] = {
    Kind.CHOICE: choice,
    Kind.YES_NO: yes_no,
    Kind.DATE: date,
    Kind.NUMBER: number,
    Kind.SEQUENCE: sequence,
    Kind.EXPRESSION: expression,
    Kind.TEXT: text,
    Kind.LABEL: choice,
}
_BULLET = re.compile(r"^[-*•] (.+)$", re.MULTILINE)
_VERSION = re.compile(r"\d+(?:\.\d\d?){2,}")
_OTHER_NAMES = {
    **dict.fromkeys(("string", "str", "free_text", "short_answer"), Kind.TEXT),
    **dict.fromkeys(("numeric", "integer", "int", "float"), Kind.NUMBER),
    **dict.fromkeys(("math", "latex"), Kind.EXPRESSION),
    **dict.fromkeys(("multiple_choice", "mcq"), Kind.CHOICE),
    **dict.fromkeys(("yesno", "boolean", "bool", "true_false"), Kind.YES_NO),
    **dict.fromkeys(("ordered_sequence", "ordered"), Kind.SEQUENCE),
    **dict.fromkeys(("needed_points", "keywords"), Kind.POINTS),
    **dict.fromkeys(("tool_call", "function_call", "object"), Kind.JSON),
    **dict.fromkeys(("multi_label", "multilabel"), Kind.SET),
    **dict.fromkeys(("exact_match", "exactmatch", "code"), Kind.EXACT),
}


def read_kind(name: object) -> Kind | None:
    """The kind that an `answer_type` cell names. None for a blank one, or an unknown name."""
    if not name:
        return None
    plain = re.sub(r"[\W_]+", "_", str(name).strip().lower())
    return Kind(plain) if plain in tuple(Kind) else _OTHER_NAMES.get(plain)


def settled(key: AnswerKey, kind: Kind | None = None, labels: Sequence[str] = ()) -> AnswerKey:
    """The key with its kind: the one given, or else the first that its first answer fits."""
    if key.keywords or kind is Kind.POINTS:
        return replace(key, answer=(), keywords=key.points, kind=Kind.POINTS)
    if kind is Kind.LABEL:
        known = key.answer[0].casefold() in map(str.casefold, labels)
        return replace(key, kind=kind, options=(*labels, *key.answer[: not known]))
    if kind is Kind.SET:
        items = [item for one in key.answer for item in item_set.items_in(one)]
        return replace(key, answer=(item_set.written(items),), kind=kind, options=tuple(labels))
    listed = key
    if not key.options and (options := choice.listed_in(f"{key.context}\n{key.question}")):
        listed = replace(key, options=options)
    answer = key.answer[0]
    if kind is None:
        kind = _inferred(listed)
        bullets = _BULLET.findall(key.question)
        if kind in (Kind.TEXT, Kind.EXACT) and len(bullets) > 1 and answer in bullets:
            return settled(key, Kind.LABEL, bullets)
        key = replace(key, free_text=kind is Kind.EXACT and exact.is_prose(answer))
    elif not _can_be(kind, listed, answer):
        raise InputError(
            f"The answer {answer!r:.40} cannot be read as its answer_type, {kind}. "
            "Correct one of them, or leave the answer_type blank."
        )
    if kind is Kind.JSON:
        key = replace(key, options=tuple(labels))
    return replace(listed if kind is Kind.CHOICE else key, kind=kind)


def _inferred(key: AnswerKey) -> Kind:
    answer = key.answer[0]
    for kind, fits in ((Kind.JSON, json_value.fits), (Kind.SQL, sql.fits)):
        if all(map(fits, key.answer)) and not choice.fits(key, answer):
            return kind
    kind = next(one for one, matcher in MATCHERS.items() if matcher.fits(key, answer))
    if kind is Kind.TEXT and all(map(exact.fits, key.answer)):
        return Kind.EXACT
    is_code = kind is Kind.EXPRESSION and exact.OPERATORS.search(answer)
    is_code = is_code or (kind is not Kind.DATE and _VERSION.fullmatch(answer))
    return Kind.EXACT if is_code else kind


def reference(key: AnswerKey) -> str:
    """The plainest right reply. JSON is written without spaces, which would cost tokens."""
    if key.kind is Kind.JSON:
        return json_value.compact(json_value.parse(key.answer[0]))
    return key.example or " and ".join(point[0] for point in key.points)


def is_of_kind(key: AnswerKey, answer: str) -> bool:
    return MATCHERS[key.kind].fits(key, answer)


def _can_be(kind: Kind, key: AnswerKey, answer: str) -> bool:
    if kind is Kind.CHOICE:
        return choice.place_of(key, answer) is not None
    if kind is Kind.NUMBER:
        return number.read(answer, loosely=True) is not None
    if kind is Kind.JSON:
        return all(map(json_value.is_valid, key.answer))
    if kind is Kind.SQL:
        return sql.dialect_of(answer) is not None
    if kind is Kind.DATE:
        return date.read(answer) is not None
    return kind is not Kind.YES_NO or yes_no.polarity(answer) is not None
