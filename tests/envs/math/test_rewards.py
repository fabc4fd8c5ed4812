import re

import pytest

from polymath.core.loop import replay
from polymath.core.task import Settings
from polymath.envs.math import ENVIRONMENT
from polymath.envs.math.working import condense

TASK = ENVIRONMENT.read_task({"question": "7 bags hold 6 eggs each. How many eggs?", "answer": 42})
WORKED = "The bags hold 7 * 6 = 42 eggs.\nCheck: 42 / 6 = 7.\nAnswer: 42"


def score(reply, rules="strict"):
    return replay(ENVIRONMENT, TASK, [reply], Settings(rules=rules))


@pytest.mark.parametrize(
    ("reply", "reward"),
    [
        (WORKED, 1.2),
        (WORKED.replace("Answer: 42", "Answer: 41"), 0.2),
        ("7 * 6 = 42. Answer: 42", 1),
        ("Check: yes. Answer: 42", 1),
        ("7 * 6 = 42. Check: 7 * 6 = 42", 1),
        ("Answer: 42 or 43", 1),
        ("41", 0),
    ],
)
def test_classic_pays_for_the_answer_and_for_structure(reply, reward):
    assert score(reply, "classic").reward == pytest.approx(reward)


def test_strict_pays_less_for_every_token_but_more_than_for_a_wrong_answer():
    scores = [score("Think. " * count + "Answer: 42") for count in (0, 1, 2, 50, 2000)]
    rewards = [result.reward for result in scores]
    assert rewards == sorted(set(rewards), reverse=True)
    assert rewards[0] == pytest.approx(0.4 + 0.6 * 100 / (100 + scores[0].tokens))
    assert rewards[-1] > 0.4


@pytest.mark.parametrize("reply", ["", "41", "42 or 43", WORKED.replace(": 42", ": 41")])
def test_strict_pays_nothing_for_a_wrong_or_ambiguous_answer(reply):
    assert (score(reply).reward, score(reply).outcome) == (0, "wrong")


def test_only_a_reply_without_a_number_is_a_format_error():
    assert [score(reply).format_error for reply in ("Eggs.", "41", "42")] == [True, False, False]


@pytest.mark.parametrize(
    ("reply", "checks"),
    [
        (WORKED, True),
        ("42. Let me double-check that.", True),
        ("To verify, 42 / 7 = 6.", True),
        ("**Check:** 6 * 7", True),
        ("It is 40. Wait, I made a mistake. It is 42.", True),
        ("7 * 6 = 42. Answer: 42", False),
        ("She pays by check and gets a paycheck of 42.", False),
        ("They wait 42 minutes to check in.", False),
    ],
)
def test_self_check_counts_checks_and_corrections(reply, checks):
    assert score(reply).metrics["self_check"] == checks


@pytest.mark.parametrize(
    ("reply", "short"),
    [
        (WORKED, "7*6=42"),
        ("So she fills 7 bags x 6 eggs = 42 eggs.\n#### 42\nThe answer is: 42", "7*6=42"),
        ("7 times 6 is 42, so there are 42.", "7*6=42"),
        ("\\[ 7 \\times \\$6 = \\boxed{42} \\]", "7*6=42"),
        ("The count for the 7 bags is 7 * 6 = 42. Again, 7 * 6 = 42.", "7*6=42"),
        ("Total\n= 7 * 6\n= 42", "7*6=42"),
        ("7 (bags) * 6 (eggs in each) = 42", "7*6=42"),
        ("We get (3 + 4) * 6 = 42 eggs.", "(3+4)*6=42"),
        ("First 7*12=<<7*12=84>>84\nThen 84 / 2 = 42\nA: 42", "7*12=84. 84/2=42"),
        ("50% of 84 is 42.", "50% of 84=42"),
        ("There are 7 bags. Taking 6 from all 7, we have 42.", "Taking 6 from all 7, we have 42"),
    ],
)
def test_condensing_keeps_the_working_and_the_answer(reply, short):
    assert condense(TASK, reply) == f"{short}. Answer: 42"


def test_condensing_does_not_put_a_wrong_answer_right():
    assert condense(TASK, "So 7 * 6 = 41 eggs.") == "7*6=41. Answer: 41"


def test_condensed_gold_keeps_every_step_and_earns_more():
    for task in ENVIRONMENT.tasks("validation")[:104]:
        short = condense(task, task.solution)
        steps = re.findall(r"= (\d+)", task.solution.partition("Check:")[0])
        assert set(re.findall(r"=(\d+)", short)) == set(steps)
        assert condense(task, short) == short
        before, after = (replay(ENVIRONMENT, task, [reply]) for reply in (task.solution, short))
        assert after.reward > before.reward > 0
        assert before.metrics["structured"] == 1
