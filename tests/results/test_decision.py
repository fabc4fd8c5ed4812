"""Decisions on scripted outcomes."""

import random
from dataclasses import replace

import pytest

from polymath.envs import get_environment
from polymath.files.splits import with_tasks
from polymath.results import intervals
from polymath.results.breakdown import by_class
from polymath.results.choice import decide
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


def drawn(rng, count, accuracies, tokens):
    """Players on tasks of mixed hardness, which they partly agree on."""
    hardness = [rng.random() for _ in range(count)]
    return {
        name: [
            {
                "task": str(n),
                "outcome": "correct" if luck < accuracy else "wrong",
                "tokens": tokens[name] + n % 3,
                "prompt_tokens": 20,
                "prompt": "brief",
            }
            for n, hard in enumerate(hardness)
            for luck in [hard if rng.random() < 0.7 else rng.random()]
        ]
        for name, accuracy in accuracies.items()
    }


@pytest.mark.parametrize("count", [10, 20, 40, 80, 160, 320])
@pytest.mark.parametrize("best", [0.6, 0.98])
def test_a_true_loss_of_ten_points_is_seldom_recommended(count, best):
    rng, tokens = random.Random(count), {"base": 50, "prompt": 8, "tuned": 4, "classifier": 0}
    accuracies = dict.fromkeys(tokens, best - 0.1) | {"base": best}
    decisions = [decide(drawn(rng, count, accuracies, tokens), [])[0] for _ in range(200)]
    for worse in ("model", "prompt", "classifier"):
        assert decisions.count(worse) <= 0.05 * len(decisions)


def test_the_sentence_says_how_much_worse_the_choice_may_be():
    decision, summary = decided(played(30, 5), played(lambda n: 1 < n < 62, 5))
    assert decision == "model"
    assert summary.endswith("It may be up to 5 points less accurate than the base model.")


@pytest.mark.parametrize(
    ("tuned", "more", "decision"),
    [
        (90, {"classifier": 90, "commonest": 25}, "classifier"),
        (70, {"classifier": 90, "commonest": 25}, "classifier"),
        (95, {"classifier": 85, "commonest": 25}, "model"),
        (26, {"classifier": 27, "commonest": 25}, "none"),
        (5, {"commonest": 25}, "none"),
    ],
)
def test_the_simple_rivals_have_their_say(tuned, more, decision):
    players = {"base": played(3, 50), "prompt": played(15, 5), "tuned": played(tuned, 5)}
    players |= {name: played(right, 0) for name, right in more.items()}
    assert decide(players, [])[0] == decision


def test_a_rival_that_stopped_early_is_compared_on_the_tasks_that_it_played():
    decision, summary = decided(played(2, 5)[::-5], played(90, 5), base=played(4, 50)[::-4])
    assert decision == "model"
    assert "90% of 100 held-out rows" in summary


def test_questions_on_one_passage_do_not_make_a_difference_clear():
    rng, passages = random.Random(0), [str(n // 5) for n in range(100)]

    def player():
        skills = {passage: rng.choice((0.25, 0.95)) for passage in dict.fromkeys(passages)}
        return [rng.random() < skills[passage] for passage in passages]

    pairs = [(player(), player()) for _ in range(600)]
    plain, clustered = (
        sum(intervals.paired_share(*pair, clusters).sign != 0 for pair in pairs) / len(pairs)
        for clusters in (None, passages)
    )
    assert clustered <= 0.06 < 0.15 < plain


def test_a_category_that_is_the_answer_is_listed_once():
    env = with_tasks(BUDGET, [replace(task, category=BUDGET.answer_key(task)) for task in TASKS])
    assert [row["class"] for row in by_class(env, {"tuned": played(50, 1)})] == ["No", "Yes"]
