"""Sort a list of numbers, and say nothing else."""

import random
from functools import cache

from polymath.api import Environment, Question, RightAndBrief, Split

SIZES = {"train": 600, "validation": 90, "test": 210}


@cache
def tasks(split: Split) -> list[Question]:
    rng, made = random.Random(split), {}
    while len(made) < SIZES[split]:
        numbers = rng.sample(range(10, 100), rng.choice([3, 5, 7]))
        answer = " ".join(map(str, sorted(numbers)))
        # The sum decides the split, so that no list is in two of them.
        if list(SIZES)[sum(numbers) % 3] == split and numbers != sorted(numbers):
            made[answer] = Question.of("Sort: " + " ".join(map(str, numbers)), answer)
    return list(made.values())


ENVIRONMENT = Environment(name="sorting", tasks=tasks, reward=RightAndBrief())
