"""Code, an identifier or a sentence, in which any one character may matter."""

import re
from itertools import zip_longest

from polymath.grading.english import ARTICLES, AUXILIARIES, LINKS, is_function_word
from polymath.grading.extract import without_thinking
from polymath.grading.judge import Verdict
from polymath.grading.key import AnswerKey
from polymath.grading.text import composed, fold, normalise, quoted, words
from polymath.grading.whole.fence import unfenced

_LONGEST_PHRASE, _LONGEST_NAME = 5, 12  # words
_LONGEST_UNSPACED = 12  # characters, in a script that has no spaces
_SUBJECTS = frozenset({"i", "you", "he", "she", "it", "we", "they"})
_LEADS, _LONGEST_LEAD = ARTICLES | LINKS, 2
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]")
_STOP = re.compile(r"[.!?][\"'”’)]?$")
# No formula has these, so they make a key code even where it has no word.
OPERATORS = re.compile(r"[-+*/=!]=(?!>)|&&|\|\||::|\w(?:\+\+|--)[;)]|[^\\];$|^```")
_CODE = re.compile(
    r"\s[<>=*%|]\s|[<>]=|[-=]>|\w=\S|\w_\w|\w\((?!s\))[^()]*\)|\w\[[a-z\"'-]|[{}]|</\w|\s--?[a-zA-Z]"
    r"|\s[+~][a-z]|\w[~^]\d|\s\.\.?$|^[a-z]+ [a-z]\w+\.[a-z]{1,4}$"
    r"|://|\w@\w+\.|^[~.]*/\w|^[a-z]\w+(?:\.[a-z]\w+)+$|^(?=\S*\d)\w+(?:[-./]\w+){2,}$"
)


def fits(answer: str) -> bool:
    return is_code(answer) or is_prose(answer)


def is_code(answer: str) -> bool:
    return bool(OPERATORS.search(answer) or ("\\text" not in answer and _CODE.search(answer)))


def is_prose(answer: str) -> bool:
    """A sentence or more. A name or a title, in which most words have capitals, may be longer."""
    if _UNSPACED.search(answer):
        return len(answer) > _LONGEST_UNSPACED or answer.endswith(("。", "！", "？"))
    count = len(answer.split())
    if not 1 < count <= _LONGEST_NAME:
        return count > _LONGEST_NAME
    said = words(answer)
    lower = [word.text for word in said if not answer[word.start].isupper() and word.text.isalpha()]
    content = [word for word in said if word.text.isalpha() and not is_function_word(word.text)]
    plain = sum(word.text in lower for word in content)
    stopped = bool(_STOP.search(answer))
    has_subject = bool(said) and said[0].text.partition("'")[0] in _SUBJECTS
    if count > 2 and lower and (has_subject or (stopped and not AUXILIARIES.isdisjoint(lower))):
        return stopped or 2 * plain > len(content)
    if stopped and count > 2:
        return plain > 0
    return count > _LONGEST_PHRASE and 2 * plain > len(content)


def verdict(key: AnswerKey, said: str) -> Verdict:
    text, wanted = _plain(said), [_plain(without_thinking(one)) for one in key.answer]
    if text in wanted:
        return Verdict(1.0, "The reply is exactly the expected text.", said)
    if key.free_text and any(_is_same_excerpt(one, text, key.context) for one in wanted):
        return Verdict(1.0, "The reply quotes the expected words of the passage.", said)
    pairs = enumerate(zip_longest(text, wanted[0]))
    start = text.rfind(" ", 0, next(at for at, (one, other) in pairs if one != other)) + 1
    why = (
        f"The reply must be exactly the expected text. It has {quoted(text[start:], 40)} "
        f"in place of {quoted(wanted[0][start:], 40)}."
    )
    return Verdict(0.0, why, said)


def _is_same_excerpt(wanted: str, said: str, passage: str) -> bool:
    """Where a quotation begins is a matter of taste, as in "because the roof fell in"."""
    key, reply = normalise(wanted).split(), normalise(said).split()
    core = key[1:] if key and key[0] in ARTICLES else key
    lead = reply[: len(reply) - len(core)]
    return (
        reply[len(lead) :] == core
        and len(lead) <= _LONGEST_LEAD
        and all(word in _LEADS for word in lead)
        and wanted in passage
        and fold(said).strip(" .,;\"'") in fold(passage)
    )


def _plain(text: str) -> str:
    return composed(unfenced(text))
