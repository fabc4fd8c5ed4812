"""The offline judge: does a text assert the answer in its key?

It finds the answer in any honest form, and then looks for a reason not to believe it.
"""

from functools import lru_cache

from polymath.grading.answers._commitment import (
    find_evasion,
)
from polymath.grading.answers._explanations import grade_points
from polymath.grading.answers._question import read_question
from polymath.grading.answers._reading import Reading, read_terms
from polymath.grading.answers._single import accepted, grade_answer
from polymath.grading.answers._vocabulary import (
    AUXILIARIES,
    CHATTER,
    GIVEN_NAMES,
    LABELS,
    QUALIFIERS,
    is_modifier_or_verb,
)
from polymath.grading.key import AnswerKey, Finding
from polymath.grading.text import normalise

_PARROT_SHARE = 0.7


def grade(key: AnswerKey, text: str) -> Finding:
    """How much of the key `text` asserts, and why."""
    if text[: len(key.question)].casefold() == key.question.casefold():
        rest = text[len(key.question) :]  # a question that is said back claims nothing
        text = text if rest[:1].isalnum() else rest.strip()
    for alternative in key.answer:
        if text.removesuffix(".").casefold() == alternative.removesuffix(".").casefold() and text:
            return accepted(text)
    reading = Reading(text)
    expected = _expected_words(key)
    if evasion := find_evasion(reading, expected):
        return evasion
    return (grade_points if key.keywords else grade_answer)(key, reading, expected)


def asks_for_explanation(question: str) -> bool:
    """Whether keywords must be put into a statement, where "Name the ..." lets them be listed."""
    return read_question(question).asks_for_explanation


def is_plain_name(text: str) -> bool:
    """Whether `text` is a word or two that can only be an answer, and never grammar or a remark."""
    terms = read_terms(text)
    return (
        0 < len(terms) <= 2
        and text.replace(" ", "").isalpha()
        and not any(
            term.function
            or term.number
            or len(term.word) < 3
            or term.word in CHATTER | QUALIFIERS | GIVEN_NAMES
            or term.stem in LABELS
            or is_modifier_or_verb(term.word)
            for term in terms
        )
    )


def only_repeats(key: AnswerKey, text: str) -> bool:
    """Whether `text` is most of the question and adds nothing to it."""
    asked, said = read_question(key.question).text.split(), normalise(text).split()
    known = set(asked)
    if not asked or not all(word in known or word in CHATTER for word in said):
        return False
    if asked[0] in AUXILIARIES and said and said[0] != asked[0]:
        return False  # a statement, which answers a yes-or-no question, if wrongly
    return len(known.intersection(said)) >= max(2, _PARROT_SHARE * len(known))


@lru_cache(maxsize=4096)
def _expected_words(key: AnswerKey) -> str:
    """Words that are no cue in a reply, because the question or the key itself has them."""
    example = key.example if key.keywords else ""
    texts = (key.question, example, *(one for point in key.points for one in point))
    return f" {normalise(' '.join(texts))} "
