"""Items that must all be there, once each and in their order."""

import re

from polymath.grading.asserted import Answer
from polymath.grading.extract import Statement
from polymath.grading.key import AnswerKey
from polymath.grading.text import Span, fold

_ITEM = re.compile(r"(?<![\w-])-?\d+(?:\.\d+)?(?![\w'&])|\w+(?:['&.-]\w+)*|[^\w\s]")
_NOT_ITEMS = re.compile(r"(?m)^ *\d+[.)] (?=\S)|</answer>|(?<=\w) \([^()\n]{1,30}\)")
ASKS_FOR_ORDER = re.compile(
    r"\b(?:sort(?! of)|arrange|reverse|alphabeti|(?:the|this) sequence\b(?! of)"
    r"|(?:order|rank) the|in (?:\w+ )?order(?! to| #))",
    re.IGNORECASE,
)
_SENTENCE = re.compile(r"[A-Z][a-z']*(?:,? [a-z']+)+[^\n]{0,200}?[.!?:]|[A-Z]\w+:")
_ENDS_A_LIST = {*":=.!?", "is", "are", "get", "gives", "answer", "because", "since", "which"}


def _items(text: str) -> list[str]:
    """Words and numbers, or where there are none, symbols."""
    items = _ITEM.findall(fold(text))
    return [item for item in items if item[-1:].isalnum()] or items


def fits(key: AnswerKey, answer: str) -> bool:
    items = _items(answer)
    if not any(map(str.isalnum, answer)):
        return bool(items)
    if (
        len(items) < 2
        or len(items) != len(answer.replace(",", " ").split())
        or re.search(r"[(\[=^\\]|\d,\d{3}", answer)
    ):
        return False
    asks = ASKS_FOR_ORDER.search(key.question)
    if all(item[-1].isdigit() for item in items):
        return bool(asks) or len(items) > 2
    given = set(items) <= set(_items(f"{key.context} {key.question}"))
    return bool(asks and given) and (len(items) > 2 or "sort" in key.question.lower())


def match(key: AnswerKey, reply: Statement) -> Answer | None:
    text = _NOT_ITEMS.sub(lambda found: " " * len(found[0]), reply.text)
    box = reply.marks[-1] if reply.marks and reply.marks[-1].style == "box" else None
    said = list(_ITEM.finditer(text, reply.marked_from, box.end if box else len(text)))
    given = " ".join(_items(key.question))
    answers = (_find(_items(one), said, bool(reply.marked_from), given) for one in key.answer)
    return max(filter(None, answers), key=lambda answer: answer.right, default=None)


def _find(wanted: list[str], said: list[re.Match[str]], marked: bool, given: str) -> Answer | None:
    """The first list after a mark, and else the last. The order that was `given` is no rival."""
    worded, own = wanted[0][-1].isalnum(), set(wanted)
    runs: list[list[re.Match[str]]] = [[]]
    for item in said:
        word = fold(item[0])
        is_word = word[-1:].isalnum()
        if runs[-1] and _leaves_the_list(runs[-1], item):
            runs.append([])
        if word not in own and (word in _ENDS_A_LIST or (is_word and not worded)):
            runs.append([])
        elif word in own or (is_word == worded and word not in ("and", "then", *",\"'")):
            runs[-1].append(item)
    lists = {
        Span(run[0].start(), run[-1].end()): [fold(item[0]) for item in run] for run in runs if run
    }
    spans = [
        span for span, items in lists.items() if 2 * sum(i in own for i in items) >= len(wanted)
    ]
    if not spans:
        return None
    span = spans[0 if marked else -1]
    others = (s for s in spans if lists[s] != lists[span])
    rivals = [s for s in others if s > span or " ".join(lists[s]) not in given]
    return Answer(span, lists[span] == wanted, rivals)


def _leaves_the_list(run: list[re.Match[str]], item: re.Match[str]) -> bool:
    """A list goes on in a new line, unless that line is a sentence."""
    opens_line = "\n" in item.string[run[-1].end() : item.start()]
    return opens_line and bool(_SENTENCE.match(item.string, item.start()))
