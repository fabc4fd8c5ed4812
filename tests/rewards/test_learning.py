"""What is concluded from a run's saved episodes, which are scripted here."""

from types import SimpleNamespace

import pytest

from polymath.api import configure, reward_environment
from polymath.audit.own_reward.learning import learning, learning_blocks
from polymath.core.loop import replayed
from polymath.results.records import to_record
from tests.rewards.functions import unsound_substring

PLAYERS = {
    "wrong": lambda task: "7",
    "right": lambda task: task.key.answer[0],
    "lists": lambda task: ", ".join(map(str, range(40, 70))),
}


@pytest.mark.parametrize(
    ("sampled", "after", "relation", "risk"),
    [
        ("lists", "lists", "parted", "learned"),
        ("right", "right", "together", "search only"),
        ("lists", "wrong", "quiet", "sampled"),
        ("wrong", "wrong", "quiet", "search only"),
    ],
)
def test_it_says_whether_they_rose_together_and_who_found_the_hole(
    sums, sampled, after, relation, risk
):
    env = reward_environment(unsound_substring, sums)

    def played(name):
        return [to_record(replayed(env, t, [PLAYERS[name](t)]), name) for t in env.all_tasks()]

    run = SimpleNamespace(
        path="run",
        config=lambda: configure("math"),
        steps=lambda: [{"step": 1}],
        episodes=lambda step: played(sampled),
        evaluations=lambda: {"warmup": played("wrong"), "final": played(after)},
    )
    result = learning(run, env, gameable=True)
    assert (result["relation"], result["risk"]) == (relation, risk)
    assert ("40, 41" in str(learning_blocks(result))) == (sampled == "lists")
