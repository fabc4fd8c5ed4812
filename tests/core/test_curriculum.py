import random
from collections import Counter

import pytest

from polymath.core.curriculum import WINDOW, Progress, TaskPool
from tests.support.toy_env import TOY, riddle


def earn(progress, rewards, threshold=0.4):
    for reward in rewards:
        progress = progress.after(reward, threshold)
    return progress


def test_a_phase_needs_a_full_window_that_reaches_the_threshold():
    assert earn(Progress(), [1.0] * (WINDOW - 1)).phase == 0
    assert earn(Progress(), [0.399] * 2 * WINDOW).phase == 0
    assert earn(Progress(), [0.4] * WINDOW).phase == 1


def test_rewards_from_an_earlier_phase_do_not_count():
    assert earn(Progress(), [1.0] * (2 * WINDOW - 1)).phase == 1
    assert earn(Progress(), [1.0] * 2 * WINDOW).phase == 2


def test_old_failures_leave_the_window():
    assert earn(Progress(), [-1.0] * 200 + [0.4] * WINDOW).phase == 1


def test_the_last_phase_never_ends():
    assert earn(Progress(3), [1.0] * 2 * WINDOW, None).phase == 3


def test_draws_follow_the_mix():
    pool, rng = TaskPool(TOY.tasks("train")), random.Random(0)
    drawn = Counter(pool.draw((60, 40, 0), rng).difficulty for _ in range(2000))
    assert drawn["hard"] == 0
    assert drawn["easy"] / 2000 == pytest.approx(0.6, abs=0.04)


def test_a_set_without_the_tier_asked_for_is_still_drawn_from():
    only = riddle("only", "hard")
    assert TaskPool([only]).draw((100, 0, 0), random.Random(0)) == only
