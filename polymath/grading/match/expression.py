"""Mathematics that is no single number: a root, a polynomial, an interval, a matrix."""

import re

from polymath.grading.asserted import Answer
from polymath.grading.extract import Statement, boxed
from polymath.grading.key import AnswerKey
from polymath.grading.math_worker import are_equal
from polymath.grading.text import Span

_FUNCTIONS = r"sqrt|arcsin|arccos|arctan|sin|cos|tan|cot|sec|csc|log|ln|exp|pi"
_NOT_PROSE = re.compile(
    rf"\\(?:text|mbox|begin|end)\{{[^{{}}]*\}}|\\[a-zA-Z]+|\b(?:{_FUNCTIONS})\b"
)
_MATHEMATICS = re.compile(
    r"[\^√π∞]|\\[a-z]|\d_|\w ?[=<>] ?[-\w]|^[(\[].+,.+[)\]]$|^-?\d+[a-z]$|\b[a-z] ?[+*] ?[a-z]\b"
    rf"|\b(?:{_FUNCTIONS})\b ?[(\w]|(?<![A-Za-z])[a-z] ?[-+*/] ?[\d(]|[\d)] ?[-+*/] ?\d*[a-z]\b"
)
# A stretch with no word in it. One letter is a variable, and so are two beside a digit or a sign.
_FORMULA = re.compile(
    rf"(?:\\(?:text|begin|end)\{{[^{{}}]*\}}|\\[a-zA-Z]+|(?:{_FUNCTIONS})(?![a-z])"
    r"|(?<=[\d^=+(*/-])[a-z]{2}(?![a-z])|[a-z]{2}(?=[\^=+)*/])"
    r"|(?<![A-Za-z'])[A-Za-z](?![A-Za-z'])|\.(?=\d)|[^A-Za-z.:?\n'])++"
)
_TAKEN_AS_MARKUP = re.compile(r"(?:\^\{?[23]\}?|\^\{?\\circ\}?)?\}*")
_BASE = re.compile(r"\d\}?_\{?(\d+)")
_LAYOUT = re.compile(r"\\(?:left|right|displaystyle)(?![a-z])|\\[,;! ]|(?<=\\)[dt](?=frac)|\s")
_REASON = re.compile(r"\b(?:since|because)\b")
_DELIMITERS = re.compile(r"(?<!\\)\$|(?<!\\)\\[()\[\]]|\*\*(?![\d(-])|^\*\*|`")


def fits(key: AnswerKey, answer: str) -> bool:
    has_words = re.search(r"[^\W\d_]{3}", _NOT_PROSE.sub(" ", answer))
    only_words = re.fullmatch(r"\\(?:text|mbox)\w*\{[^{}]*\}", answer)
    return not (has_words or only_words) and bool(_MATHEMATICS.search(answer.strip("$ ")))


def match(key: AnswerKey, reply: Statement) -> Answer | None:
    mark = reply.marks[-1] if reply.marks else None
    if mark and mark.style == "box" and (written := list(filter(None, boxed(reply.written)))):
        span, sentence = Span(mark.start, mark.end), reply.sentence(mark.start)
        together = [m for m in reply.marks if m.style == "box" and m.start >= sentence.start]
        # The roots of one equation may be boxed one by one.
        if len(together) > 1 and _equals_key(key, ", ".join(written[-len(together) :])):
            return Answer(Span(together[0].start, mark.end), True)
        return Answer(span, _equals_key(key, written[-1]))
    scope = Span(mark.start, mark.end) if mark else reply.sentences[-1]
    found = (_trimmed(reply.text, Span(*m.span())) for m in _FORMULA.finditer(reply.text, *scope))
    texts = {span: span.of(reply.text) for span in found}
    formulas = [s for s, text in texts.items() if re.search(r"[\w√]", text) and text not in "aAI"]
    if not formulas:
        return None
    reason = _REASON.search(reply.text, formulas[0].end, scope.end)
    formulas = [span for span in formulas if not reason or span.start < reason.start()]
    if (
        len(formulas) > 1
        and "," in key.answer[0]
        and _equals_key(key, ", ".join(texts[span] for span in formulas))
    ):
        return Answer(Span(formulas[0].start, formulas[-1].end), True)
    span = formulas[0 if mark else -1]
    start, end = reply.place(span)
    tail = _TAKEN_AS_MARKUP.match(reply.written, end)
    said = reply.written[start : tail.end() if tail else end]
    rivals = [other for other in formulas if _bare(texts[other]) != _bare(texts[span])]
    return Answer(span, _equals_key(key, said), rivals)


def _trimmed(text: str, span: Span) -> Span:
    part = span.of(text)
    return Span(span.end - len(part.lstrip(' $,"')), span.start + len(part.rstrip(' $,;"(')))


def _has_letters(text: str) -> bool:
    return bool(re.search("[a-z]", _NOT_PROSE.sub("", text.rpartition("\\in ")[2])))


def _bare(text: str) -> str:
    return _LAYOUT.sub("", _DELIMITERS.sub("", text)).rstrip(".")


def _equals_key(key: AnswerKey, said: str) -> bool:
    if _bare(said) in map(_bare, key.answer):
        return True
    if len(_bare(said)) > 4 and _bare(said) in _bare(key.question):
        return False  # the question's own formula is equal to its answer, and is no answer
    # math-verify would read past a doubt, a number's base, and the form that was asked for.
    has_parts = re.search(r" or |\\cup|^[^(\[]*,", str(key))
    if re.search(r"\b(?:not|maybe|perhaps)\b|\\neq?\b", said) or (" or " in said and not has_parts):
        return False
    values = said.rpartition("=")[2] if "=" not in key.answer[0] else said
    if _has_letters(key.answer[0].rpartition("=")[2]) and not _has_letters(values):
        return False  # it would take the t of 2t for a unit
    if _BASE.findall(said) not in ([], _BASE.findall(key.answer[0])):
        return False
    brackets = _bare(said).count("(") - _bare(key.answer[0]).count("(")
    if (
        re.search(r"(?i)\bexpand" if brackets > 0 else r"(?i)\bfactor(?:i[sz]e)?\b", key.question)
        and brackets
    ):
        return False
    return any(are_equal(_DELIMITERS.sub("", one), _DELIMITERS.sub("", said)) for one in key.answer)
