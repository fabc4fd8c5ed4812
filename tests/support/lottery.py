"""An environment that a random model wins half the time, so that every step has a gradient.

`python -m tests.support.lottery ARGS` is the `polymath` command with it registered.
"""

from dataclasses import replace

from polymath import envs
from polymath.cli import main
from polymath.core.curriculum import Phase
from polymath.core.task import Limits
from tests.support.toy_env import TOY, Guessing


class Lottery(Guessing):
    def step(self, reply, tokens):
        draws = (self.task.word, "no", self.task.word, "hint")
        return super().step(reply if reply == self.task.word else draws[len(reply) % 4], tokens)


ENVIRONMENT = replace(
    TOY,
    name="lottery",
    start=Lottery,
    limits=lambda task: Limits(tokens=7, turns=2),
    curriculum=(Phase((1, 0, 0), advance_at=0.1), Phase((0, 1, 1))),
)

if __name__ == "__main__":
    envs._MODULES["lottery"] = "tests.support.lottery"
    main()
