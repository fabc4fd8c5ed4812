"""The offline judge: does a text assert the answer in its key?"""

import re

from polymath.grading.key import AnswerKey, Fault, Finding
from polymath.grading.negation import hedges, negations, scope_at
from polymath.grading.text import fold, normalise, quoted


def grade(key: AnswerKey, text: str) -> Finding:
    ending = r"(?!\w)" if key.answer else ""
    patterns = ("|".join(re.escape(fold(one)) for one in point) for point in key.points)
    found = [m for p in patterns if (m := re.search(rf"(?<!\w)(?:{p}){ending}", fold(text)))]
    for match in found:
        if scope_at(hedges(text), match.start()):
            return Finding(0, f"{quoted(match[0])} is hedged.", fault=Fault.HEDGE)
        if key.answer and scope_at(negations(text), match.start()):
            return Finding(0, f"{quoted(match[0])} is denied.", fault=Fault.NEGATION)
    return Finding(len(found) / len(key.points), f"The answer makes {len(found)} needed points.")


def only_repeats(key: AnswerKey, text: str) -> bool:
    return normalise(text) == normalise(key.question)
