"""Which parts of a text are denied, and which are only half meant.

These are cue words with a scope, not a parser. A caller that cares about one construction, such
as the bound in "must not exceed", can tell it by the cue and the words that follow.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from polymath.grading.text import Span, Word, clauses, normalise, sentences, words


class Scope(NamedTuple):
    cue: Span  # "not", "maybe"
    start: int
    end: int

    def covers(self, position: int) -> bool:
        return self.start <= position < self.end


def _any_of(phrases: str) -> re.Pattern[str]:
    """Matches whole words in a clause's folded words. Commas or lines separate the phrases."""
    options = (phrase.strip() for phrase in re.split(r"[,\n]", phrases))
    return re.compile(rf"(?<![^ ])(?:{'|'.join(filter(None, options))})(?![^ ])")


_NEGATOR = _any_of(r"""
    not(?! only| just| merely), never, no(?! doubt| question), none, neither, nor, non
    nothing, nobody, nowhere, hardly, scarcely, except, excluding, unlike
    cannot, \w+n't, (?:is|are|was|were|does|do|did|ca|wo|ai|has|have|could|should)nt
    without(?! (?:a |any )?(?:doubt|question)), instead of, rather than, other than
    apart from, aside from, any(?:thing|where|one) but, far from, as opposed to, unrelated to
    regardless of, independent of, den(?:y|ies|ied), rules? out, ruled out, false that, untrue that
    myth that, wrong to, fails? to, failed to, misconception (?:is )?that
    (?:wrongly|mistakenly|falsely|incorrectly) (?:believe|think|thought|say|said|claim|assume)\w*
    (?:many|most|people|you might|you may) (?:often )?(?:think|believe|assume|expect)
""")
# These deny what came before them in the clause.
_DISMISSAL = _any_of(r"""
    (?:is|are|was|were|be|being|that's|it's|seems?|remains?) (?:\w+ly |just |all |both |an? )?(?:wrong|incorrect|false|untrue|mistaken?|myth|lie|misconception|irrelevant|unrelated|unnecessary|unimportant|uninvolved|impossible|excluded|ruled out|nonsense)
    (?:not|never|\w+n't) (?:\w+ly |be |the |an? |my )*(?:it$|right|correct|true|answer|case|cause|reason|involved|relevant|related|responsible|needed|required|necessary|matter|one$)
    nothing to do, no (?:role|part|effect|bearing|influence), (?:is|are|was|were|does|do) not$
    (?:is|are|was|were|does|do)n't$
""")  # noqa: E501
_HEDGE = _any_of(r"""
    maybe, perhaps, possibly, probably, presumably, might, may (?:be|have been|well)
    could (?:be|have been|also|well)
    either, unsure, uncertain, unclear, (?:not|\w+n't) (?:\w+ )?(?:sure|certain), no (?:idea|clue)
    (?:not|\w+n't|dont|cannot) (?:know|remember|recall|tell|say), dunno, idk, guess, guessing
    who knows, hard to say, doubt(?<!no doubt)(?<!a doubt), doubtful, unlikely, allegedly
    supposedly, conceivably, potentially, some (?:\w+ )?(?:say|think|claim|believe), or something
    or not, if not, unless (?:it|it's|that|the answer), alternatively, coin flip, toss up
    possibilit(?:y|ies)
""")


# In "Water is polar and oil is not", what is dismissed starts after the "and".
_WHOLE_STATEMENT = re.compile(r"\b(?:is|are) \w+ and (?=(?!that|this|it\b)\w+ $)")
_REACH = 60  # characters


def negations(text: str) -> list[Scope]:
    """What `text` denies: from a "not" to the end of its clause, or all that "is wrong" follows."""
    line = normalise(text)
    if not (_NEGATOR.search(line) or _DISMISSAL.search(line)):
        return []
    scopes = []
    for clause, inside in _with_words(clauses(text), words(text)):
        scopes += [Scope(cue, cue.end, clause.end) for cue in _cues(_NEGATOR, inside)]
        for cue in _cues(_DISMISSAL, inside):
            earlier = _WHOLE_STATEMENT.search(
                text, max(clause.start, cue.start - _REACH), cue.start
            )
            scopes.append(Scope(cue, earlier.end() if earlier else clause.start, cue.start))
    return scopes


def hedges(text: str) -> list[Scope]:
    """The sentences that `text` does not commit to: those with a "maybe", and questions."""
    if "?" not in text and not _HEDGE.search(normalise(text)):
        return []
    scopes = []
    for sentence, inside in _with_words(sentences(text), words(text)):
        cues = _cues(_HEDGE, inside)
        if (mark := text.find("?", inside[-1].end if inside else 0, sentence.end)) >= 0:
            cues.append(Span(mark, mark + 1))
        scopes += [Scope(cue, *sentence) for cue in cues]
    return scopes


def _with_words(spans: Sequence[Span], found: Sequence[Word]) -> list[tuple[Span, Sequence[Word]]]:
    starts = [word.start for word in found]
    return [(s, found[bisect_left(starts, s.start) : bisect_left(starts, s.end)]) for s in spans]


def _cues(pattern: re.Pattern[str], inside: Sequence[Word]) -> list[Span]:
    line = " ".join(word.text.replace(" ", "") for word in inside)
    cues = []
    place = seen = 0
    for match in pattern.finditer(line):
        place += line.count(" ", seen, match.start())
        seen = match.start()
        cues.append(Span(inside[place].start, inside[place + match[0].count(" ")].end))
    return cues
