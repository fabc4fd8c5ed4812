"""The threshold, on simulated replies whose true accuracy is known."""

import random
from statistics import fmean

import pytest

from polymath.results.handover import RISK, choose_threshold, handover, sentence


def replies(rng, count, right_at=lambda confidence: confidence, size=1):
    """`size` of them in a row share a passage, and its luck."""
    made = []
    for passage in range(count // size):
        confidence, luck = rng.random() ** 0.15, rng.random()
        outcome = "correct" if luck < right_at(confidence) else "wrong"
        shared = {"outcome": outcome, "reward": 0, "cluster": f"passage {passage}"}
        made += [shared | {"confidence": confidence - 1e-6 * n} for n in range(size)]
    return made


@pytest.mark.parametrize(("count", "size"), [(100, 1), (600, 1), (600, 5)])
def test_the_promise_is_broken_no_more_often_than_its_risk(count, size):
    rng = random.Random(0)

    def true_accuracy(threshold):  # of a calibrated player, whose confidences have this density
        power = 1 / 0.15
        return power / (power + 1) * (1 - threshold ** (power + 1)) / (1 - threshold**power)

    found = [choose_threshold(replies(rng, count, size=size), 0.9) for _ in range(100)]
    assert fmean(one is not None and true_accuracy(one) < 0.9 for one in found) <= RISK
    assert fmean(one is not None for one in found) > (0.9 if count > 100 * size * 2 else 0.1)


def test_the_least_sure_few_are_not_sure_even_where_every_row_is_right():
    rows = replies(random.Random(0), 400, lambda _: 1)
    threshold = choose_threshold(rows, 0.95)
    assert sum(row["confidence"] < threshold for row in rows) == 20


def test_a_format_error_is_never_sure():
    rows = [{**row, "confidence": 0.0} for row in replies(random.Random(0), 400, lambda _: 1)]
    assert choose_threshold(rows, 0.5) is None


def test_too_few_rows_say_how_many_it_would_take_and_those_are_enough():
    rng = random.Random(0)
    few = replies(rng, 20, lambda _: 1)
    found = handover("tuned", 0.95, few, few)
    assert (found["threshold"], found["share"], found["accuracy"]) == (None, 0, None)
    assert "about 50 validation rows, and it had 20" in sentence(found, "right")
    assert choose_threshold(replies(rng, found["rows_needed"], lambda _: 1), 0.95)


def test_a_player_that_cannot_tell_when_it_is_right_is_never_sure():
    rows = replies(random.Random(0), 600, lambda _: 0.8)
    assert "even its surest do not reach 95%" in sentence(handover("tuned", 0.95, rows, rows), "")


def test_the_figures_are_those_of_the_test_rows():
    rng = random.Random(1)
    validation, test = replies(rng, 600), replies(rng, 300)
    found = handover("tuned", 0.9, validation, test)
    sure = [row["outcome"] == "correct" for row in test if row["confidence"] >= found["threshold"]]
    expected = (len(sure) / 300, fmean(sure))
    assert (found["share"], found["accuracy"]) == pytest.approx(expected, abs=1e-4)
    assert found["curve"][-1]["share"] == 1
