"""One of a question's lettered options, or one of a file's labels."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from string import ascii_uppercase
from typing import NamedTuple

from polymath.grading.asserted import Answer, Fault
from polymath.grading.cues import CONCLUSION, is_denied
from polymath.grading.extract import Statement
from polymath.grading.key import AnswerKey, Kind
from polymath.grading.markup import strip_markup
from polymath.grading.match import number
from polymath.grading.text import Span, fold

_LISTED = re.compile(
    r"(?:^|(?<=[\s{$]))(?:\(([A-Za-z])\)|\[([A-Z])\]|([A-Za-z])\)|([A-Z])[.:](?=\s))"
)
_KEY = re.compile(r"(?:option )?[(\[]?([A-Z])(?:[)\].:](?:\s*(\S.*))?)?", re.IGNORECASE)
_LETTER = re.compile(
    r"""
      (?<![\w'])[(\[]([A-Za-z])[)\]]
    | (?:\b(?i:option|choice|letter|answer|ans)(?i:\ is)?\W{0,4}|^[^\w\n]*+|(?<=\{))
        ([a-z])(?=[^\w\n']*+$|[)}]|[.,]\s)
    | (?<![\w'’°^-])(?<![A-Z]\.)([A-Z])(?![\w'’]|\.[A-Z]|\ ?[=+*^]|-[a-z])
        (?!(?<=[AI])\ (?!is\b|and\b|or\b|because\b)[a-z])
    """,
    re.VERBOSE | re.MULTILINE,
)
# Ways to mark a choice that would be too loose for any other kind.
_MARKER = re.compile(
    r"\b(?:ans(?:wer)?|(?:correct|right|best) (?:option|choice|one)|choose|pick|select|go with)\b"
    r"(?: (?:is|choice|option|here|would|must|be)\b)*+",
    re.IGNORECASE,
)
_NAMED_AFTER = re.compile(
    r"\W{0,4} is (?:the |my |our )?(?:(?!wrong|incorrect)\w+ )?(?:answer|correct|right)\b",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(r"(?:\W|\b(?:option|choice|letter|the|it|is|s|boxed)\b)*+", re.IGNORECASE)
_REASON = re.compile(r"\b(?:because|since|as|which|while|whereas)\b|;", re.IGNORECASE)
_ITEM_START = re.compile(r"(?:\W|\d|option|choice)*+")
_TICKED = re.compile(r"[✅✓✔]|\b(?:yes|correct|right|true|answer)\b")
_CROSSED = re.compile(r"[❌✗✘]|\b(?:no|not|incorrect|wrong|false)\b|n't")
_CONCLUDES = re.compile(r"\b(?:so|therefore|thus|hence|but)\b", re.IGNORECASE)
_MOST_WEIGHED = 60  # mentions


class _Mention(NamedTuple):
    span: Span
    option: int
    lettered: bool


def listed_in(question: str) -> tuple[str, ...]:
    """The options that a question letters from A on. Of several such lists, the last long one."""
    by_style: dict[int | None, list[re.Match[str]]] = {}
    best: list[re.Match[str]] = []
    for mark in _LISTED.finditer(question):
        place = ascii_uppercase.index(mark[mark.lastindex or 0].upper())
        found = by_style.get(mark.lastindex, [])
        if place == len(found) or (
            place == 0 and (len(found) < 2 or question[mark.start() - 1] == "\n")
        ):
            found = by_style[mark.lastindex] = [*found[:place], mark]
            best = found if len(found) >= max(2, len(best)) else best
    ends = [*(mark.start() for mark in best[1:]), len(question)]
    texts = (question[mark.end() : end].strip() for mark, end in zip(best, ends, strict=False))
    return tuple(text.partition("\n")[0].strip(" ,;") for text in texts)


def place_of(key: AnswerKey, answer: str) -> int | None:
    """The option that a key names, by its letter, its text or both."""
    answer, texts = strip_markup(answer).text.strip(), [fold(text) for text in key.options]
    if key.kind is not Kind.LABEL and (named := _KEY.fullmatch(answer)) and named[1].isascii():
        place = ascii_uppercase.index(named[1].upper())
        if place < len(texts) and fold(named[2] or texts[place]) == texts[place]:
            return place
        if not texts and not named[2]:
            return place
    plain = [text.rstrip(".") for text in texts]
    return plain.index(wanted) if (wanted := fold(answer).rstrip(".")) in plain else None


def fits(key: AnswerKey, answer: str) -> bool:
    return (bool(key.options) or answer.endswith((")", ")}"))) and place_of(key, answer) is not None


def match(key: AnswerKey, reply: Statement) -> Answer | None:
    has_words = re.search(r"[^\W\d]{2}|[^\0-~]", reply.text)
    named = list(_mentions(key, reply.text if has_words else reply.text.upper()))
    if reply.text.startswith("A:") and any(m.lettered for m in named[1:]):  # that A is "Answer"
        named = named[1:]
    wanted = {_text(key, place) for one in key.answer if (place := place_of(key, one)) is not None}
    if not any(m.lettered for m in named) and key.options and all(map(number.read, key.options)):
        return number.match(replace(key, answer=tuple(wanted), worked=True), reply)
    mentions = [m for m in named if not is_denied(*reply.around(m.span), restates=True)]
    if not (chosen := _chosen(key, reply, mentions) if mentions else named[:1]):
        return None
    first = next((m for m in chosen if m.lettered), chosen[0])
    glued = [m for m in chosen if 0 <= m.span.start - first.span.end <= 3]  # as in "B) Mercury"
    chosen = [m for m in chosen if m.lettered or m in glued or not first.lettered]
    span, said = (
        Span(first.span.start, [first, *glued][-1].span.end),
        {_text(key, m.option) for m in chosen},
    )
    others = [m for m in mentions if _text(key, m.option) not in said]
    rivals = [m.span for m in others if m.lettered or not first.lettered or m.span.start > span.end]
    frame = reply.around(span)
    several = len(said) > 1 or (frame[0] and frame in map(reply.around, rivals[:_MOST_WEIGHED]))
    return Answer(span, bool(said & wanted), rivals, Fault.SEVERAL if several else None)


def _text(key: AnswerKey, option: int) -> str:
    """Two options with one text are one answer."""
    return key.options[option] if key.options and key.options[option] else ascii_uppercase[option]


def _chosen(key: AnswerKey, reply: Statement, mentions: Sequence[_Mention]) -> list[_Mention]:
    """The mentions in the answer's statement, up to any reason that it gives."""
    named = {
        m: said.end() for m in mentions if (said := _NAMED_AFTER.match(reply.text, m.span.end))
    }
    marked = _marked(reply, mentions, set(named.values()))
    first = max([*marked, *named], default=None) or _unmarked(key, reply, mentions)
    if first not in marked and (favoured := _favoured(reply, mentions, first)):
        return favoured
    end = reply.sentence(first.span.start).end
    end = reason.start() if (reason := _REASON.search(reply.text, first.span.end, end)) else end
    return [first, *(m for m in mentions if first.span.start < m.span.start < end)]


def _marked(reply: Statement, mentions: Sequence[_Mention], spent: set[int]) -> list[_Mention]:
    """A marker is `spent` where it names what came before it: "B is the answer"."""
    text, at, marked = reply.text, {m.span.start: m for m in mentions}, []
    starts = [mark.start for mark in reply.marks if mark.style != "initial"]
    for start in (*starts, *(marker.end() for marker in _MARKER.finditer(text))):
        if start not in spent and (lead := _LEAD_IN.match(text, start, start + 40)):
            marked += [at[place] for place in range(start, lead.end() + 1) if place in at][:1]
    return marked


def _favoured(reply: Statement, mentions: Sequence[_Mention], last: _Mention) -> list[_Mention]:
    """Where a reply goes through the options, those that it speaks best of, wherever they stand."""
    weighed = [*mentions[:_MOST_WEIGHED], last]
    items = [m for m in weighed if _ITEM_START.fullmatch(reply.around(m.span)[0])]
    if last not in items or len({m.option for m in items}) < 2:
        return []

    worded = [m for m in weighed if not m.lettered]

    def favour(item: _Mention) -> int:
        own = [m.span.end for m in worded if 0 <= m.span.start - item.span.end <= 3]
        said = reply.around(Span(item.span.start, max(own, default=item.span.end)))[1]
        if _CROSSED.search(said):
            return 0
        return 3 if _TICKED.search(said) else 1 if re.search(r"\w", said) else 2

    best = max(map(favour, items))
    listed = {reply.sentence(item.span.start) for item in items}
    beside = [m for m in weighed if reply.sentence(m.span.start) not in listed]
    return beside[-1:] if beside and best < 2 else [m for m in items if favour(m) == best]


def _unmarked(key: AnswerKey, reply: Statement, mentions: Sequence[_Mention]) -> _Mention:
    """A choice that opens the reply on its own, or else the first in the last conclusion."""
    first, last = mentions[0], ([m for m in mentions if m.lettered] or mentions)[-1]
    if key.kind is Kind.LABEL:  # labels are ordinary words, so a later one is often only a word
        concluded = (m for m in reversed(mentions) if CONCLUSION.search(reply.around(m.span)[0]))
        last = next(concluded, first)
    opens = _LEAD_IN.fullmatch(reply.text, 0, first.span.start)
    opens_alone = opens and not re.match(r" [a-z]", reply.around(first.span)[1])
    if opens_alone and not _CONCLUDES.search(reply.around(last.span)[0]):
        return first
    start = reply.sentence(last.span.start).start
    start = max(
        [start, *(turn.end() for turn in _CONCLUDES.finditer(reply.text, start, last.span.start))]
    )
    return next((m for m in mentions if m.span.start >= start), last)


def _mentions(key: AnswerKey, text: str) -> Iterator[_Mention]:
    found = []
    if key.options:
        for said in _by_text(key.options).finditer(text):
            found.append(_Mention(Span(*said.span()), (said.lastindex or 1) - 1, False))
    for letter in _LETTER.finditer(text) if key.kind is Kind.CHOICE else ():
        place = ascii_uppercase.index(letter[letter.lastindex or 0].upper())
        span = letter.span() if letter[1] else letter.span(letter.lastindex or 0)
        if place < (len(key.options) or len(ascii_uppercase)):
            found.append(_Mention(Span(*span), place, True))
    done = 0
    for mention in sorted(found, key=lambda m: (m.span.start, -m.span.end, not m.lettered)):
        if mention.span.start >= done:  # a letter inside an option's text is part of that text
            done = mention.span.end
            yield mention


@lru_cache(maxsize=1024)
def _by_text(options: tuple[str, ...]) -> re.Pattern[str]:
    """Group n is option n. An option does not match where a longer one starts with it."""
    plain = [strip_markup(option).text.strip().rstrip(".") for option in options]
    patterns = [
        r"[\s_-]*".join(map(re.escape, re.split(r"[\s_]+", text))) or "(?!)" for text in plain
    ]
    groups = []
    for text, pattern in zip(plain, patterns, strict=True):
        longer = (
            p
            for other, p in zip(plain, patterns, strict=True)
            if other != text and other.lower().startswith(text.lower())
        )
        groups.append("".join(rf"(?!{p}(?!\w))" for p in longer) + f"({pattern})")
    return re.compile(rf"(?<![\w.-])(?:{'|'.join(groups)})(?!\w|[.,/]\d)", re.IGNORECASE)
