"""Keys that are mathematics and no single number. Classic rules compare them as written."""

import re

from polymath.grading.extract import boxed
from polymath.grading.markup import strip_markup
from polymath.grading.numbers import find_numbers

_SYMBOL = re.compile(r"[√π+±\\_<>]|^ !$")
_STRUCTURE = re.compile(r"\^|\b[a-z] ?[-*/] ?[a-z]\b|[(\[].*,.*[)\]]", re.IGNORECASE)
_PROSE = re.compile(r"(?<![\\a-z])[a-z]{3,} [a-z]{2,}", re.IGNORECASE)
_WORDS = re.compile(r"\\(?:text|mbox|mathrm)\{[^{}]*\}(?:\^\d)?|^[a-z] ?=|\^\{?\\circ\}?")
_LAYOUT = re.compile(r"\\(?:left|right|[,;! ()\[\]])|\\text(?=\{)|(?<=\\)[dt](?=frac)|[\s${}]|\.$")
_NO_NUMBER = re.compile(r"\\text\{|\d+_\{?\d\d?\}?$|\d+ ?: ?\d|[(\[].+,.+[)\]]$")
# A variable or a bracket beside an operator, a product of variables, or a command that is no unit.
_FORMULA = re.compile(
    r"π|[\d)] ?[-+] ?\d*[a-z]\b|(?:(?<![A-Za-z])[a-z]|\)) ?[-+] ?[\d(\\]|[\w)]\([\d a-z]+[-+]"
    r"|\d[a-z]{1,2} ?[=<>]|\d[a-z]/\d|\\(?![dt]?frac|text|mbox|math|circ|left|right)[a-z]{2}"
    r"|(?<![A-Za-z])[a-z] ?/ ?\d|frac.*[{}]\d*[a-z](?![a-z])|^[A-Z]$"
)
_UNIT_LETTERS = "ghklms"  # "4m" is four metres, unless the question has an m
_MARKED = re.compile(r"(?:answer:|answer is|####)(.*)", re.IGNORECASE)


def is_latex(key: str, question: str) -> bool:
    """Whether a key with no box is still LaTeX: it has a command, or its question has formulas."""
    variable = re.fullmatch(r"(?:[a-z](?:\([a-z]\))? ?= ?)?-? ?[\d.]*([a-z])", key)
    named = variable and (
        variable[1] not in _UNIT_LETTERS or re.search(rf"(?<![a-z']){variable[1]}\b", question)
    )
    letters = set(re.findall(r"(?<![\w'])[a-z](?![\w'])", question))
    product = len(key) > 1 and letters.issuperset(key)
    listed = re.fullmatch(r"-?\d+(?:, ?-?\d{1,2}|, -?\d+|,-\d+)+", key)
    is_a_decimal = re.fullmatch(r"-?\d+,\d+", key) and question.count("$") < 2  # perhaps
    formula = _FORMULA.search(key) and not _PROSE.search(key)
    return bool(
        formula or named or product or (listed and not is_a_decimal) or _NO_NUMBER.match(key)
    )


def is_expression(key: str, in_a_box: bool) -> bool:
    """In a box, anything but a number with its unit is one. Elsewhere it must look like one."""
    bare = _WORDS.sub("", key.strip("$ "))
    if re.fullmatch(r"[(\[].+,.+[)\]]", bare) and not _PROSE.search(bare):
        return True  # (2,500) is a point
    text = strip_markup(re.sub(r"(?<=[a-z])\^", "^ " if in_a_box else "^", bare)).text
    numbers = find_numbers(text)
    if not in_a_box and _PROSE.search(bare):
        return False
    if len(numbers) != 1:
        return bool(key) and (in_a_box or bool(_SYMBOL.search(text) or _STRUCTURE.search(bare)))
    (number,) = numbers
    rest = f"{text[: number.start].lstrip('+')} {text[number.end :].rstrip('+')}"
    lettered = any(map(str.isalpha, text)) and not number.spelled
    return bool(_SYMBOL.search(rest)) or (in_a_box and lettered)


def states(reply: str, key: str) -> bool:
    """Whether the reply's last line marks the key as its answer, and no line marks another."""
    marked = [_marked(line) for line in reply.strip().removesuffix("\\]").strip().splitlines()]
    said = {_LAYOUT.sub("", answer.strip()) for line in marked for answer in line}
    return bool(marked and marked[-1]) and said == {_LAYOUT.sub("", key)}


def _marked(line: str) -> list[str]:
    return boxed(line) or [answer for answer in _MARKED.findall(line) if answer.strip(" :")]
