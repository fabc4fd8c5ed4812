from dataclasses import replace

import pytest

from polymath.core.task import Settings
from polymath.errors import InputError
from polymath.results.scoring import score_row
from tests.support.toy_env import TOY

WORD = TOY.examples[0].word
OWN = {"question": "Mine?", "answer": "own"}


@pytest.mark.parametrize(
    "row",
    [
        {"task": "first", "reply": WORD},
        {"task": " first ", "reply": WORD},
        {"task": "first", "replies": ["hint", WORD], "reward": -5, "outcome": "wrong"},
        {"task": "first", "question": "Only a label", "reply": WORD, "replies": None},
        {**OWN, "reply": "own"},
        {**OWN, "task": "first", "reply": "own", "replies": ["own"]},
    ],
)
def test_a_row_names_its_task_or_brings_its_own(row):
    assert score_row(TOY, row).correct


def test_an_environment_without_task_rows_goes_by_the_id_alone():
    env = replace(TOY, read_task=None)
    assert score_row(env, {**OWN, "task": "first", "reply": WORD}).correct
    with pytest.raises(InputError, match='"task": "first"'):
        score_row(env, {**OWN, "reply": "own"})


@pytest.mark.parametrize(("limit", "turns"), [(1, 1), (1.0, 1), ("1", 1), (None, 2), ("", 2)])
def test_a_rows_limit_replaces_the_one_in_the_settings(limit, turns):
    row = {"task": "first", "replies": ["hint"] * 3, "turn_limit": limit}
    assert len(score_row(TOY, row, Settings(turn_limit=2)).turns) == turns


def test_replies_after_the_end_are_not_played_and_the_score_says_so():
    score = score_row(TOY, {"task": "first", "replies": ["miss", WORD, WORD]})
    assert score.outcome == "wrong"
    assert score.why == "It was compared (2 replies after the end were not played)."


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"reply": None}, "has no reply"),
        ({"reply": 8}, "raw text"),
        ({"reply": None, "replies": [{"action": "msg"}]}, "raw text"),
        ({"reply": None, "replies": "a"}, "must be a list"),
        ({"replies": ["b"]}, "Keep one"),
        ({"reply": None, "replies": ["a" * 1_000_001] * 2}, "characters in all"),
        ({"task": ["first"]}, "has no task"),
        *(({"token_limit": bad}, "token limit") for bad in (0, 2.5, "many", True, [1], "9" * 5000)),
    ],
)
def test_a_bad_row_is_refused_with_its_cause(fault, cause):
    with pytest.raises(InputError, match=cause):
        score_row(TOY, {"task": "first", "reply": "a", **fault})
