"""Set a reply's thinking aside, and find the answers that it marks. The key plays no part."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from polymath.grading.cues import SUPPOSITION
from polymath.grading.markup import strip_markup
from polymath.grading.text import Span, fold, sentences

REACH = 160  # characters on either side of an answer that can bear on it

_THINKING = re.compile(r"<(/?)(?:think|thinking|thought|reasoning)>", re.IGNORECASE)
_CONTROL_TOKEN = re.compile(r"<\|\w{1,20}\|>|</s>")
MARKER = re.compile(
    r"""
      (?P<box>\\(?:boxed|fbox)\ ?\{?)
    | (?P<phrase>\banswer(?:\ to\ (?:the|this|your)\ (?:question|problem))?
        \ (?:is\b(?!\ worth)|(?:would|will|should|must)\ be\b):?)
    | \b(?:answer|ans)"?\ ?(?:[:=]|[-–—](?=\ )) | <answer>
    | (?:^|(?<=\#\ ))(?:final\ )?answer\ ?$
    | (?P<initial>(?:^\ ?|(?<=[.!?]\ )|(?<=\d\ ))(?-i:A):)
    | (?<!\#)\#{4}(?!\#)(?=\s{0,8}+[-−+(]?(?:[$€£¥₹]\ ?)?-?\.?[\d¼½¾\\])(?!\ \d\d?[.)]\ [a-z])
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_OPENING = re.compile(r"[\s:$>]*+(?:[-*•] )?")
SCOPE_END = re.compile(r"(?<!approx)(?<!\bMr)(?<!\bMrs)(?<!\bMs)[.!?](?=\s|$)|\n|</answer>")
_BRACE = re.compile(r"[{}]")


class Mark(NamedTuple):
    """A marker such as "Answer:", and what it marks: its box, or else the next sentence or line."""

    marker: Span
    start: int
    end: int
    style: str  # "box", "phrase" (the answer is), "initial" (A:), or "" for any other


class Statement:
    """What a reply says. Places are in `text`, which has no markup."""

    def __init__(self, written: str) -> None:
        self.written = written
        self._plain = strip_markup(written)
        self.text = self._plain.text
        self.marks = list(self._marks())
        # What comes before the last marked answer only leads up to it.
        meant = (m for m in reversed(self.marks) if m.end > m.start and not self.is_supposed(m))
        self.marked_from = next((mark.start for mark in meant), 0)

    def is_supposed(self, mark: Mark) -> bool:
        """As in "if the answer is" and "a wrong answer is"."""
        start = mark.marker.start
        return bool(SUPPOSITION.search(fold(self.text[max(0, start - 30) : start])))

    def source(self, span: Span) -> str:
        """A stretch of `text` as the reply wrote it."""
        return self.written[slice(*self._plain.origin(*span))] if span.end > span.start else ""

    def place(self, span: Span) -> Span:
        """Where a stretch of `text` stands in `written`."""
        return Span(*self._plain.origin(*span))

    @cached_property
    def sentences(self) -> list[Span]:
        return sentences(self.text) or [Span(0, len(self.text))]

    def sentence(self, position: int) -> Span:
        after = bisect_right(self.sentences, position, key=lambda span: span.start)
        return self.sentences[max(0, after - 1)]

    def around(self, span: Span) -> tuple[str, str]:
        """The folded text of a span's sentence, before the span and after it."""
        start = max(self.sentence(span.start).start, span.start - REACH)
        end = min(self.sentence(span.end - 1).end, span.end + REACH)
        return fold(self.text[start : span.start]), fold(self.text[span.end : end])

    def _marks(self) -> Iterator[Mark]:
        markers = list(MARKER.finditer(self.text))
        limits = [*(marker.start() for marker in markers), len(self.text)][1:]
        for marker, limit in zip(markers, limits, strict=True):
            end = self._scope_end(marker, limit)
            yield Mark(Span(*marker.span()), marker.end(), end, marker.lastgroup or "")

    def _scope_end(self, marker: re.Match[str], limit: int) -> int:
        if marker[0].endswith("{"):
            depth = 1
            for brace in _BRACE.finditer(self.text, marker.end(), limit):
                depth += 1 if brace[0] == "{" else -1
                if not depth:
                    return brace.start()
        opening = _OPENING.match(self.text, marker.end(), limit)
        stop = SCOPE_END.search(self.text, opening.end() if opening else marker.end(), limit)
        return stop.start() if stop else limit


def without_thinking(reply: str) -> str:
    """A template may open the thinking for the model, and a token limit may cut off its end."""
    said: list[str] = []
    start, thinking = 0, False
    for tag in _THINKING.finditer(reply):
        if not thinking and tag[1]:
            said.clear()
        elif not thinking:
            said.append(reply[start : tag.start()])
        thinking, start = not tag[1], tag.end()
    return _CONTROL_TOKEN.sub("", "".join([*said, "" if thinking else reply[start:]]))


_BOX_BRACE = re.compile(r"\\[{}]|(?P<box>\\(?:boxed|fbox) ?)?(?P<opens>\{)|\}")
_BARE_BOX = re.compile(r"\\boxed ([^\s$]+)")


def boxed(text: str) -> list[str]:
    """What each `\\boxed{}` holds, as it is written."""
    found, starts = [], list[int | None]()
    for brace in _BOX_BRACE.finditer(text):
        if brace[0] == "}" and starts and (start := starts.pop()) is not None:
            found.append(text[start : brace.start()].strip())
        elif brace["opens"]:
            starts.append(brace.end() if brace["box"] else None)
    return found or _BARE_BOX.findall(text)
