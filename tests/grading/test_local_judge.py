"""The real entailment model, as a second opinion."""

import pytest

from polymath.api import Settings, get_environment, score_row
from polymath.grading import local_judge
from polymath.grading.live_judge import choose_judge
from tests.support.command import jsonl, polymath

LOCAL = Settings(judge=choose_judge("local"))


def score(question, answer, reply, settings=LOCAL):
    row = {"question": question, "answer": answer, "reply": reply, "reply_format": "plain"}
    return score_row(get_environment("budget"), row, settings)


def test_it_accepts_a_synonym_that_the_rules_cannot_match():
    row = {"question": "What do you drive?", "answer": "automobile", "reply_format": "plain"}
    rows = jsonl({**row, "reply": "car"}, {**row, "reply": "banana"})
    for judge, outcomes in (("keyword", ["wrong", "wrong"]), ("local", ["correct", "wrong"])):
        ran = polymath("score", "--env", "budget", "--judge", judge, "-", "--json", stdin=rows)
        assert [line["outcome"] for line in ran.lines] == outcomes


@pytest.mark.parametrize(
    ("answer", "reply"),
    [
        ("automobile", "Maybe a car."),
        ("automobile", "car, bus, van"),
        ("automobile", "not a car"),
        ("automobile", "car. That is wrong."),
        ("automobile", "automobilewick"),
        ("automobile", "automobile or bus"),
        ("sports car", "car"),
        ("8", "about nine"),
    ],
)
def test_it_is_not_asked_about_what_the_rules_have_decided(monkeypatch, answer, reply):
    monkeypatch.setattr(local_judge, "_entailment", lambda *pair: 1.0)
    assert score("What do you drive?", "automobile", "van").correct
    assert not score("What do you drive?", answer, reply).correct


def test_a_model_that_cannot_be_loaded_is_an_error_and_no_wrong_answer(monkeypatch, tmp_path):
    monkeypatch.setattr(local_judge, "MODEL", str(tmp_path))
    local_judge._model.cache_clear()
    failed = score("What do you ride?", "bicycle", "a pushbike")
    assert (failed.outcome, failed.reward) == ("error", None)
    assert "keyword judge" in failed.why
