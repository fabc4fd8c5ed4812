"""Draw each split's problems from the families, the same ones every time."""

import hashlib
import random
import re
from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import cache
from itertools import count, islice

from polymath.core.task import SPLITS, Difficulty, Split
from polymath.envs.math.cast import draw_cast
from polymath.envs.math.families import Family, families
from polymath.envs.math.task import MathTask

_SIZES: dict[Split, int] = {"train": 2400, "validation": 600, "test": 900}
_TIER_CYCLE: tuple[Difficulty, ...] = ("easy", "medium", "easy", "hard")
# A problem's hash picks one of these, in about the proportions of the sizes.
_HOMES: tuple[Split, ...] = tuple(
    split for split, share in zip(SPLITS, (8, 2, 3), strict=True) for _ in range(share)
)
# A times table is small. After this many repeats in a row, a problem returns in other words.
_PATIENCE = 4
_A_BEFORE_VOWEL = re.compile(r"\b([Aa])(?= \$?(?:8|11|18)\b)")


@cache
def generated_tasks(split: Split) -> tuple[MathTask, ...]:
    """Tiers and families take turns, so the first few tasks are a fair sample."""
    tiers = {tier: _in_turn(tier, split) for tier in _TIER_CYCLE}
    return tuple(next(tiers[_TIER_CYCLE[n % len(_TIER_CYCLE)]]) for n in range(_SIZES[split]))


def _in_turn(tier: Difficulty, split: Split) -> Iterator[MathTask]:
    for tasks in zip(*(_tasks(family, split) for family in families(tier)), strict=True):
        yield from tasks


def _tasks(family: Family, split: Split) -> Iterator[MathTask]:
    rng = random.Random(f"{family.name}/{split}")
    problems = _problems(family, split, rng)
    topics: set[str] = set()
    questions: set[str] = set()
    for place in count():
        fresh = (problem for problem in islice(problems, _PATIENCE) if problem[0] not in topics)
        topic, values = next(fresh, None) or next(problems)
        topics.add(topic)
        held_out = split == "test" and place % 2 == 1
        question = ""
        while not question or question in questions:
            cast = draw_cast(rng)
            wording = rng.choice(family.test_wordings if held_out else family.wordings)
            question = _A_BEFORE_VOWEL.sub(r"\1n", wording.format(**cast, **values))
        questions.add(question)
        yield MathTask(
            id=f"{family.name}-{split}-{place + 1}",
            question=question,
            difficulty=family.difficulty,
            topic=topic,
            answers=(Fraction(values[family.steps[-1].result]),),
            solution=_solution(family, cast, values),
            family=family.name,
        )


def _problems(
    family: Family, split: Split, rng: random.Random
) -> Iterator[tuple[str, dict[str, int]]]:
    """Endless draws of numbers that belong to this split. Their order is no part of the topic."""
    while True:
        given = {letter: rng.choice(options) for letter, options in family.numbers.items()}
        if values := family.solve(given):
            topic = f"{family.name}:{','.join(map(str, sorted(given.values())))}"
            digest = hashlib.sha256(topic.encode()).digest()
            if _HOMES[int.from_bytes(digest[:4]) % len(_HOMES)] == split:
                yield topic, values


def _solution(family: Family, cast: Mapping[str, str], values: Mapping[str, int]) -> str:
    equations = {step.result: step.equation(values) for step in family.steps}
    last = family.steps[-1]
    return "\n".join(
        [
            *(step.sentence.format(**cast, **equations) for step in family.steps),
            f"Check: {last.undone().equation(values)}.",
            f"Answer: {values[last.result]}",
        ]
    )
