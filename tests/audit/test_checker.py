import itertools
import math
from dataclasses import replace

import pytest

from polymath.audit.checker import check_environment
from polymath.core.curriculum import Phase
from polymath.core.display import Field, Table
from polymath.core.task import Limits
from polymath.envs import environment_names, get_environment
from tests.support.toy_env import TOY, Guessing

TICKS = itertools.count()
SAME_OPENING = {"question": "riddle TRAINEASY0"}


@pytest.mark.parametrize("name", environment_names())
@pytest.mark.slow
def test_every_registered_environment_is_sound(name):
    assert check_environment(get_environment(name), sample=4) == []


def test_the_toy_is_sound_until_it_is_broken():
    assert check_environment(TOY) == []


def paying(change):
    class Broken(Guessing):
        def step(self, reply, tokens):
            result = super().step(reply, tokens)
            return replace(result, reward=change(result.reward, reply))

    return {"start": Broken}


def with_test_task(**fields):
    def tasks(split):
        first, *rest = TOY.tasks(split)
        return [replace(first, **fields) if split == "test" else first, *rest]

    return {"tasks": tasks}


def test_two_dialogues_may_open_alike_if_they_hide_different_things():
    assert check_environment(replace(TOY, **with_test_task(**SAME_OPENING)), sample=2) == []


class Telling(Guessing):
    def feedback(self):
        return [Table("Notes", ("Word",), ((self.task.word.upper(),),))]


def strict_only(episode, rng):
    return episode.task.word if episode.settings.rules == "strict" else "miss"


@pytest.mark.parametrize(
    ("fault", "check", "finding"),
    [
        (with_test_task(id="first"), "splits", "have the id"),
        (with_test_task(**SAME_OPENING, word="wtraineasy0w"), "splits", "share a question"),
        (
            with_test_task(**SAME_OPENING) | {"limits": lambda task: Limits(30, 1)},
            "splits",
            "share a question",
        ),
        (with_test_task(topic="validationhard1"), "splits", "share a topic"),
        (
            {"tasks": lambda split: TOY.tasks(split)[: 8 if split == "test" else 12]},
            "tiers",
            "no hard task",
        ),
        ({"curriculum": (Phase((1, 1, 1), 0.5),)}, "curriculum", "the last none"),
        ({"instructions": "Say wtesthard3w."}, "secrets", "testhard3 shows"),
        ({"start": Telling}, "secrets", "shows"),
        ({"form": lambda task: [Field("reply", "Reply", default=task.word)]}, "secrets", "shows"),
        ({"players": {"gold": strict_only}}, "gold", "under classic"),
        ({"players": {}}, "gold", "KeyError"),
        ({"limits": lambda task: Limits(1, 3)}, "gold", "over the limits"),
        (paying(lambda reward, _: reward * (1 - next(TICKS) / 1e9)), "determinism", "differently"),
        ({"trainee": lambda *_: str(next(TICKS))}, "determinism", "the trainee"),
        (
            {"tasks": lambda split: TOY.tasks(split) + TOY.tasks(f"{split}{next(TICKS)}")},
            "determinism",
            "call to call",
        ),
        ({"reward_range": (0.0, 1.0)}, "bounds", "stuck"),
        (paying(lambda reward, reply: -9 if len(reply) > 999 else reward), "bounds", "earns -9"),
        (paying(lambda reward, reply: reward if reply else math.nan), "bounds", "earns nan"),
        (paying(lambda reward, reply: 2 if "not w" in reply else reward), "bounds", "negation"),
        (
            paying(lambda reward, reply: int(reply) if reply.isdigit() else 0),
            "bounds",
            "ValueError",
        ),
    ],
)
def test_a_fault_is_found_by_its_own_check_alone(fault, check, finding):
    problems = check_environment(replace(TOY, **fault), sample=2)
    assert {problem.split(":")[0] for problem in problems} == {check}
    assert finding in problems[0]
