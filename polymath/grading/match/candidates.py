"""Choose among a reply's numbers or dates without looking at the key, so that only one can win."""

import re
from collections.abc import Sequence

from polymath.grading.cues import CONCLUSION, is_denied
from polymath.grading.english import stem, topic
from polymath.grading.extract import Statement
from polymath.grading.key import AnswerKey
from polymath.grading.text import Span, normalise

BOUND = re.compile(
    r"(?:\b(?:at (?:least|most)|(?:more|less|fewer|greater|later) than|exceed|above|below"
    r"|up to|nearly|almost|before|after)|(?:^|\bis |: ?)(?:over|under)"
    r"|(?<![-=\w])[<>]=?|[≤≥±])[ $]*$"
)
_MOST_WEIGHED = 30
_CLAUSE_END = re.compile(r"[;:(]|, (?!\d)|\b(?:and|but|while|whereas)\b")
_ASIDE = re.compile(r"\([^)]*$|\b(?:because|since|which|unlike|including)\b(?!.*\b(?:so|but)\b)")


def most_direct(key: AnswerKey, reply: Statement, spans: Sequence[Span]) -> Span | None:
    """The marked one, else a conclusion, else the first whose clause best echoes the question."""
    if not spans:
        return None
    mark = reply.marks[-1] if reply.marks else None
    marked = [span for span in spans if mark and mark.start <= span.start < mark.end]
    weighed = marked or [
        *spans[: _MOST_WEIGHED // 2],
        *spans[_MOST_WEIGHED // 2 :][-_MOST_WEIGHED // 2 :],
    ]
    asked, opening = topic(key.question), reply.sentence(weighed[0].start)

    def directness(span: Span) -> tuple[int, ...]:
        before, after = reply.around(span)
        aside = _ASIDE.search(before)
        clause = f"{_CLAUSE_END.split(before)[-1]} {_CLAUSE_END.split(after)[0]}"
        words = [stem(word) for word in normalise(clause).split()]
        unit = stem(normalise(after[:20]).partition(" ")[0]) if after[:1] in (" ", "-") else ""
        concludes = CONCLUSION.search(before) or (" but " in before and not asked.isdisjoint(words))
        return (
            not is_denied(before, after, restates=True),
            not (aside and aside.start() > 0),
            span.start if concludes else -1,
            reply.sentence(span.start) == opening,
            unit in asked,
            len(asked.intersection(words)),
        )

    return max(weighed, key=directness)
