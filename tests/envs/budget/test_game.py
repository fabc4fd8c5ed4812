"""Bad input, threads, and episodes that are saved and scored again."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from polymath.core.episode import Episode
from polymath.core.loop import replay
from polymath.core.task import RULES, Settings
from polymath.envs.budget import ENVIRONMENT
from polymath.envs.budget.envelope import write
from polymath.errors import InputError
from polymath.results.records import to_record
from polymath.results.scoring import score_row

ROW = {"question": "What is the capital of Italy?", "answer": "Rome"}
TASK = ENVIRONMENT.read_task(ROW)

both_rules = pytest.mark.parametrize("settings", [Settings(rules=r) for r in RULES], ids=RULES)


@both_rules
@pytest.mark.parametrize("budget", ["", " ", "-5", "1.5", "1e3", "ten", "٣", "²"])
def test_a_budget_that_is_not_digits_is_a_format_error_that_says_so(settings, budget):
    score = replay(ENVIRONMENT, TASK, [write(budget, "Rome")], settings)
    assert (score.outcome, score.reward, score.format_error) == ("bad_format", -1, True)
    assert "whole number from 1 to 200" in score.why


@both_rules
@pytest.mark.parametrize(("budget", "clamped"), [("0", 1), ("201", 200), ("0" * 50 + "999", 200)])
def test_a_budget_out_of_range_is_clamped(settings, budget, clamped):
    score = replay(ENVIRONMENT, TASK, [write(budget, "Rome")], settings)
    assert score.correct
    assert score.why.endswith(f"clamped to {clamped}.")


@both_rules
def test_a_budget_of_five_thousand_digits_is_too_long(settings):
    score = replay(ENVIRONMENT, TASK, [write("9" * 5000, "Rome")], settings)
    assert (score.outcome, score.reward) == ("too_long", -1)


def test_a_megabyte_of_answer_falls_off_a_cliff_with_a_short_reason():
    answer = "The capital of Italy is Rome, as everybody knows. " * 20_000
    score = replay(ENVIRONMENT, TASK, [write(20, answer)])
    assert score.outcome in ("repetition", "too_long")
    assert score.reward == -1
    assert len(score.why) < 200


@both_rules
@given(st.text(st.characters(exclude_categories=())), st.booleans())
def test_any_text_gets_a_score(settings, text, wrapped):
    score = replay(ENVIRONMENT, TASK, [write(20, text) if wrapped else text], settings)
    assert -1 <= score.reward <= 1
    assert score.status == "terminated"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"question": " "}, "needs a question"),
        ({"answer": None}, "needs an answer"),
        ({"answer": [" "]}, "answer is empty"),
        ({"answer": "{", "answer_type": "json"}, "cannot be read as its answer_type"),
        ({"answer": float("nan")}, "must be text"),
        ({"answer": "x" * 40_000}, "Shorten"),
        ({"keywords": ["city"]}, "not both"),
        ({"answer": None, "keywords": "city"}, "must be a list"),
        ({"difficulty": "cruel"}, "easy, medium or hard"),
    ],
)
def test_a_bad_task_is_refused_with_the_way_out(change, message):
    with pytest.raises(InputError, match=message):
        ENVIRONMENT.read_task(ROW | change)


def test_threads_give_the_scores_that_one_thread_does():
    tasks = ENVIRONMENT.tasks("validation")
    pairs = [(task, other) for n, task in enumerate(tasks) for other in (task, tasks[n - 1])]

    def line(pair):
        return replay(ENVIRONMENT, pair[0], [write(20, pair[1].key.example)]).to_json()

    with ThreadPoolExecutor(8) as pool:
        threaded = list(pool.map(line, pairs))
    assert threaded == list(map(line, pairs))
    assert {"correct", "wrong"} <= {scored["outcome"] for scored in threaded}


def rescores_the_same(task, answer, settings):
    episode = Episode(ENVIRONMENT, task, settings)
    episode.step(write(20, answer))
    saved = json.loads(json.dumps(to_record(episode, "a person")))
    return score_row(ENVIRONMENT, saved, settings).to_json() == episode.score().to_json()


@both_rules
@pytest.mark.parametrize(
    "row",
    [
        ROW,
        {"question": "What is 1 / 4?", "answer": 0.25, "difficulty": "hard"},
        {"question": "Why are there tides?", "keywords": ["moon", ["pull", "gravit"]]},
    ],
)
def test_a_saved_episode_of_a_users_task_scores_the_same_again(settings, row):
    task = ENVIRONMENT.read_task(row)
    assert ENVIRONMENT.read_task(ENVIRONMENT.write_task(task)) == task
    for answer in ("Rome", "0.25", "The Moon pulls the sea.", "The Moon does it."):
        assert rescores_the_same(task, answer, settings)


def test_a_saved_episode_of_any_bank_task_scores_the_same_again():
    tasks, settings = ENVIRONMENT.all_tasks(), Settings()
    assert [t.id for t in tasks if not rescores_the_same(t, t.key.example, settings)] == []


@pytest.mark.parametrize(("limit", "blamed"), [(8, True), (64, False)])
def test_an_unfinished_reply_is_blamed_on_the_limit_only_if_it_reached_it(limit, blamed):
    episode = Episode(ENVIRONMENT, ENVIRONMENT.tasks("test")[0], Settings(token_limit=limit))
    episode.step("<budget>60</budget><answer>To find it, we first need to")
    assert episode.score().outcome == "bad_format"
    assert (f"limit of {limit} tokens" in episode.score().why) == blamed
