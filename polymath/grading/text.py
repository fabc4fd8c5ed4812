"""Words, sentences and clauses, each with its place in the original text."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple


class Span(NamedTuple):
    start: int
    end: int

    def of(self, text: str) -> str:
        return text[self.start : self.end]


class Word(NamedTuple):
    text: str  # folded
    start: int
    end: int


_INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
_PLAIN_LETTERS = {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
_FOLDS = str.maketrans(
    {
        **dict.fromkeys(_INVISIBLE, ""),
        **dict.fromkeys("‘’ʼ`", "'"),
        **dict.fromkeys("“”", '"'),
        **dict.fromkeys("‐‑‒–—−", "-"),
        **_PLAIN_LETTERS,
        # Cyrillic and Greek letters that pass for Latin ones, and so could disguise a "not".
        **dict(zip("аеорсухіѕο", "aeopcyxiso", strict=True)),
    }
)
_WORD = re.compile(
    rf"[^\W_]++(?:(?:['’ʼ](?=[^\W\d_])|(?<=\d)[.,](?=\d)|[\u0300-\u036f{_INVISIBLE}]++)[^\W_]*+)*+"
)
_ABBREVIATIONS = "mr|mrs|ms|dr|st|mt|jr|sr|vs|prof|gen|lt|col|sgt|capt|rev|approx|ft|inc"
# It starts only at a run's first mark, or a long run of dots would be read once for each dot.
_SENTENCE_END = re.compile(r"(?<![.!?…])[.!?…]++[\"'”’)\]*]*+(?=\s|$)|[!?。]++|\n")
_ABBREVIATED = re.compile(rf"(?<![\w'’°])(?:[A-Z]|(?i:{_ABBREVIATIONS}|e\.g|i\.e))$")
_OPENER = re.compile(r" (?:That|This|It|The|No|Not|But|Or|Maybe|Actually|He|She|They)\b")
_CONTENT = re.compile(r"[^\W_]")


def composed(text: str) -> str:
    """An accent can be saved in its letter or after it, and the two look alike."""
    return unicodedata.normalize("NFC", text)


def fold(text: str) -> str:
    """Lower case, without accents, invisible characters, look-alikes or typographic marks."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text).casefold()
    return "".join(c for c in letters if not unicodedata.combining(c)).translate(_FOLDS)


def words(text: str) -> list[Word]:
    """Folded words. "isn't", "3,600" and "2fa" are one word each; "one-click" is two."""
    if text.isascii():  # lower case keeps its offsets, so the whole text is folded at once
        return [Word(match[0], *match.span()) for match in _WORD.finditer(text.lower())]
    return [Word(fold(match[0]), *match.span()) for match in _WORD.finditer(text)]


def normalise(text: str) -> str:
    """The folded words of `text`, joined by single spaces."""
    return " ".join(_WORD.findall(fold(text)))


def sentences(text: str) -> list[Span]:
    """Sentences and lines, each with its closing mark. An initial or "Dr." does not end one."""
    spans = []
    start = 0
    for match in _SENTENCE_END.finditer(text):
        stop = match.start()
        abbreviated = match[0] == "." and _ABBREVIATED.search(text, max(0, stop - 8), stop)
        if abbreviated and not _OPENER.match(text, match.end()):
            continue
        spans.append(Span(start, match.end()))
        start = match.end()
    return _trimmed(text, [*spans, Span(start, len(text))])


def encodable(text: str) -> str:
    """Lone surrogates become "?". JSON can hold one, but no tokenizer, file or socket can."""
    return text.encode(errors="replace").decode()


def quoted(text: str, most: int = 60) -> str:
    """`text` in quotation marks, short enough to stand inside a one-line message."""
    line = " ".join(text[: 4 * most].split())
    return f"“{line[: most - 1]}…”" if len(line) > most else f"“{line}”"


def _trimmed(text: str, spans: Sequence[Span]) -> list[Span]:
    kept = []
    for start, end in spans:
        if _CONTENT.search(text, start, end):
            part = text[start:end]
            kept.append(Span(end - len(part.lstrip()), start + len(part.rstrip())))
    return kept
