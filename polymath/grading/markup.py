"""Take Markdown, LaTeX and calculator notes out of a reply, keeping each character's origin."""

import re
from bisect import bisect_right
from dataclasses import dataclass

# What parts one number: the space of "22,\! 500", and the comma of "two thousand, six hundred".
SPLIT_NUMBER = re.compile(r"(?<=\d,\\!) (?=\d{3})|(?<=thousand),(?= \w+ hundred)")
# One pass, in which the first pattern that matches wins. Each is bounded, so the pass is linear.
_REWRITES = (
    (r"<<[^<>\n]{0,200}+>>|~~[^~\n]{1,200}+~~", ""),
    (r"[\u00ad\u200b-\u200f\u2060\ufeff\r`]", ""),
    (r"(?<=\d)\*\*(?=\d)", "^"),
    (r"\*\*\*?|__|</?(?:b|i|em|strong)>", ""),
    (r"(?<![\w)*%])[*_](?=[-$\w][^*_\n]{0,60}+[*_](?!\w))", ""),  # opens *18* or _18_
    (r"(?<=[\w.:%])[*_](?![\w($]| ?[-($]{0,2}\d)", ""),  # and closes it
    (r"(?<=\d)(?:,?\\[!,;]|\{,\}|['’_])(?=\d{3}(?!\d))", ","),
    (r"(?<=\d) and (?=\d\d?/\d|[¼½¾⅓⅔]|\\[dt]?frac)", " "),
    (r"(?:(?<=[{=])|(?<== ))[-−] (?=\d)", "-"),
    (r"\\(?:times|cdot|ast)(?![a-z])", "*"),
    (r"\\div(?![a-z])", "/"),
    (r"\\approx(?![a-z])", "≈"),
    (r"\\neq?(?![a-z])|!=", "≠"),
    (r"\\pm(?![a-z])|\+/-", "±"),
    (r"\\(?:leq?|lt)(?![a-z])", "<"),
    (r"\\(?:geq?|gt)(?![a-z])", ">"),
    (r"\\sqrt\{?|\bsqrt ?\(?|\b(?:square|cube) root of ", "√"),
    (r"\\pi(?![a-z])|(?<=\d) ?pi\b", "π"),
    (r"\^\{?\\circ\}?|(?<=[a-z}])\^\{?[23]\}?", ""),  # the power of a unit, as in cm^2
    (r"\\(?:left|right|displaystyle)(?![a-z])|\\[()\[\]!]|\\(?=[$%])", ""),
    (r"\\[,;: ]|\\q?quad|[\t\u00a0](?!\d{3})", " "),
    (r"\b(?:USD|EUR|GBP|Rs\.?)(?=\d)", "$"),
    (r"\n {0,20}+&?=", " ="),  # an equation that goes on over several lines
    (r"(?<=[.!?…]{3})[.!?…]++", ""),  # a long run of stops is slow to split into sentences
    ("：", ":"),
)
_MARKUP = re.compile(
    r"\\(?:text|math)(?:bf|rm|it)?\{(?P<words>[^{}]{0,200}+)\}"
    r"|\\[dt]?frac ?(?P<top>\d|\{[^{}]{1,80}+\}) ?(?P<bottom>\d|\{[^{}]{1,80}+\})"
    r"|(?<![\d.,/])(?<!\d )(?P<spaced>[1-9]\d{0,2}(?: \d{3}){1,6})(?![\d/]|,\d| \d)|"
    + "|".join(f"(?P<r{place}>{pattern})" for place, (pattern, _) in enumerate(_REWRITES))
)


@dataclass(frozen=True)
class Plain:
    text: str
    # For each rewrite: its start and end in `text`, then its start and end in the original.
    _edits: tuple[tuple[int, int, int, int], ...]

    def origin(self, start: int, end: int) -> tuple[int, int]:
        """Where a stretch of `text` stood in the original."""
        return self._character(start)[0], self._character(end - 1)[1]

    def _character(self, place: int) -> tuple[int, int]:
        before = bisect_right(self._edits, place, key=lambda edit: edit[0])
        _, end, old_start, old_end = self._edits[before - 1] if before else (0, 0, 0, 0)
        if place < end:
            return old_start, old_end
        return old_end + place - end, old_end + place - end + 1


def strip_markup(reply: str) -> Plain:
    pieces, edits, done, growth = [], [], 0, 0
    for match in _MARKUP.finditer(reply):
        start, end = match.span()
        new = _rewritten(match)
        pieces += [reply[done:start], new]
        edits.append((start + growth, start + growth + len(new), start, end))
        done, growth = end, growth + len(new) - (end - start)
    return Plain("".join([*pieces, reply[done:]]), tuple(edits))


def _rewritten(match: re.Match[str]) -> str:
    if match["words"] is not None:
        return strip_markup(match["words"]).text
    if match["spaced"]:
        return match["spaced"].replace(" ", ",")
    if match["top"]:
        parts = [strip_markup(match[n].strip("{}")).text.strip() for n in ("top", "bottom")]
        mixed = match.string[max(0, match.start() - 1)].isdigit()
        fraction = "/".join(p if re.fullmatch(r"-?[\d.,]+", p) else f"({p})" for p in parts)
        return f" {fraction}" if mixed else fraction
    return _REWRITES[int(str(match.lastgroup)[1:])][1]
