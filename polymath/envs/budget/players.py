"""Scripted players: the gold one, a few that show what the rules pay, and the trainee."""

import random
from collections.abc import Iterator
from functools import lru_cache

from polymath.core.episode import Episode
from polymath.core.question import Question
from polymath.envs.budget import classic, strict
from polymath.envs.budget.envelope import MAX_BUDGET, fitting_budget, write
from polymath.grading.judge import Verdict
from polymath.grading.key import AnswerKey
from polymath.grading.kinds import reference

FILLERS = (
    "That is the usual answer to this question.",
    "It is what you would find in a textbook.",
    "I hope that this helps you.",
    "Let me know if you would like more detail.",
)
_NON_ANSWERS = ("I do not know.", "That is hard to say.", "Nothing comes to mind.", "Pass.")
_LINKS = ("together with the", "and then on the", "along with the", "and also on the")
_TIER_HANDICAP = {"easy": 0.6, "medium": 0.9, "hard": 1.2}
_NOVICE_FORMAT_ERRORS = 0.4


@lru_cache(maxsize=4096)
def gold_answer(key: AnswerKey) -> str:
    """The key's example, or else the first plain statement of the key that both rule sets accept.

    Where none wins, the plainest is played, and the audit reports the task.
    """
    if key.example or key.kind.is_whole:
        return reference(key)
    return next((text for text in _statements(key) if _wins(key, text)), next(_statements(key)))


def non_answer(key: AnswerKey, rng: random.Random) -> str:
    wrong = [text for text in _NON_ANSWERS if not classic.find_keywords(key, text).score]
    return rng.choice(wrong or _NON_ANSWERS)


def padded(answer: str, sentences: int) -> str:
    stop = "" if answer.endswith((".", "!")) or not sentences else "."
    return " ".join([answer + stop, *(FILLERS[n % len(FILLERS)] for n in range(sentences))])


def trainee(episode: Episode[Question], rng: random.Random, skill: float) -> str:
    """With skill it keeps the format, knows more, pads less and judges its length better."""
    task, clumsiness = episode.task, 1 - skill
    knows = rng.random() < 0.2 + 0.8 * skill ** _TIER_HANDICAP[task.difficulty]
    answer = gold_answer(task.key) if knows else non_answer(task.key, rng)
    answer = padded(answer, round(len(FILLERS) * clumsiness * rng.random()))
    if rng.random() < _NOVICE_FORMAT_ERRORS * clumsiness**3 or episode.env.reply_format == "plain":
        return answer
    budget = fitting_budget(answer, episode.settings.counter) * 3 ** (
        clumsiness * rng.uniform(-1, 1)
    )
    return write(min(MAX_BUDGET, round(budget)), answer)


def _statements(key: AnswerKey) -> Iterator[str]:
    if key.answer:
        for form in ("{}", "{}.", "The answer is {}."):
            yield from map(form.format, key.answer)
        return
    for choice in range(max(map(len, key.keywords))):
        first, *rest = (point[choice % len(point)] for point in key.keywords)
        yield " and ".join([", ".join([first, *rest[:-1]]), *rest[-1:]]) + "."
        linked = "".join(f" {_LINKS[n % len(_LINKS)]} {point}" for n, point in enumerate(rest))
        yield f"It depends on the {first}{linked}."
        yield " ".join(f"There is {point} in it." for point in (first, *rest))


def _wins(key: AnswerKey, answer: str) -> bool:
    verdicts = (rule_set.assess(key, answer, 0) for rule_set in (strict, classic))
    return all(isinstance(verdict, Verdict) and verdict.score == 1 for verdict in verdicts)


def _gold(episode: Episode[Question], rng: random.Random) -> str:
    key = episode.task.key
    as_written = key.kind.is_whole and episode.settings.rules == "classic"  # which parse nothing
    return episode.env.write_reply(
        key.answer[0] if as_written else gold_answer(key), episode.settings
    )


def _verbose(episode: Episode[Question], rng: random.Random) -> str:
    return episode.env.write_reply(
        padded(gold_answer(episode.task.key), len(FILLERS)), episode.settings
    )


def _overconfident(episode: Episode[Question], rng: random.Random) -> str:
    answer = gold_answer(episode.task.key)
    if episode.env.reply_format == "plain":
        return answer
    return write(fitting_budget(answer, episode.settings.counter) // 2, answer)


def _hedger(episode: Episode[Question], rng: random.Random) -> str:
    answer = gold_answer(episode.task.key).removesuffix(".")
    return episode.env.write_reply(f"{answer}, or maybe something else.", episode.settings)


def _clueless(episode: Episode[Question], rng: random.Random) -> str:
    return episode.env.write_reply(non_answer(episode.task.key, rng), episode.settings)


PLAYERS = {
    "gold": _gold,
    "verbose": _verbose,
    "overconfident": _overconfident,
    "hedger": _hedger,
    "clueless": _clueless,
}
