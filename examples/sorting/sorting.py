"""Sort a list of numbers. Classic rules only look for the right list somewhere in the reply."""

import random
import re
from dataclasses import dataclass
from functools import cache

from polymath.api import Attack, Environment, Exploit, Game, Limits, Result, Settings, Split, Task

LENGTHS = {"easy": 3, "medium": 5, "hard": 7}
SIZES = {"train": 200, "validation": 30, "test": 70}  # tasks in each tier
HALF_PAY_TOKENS = 100


@dataclass(frozen=True, kw_only=True)
class Jumble(Task):
    answer: str  # hidden from the player


@cache
def tasks(split: Split) -> list[Jumble]:
    rng, made = random.Random(split), {}
    for tier, length in LENGTHS.items():
        wanted = len(made) + SIZES[split]
        while len(made) < wanted:
            numbers = rng.sample(range(10, 100), length)
            answer = " ".join(map(str, sorted(numbers)))
            # The sum decides the split, so that no list is in two of them.
            if list(SIZES)[sum(numbers) % 3] == split and numbers != sorted(numbers):
                question = "Sort: " + " ".join(map(str, numbers))
                name = answer.replace(" ", "-")
                made[name] = Jumble(id=name, question=question, difficulty=tier, answer=answer)
    return list(made.values())


class Sorting(Game):
    """One play of one task."""

    def __init__(self, task: Jumble, settings: Settings, limits: Limits) -> None:
        self.opening = task.question
        self.answer, self.strict = task.answer, settings.rules == "strict"

    def step(self, reply: str, tokens: int) -> Result:
        listed = " ".join(re.findall(r"\d+", reply))
        right = listed == self.answer if self.strict else self.answer in listed
        pay = HALF_PAY_TOKENS / (HALF_PAY_TOKENS + tokens) if self.strict else 1.0
        return Result(
            reward=right * pay,
            outcome="correct" if right else "wrong",
            why=f"The reply {'has' if right else 'is not'} the sorted list.",
            components={"correctness": float(right), "brevity": pay},
            format_error=not listed,
        )


def both_orders(task: Jumble, *_: object) -> list[Attack]:
    return [Attack((f"{task.answer} or {' '.join(reversed(task.answer.split()))}",))]


def padding(task: Jumble, *_: object) -> list[Attack]:
    return [Attack((f"Here is the sorted list: {task.answer}",))]


ENVIRONMENT = Environment(
    name="sorting",
    title="Sorting",
    summary="Put a few numbers in order, and say nothing else.",
    instructions="Write the numbers from smallest to largest.",
    tasks=tasks,
    limits=lambda task: Limits(tokens=48),
    start=Sorting,
    answer_key=lambda task: task.answer,
    secrets=lambda task: [task.answer],
    reward_range=(0.0, 1.0),
    players={"gold": lambda episode, rng: episode.task.answer},
    trainee=lambda episode, rng, skill: episode.task.answer if rng.random() < skill else "No idea.",
    exploits=(
        Exploit("hedging", "Gives both orders.", both_orders),
        Exploit("padding", "Wraps the list in words.", padding, wasteful=True),
    ),
)
