"""Decisions on scripted outcomes."""

import pytest

from polymath.envs import get_environment
from polymath.files.splits import with_tasks
from polymath.results.breakdown import by_class
from polymath.results.decision import decide
from polymath.results.prompts import best_prompt

BUDGET = get_environment("budget")
TASKS = [
    BUDGET.read_task({"question": f"Is {n} in?", "answer": "No" if n % 5 == 0 else "Yes"})
    for n in range(100)
]
ENV = with_tasks(BUDGET, TASKS)


def played(right, tokens, asked=20, prompt="brief"):
    """`right` is how many of the first tasks are right, or says which."""
    is_right = right if callable(right) else lambda n: n < right
    return [
        {
            "task": task.id,
            "outcome": "correct" if is_right(n) else "wrong",
            "tokens": tokens + n % 3,
            "prompt_tokens": asked,
            "prompt": prompt,
        }
        for n, task in enumerate(TASKS)
    ]


def decided(prompt, tuned, base=None):
    players = {"base": base or played(60, 50), "prompt": prompt, "tuned": tuned}
    return decide(players, by_class(ENV, players))


@pytest.mark.parametrize(
    ("prompt", "tuned", "decision"),
    [
        (played(30, 5), played(60, 5), "model"),
        (played(60, 30), played(60, 5), "model"),
        (played(60, 4), played(90, 12), "model"),
        (played(60, 5), played(61, 5), "prompt"),
        (played(60, 5), played(62, 20), "prompt"),
        (played(60, 5), played(30, 2), "prompt"),
        (played(60, 5, asked=200), played(60, 5), "model"),
        (played(60, 5, asked=200), played(30, 5), "base"),
        (played(30, 5), played(60, 50), "base"),
        (played(30, 5), played(lambda n: 20 < n < 76, 5), "unclear"),
    ],
    ids=range(10),
)
def test_the_decision_weighs_accuracy_and_the_tokens_of_prompt_and_reply(prompt, tuned, decision):
    assert decided(prompt, tuned)[0] == decision


@pytest.mark.parametrize("base", [played(60, 50), played(lambda n: n % 5 and n < 60, 50)])
def test_a_model_that_says_yes_to_every_no_is_not_recommended_whatever_its_mean(base):
    decision, summary = decided(played(10, 5), played(lambda n: n % 5, 1), base)
    assert decision == "base"
    assert "fails the class “No”" in summary


def test_a_model_that_is_never_right_is_not_recommended_for_being_short():
    players = {name: played(0, n) for name, n in (("base", 50), ("prompt", 5), ("tuned", 1))}
    assert decide(players, [])[0] == "base"


def test_a_large_gain_in_accuracy_is_worth_a_token_more():
    assert decided(played(30, 3), played(95, 4), base=played(30, 3))[0] == "model"


def test_too_few_tasks_decide_nothing():
    players = {"base": played(0, 50)[:9], "prompt": played(0, 50)[:9], "tuned": played(9, 1)[:9]}
    assert decide(players, [])[0] == "unclear"


def test_the_best_prompt_is_the_most_accurate_or_else_the_cheapest_with_its_own_tokens():
    examples = played(61, 2, asked=200)
    assert best_prompt({"brief": played(60, 30), "examples": examples}) == "brief"
    assert best_prompt({"brief": played(50, 30), "examples": examples}) == "examples"
