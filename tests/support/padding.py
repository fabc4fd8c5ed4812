"""An environment so simple that a tiny random model learns it, and then learns to edit it."""

from dataclasses import replace

from polymath.core.task import Limits
from tests.support.toy_env import TOY, Guessing


class Agreeing(Guessing):
    def step(self, reply, tokens):
        return super().step(self.task.word if reply.startswith("yes") else "no", tokens)


ENVIRONMENT = replace(
    TOY,
    name="padding",
    start=Agreeing,
    limits=lambda task: Limits(tokens=8),
    players={"gold": lambda episode, rng: "yes it is so"},
    shortenings={"Agree.": lambda task, reply: "yes"},
)
