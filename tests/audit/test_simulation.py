from dataclasses import replace
from statistics import fmean

import pytest

from polymath.audit.simulation import ROLLING_WINDOW, simulate
from polymath.core.curriculum import WINDOW
from polymath.envs import environment_names, get_environment
from polymath.errors import InputError, ScoringError
from tests.support.toy_env import TOY


@pytest.mark.parametrize("name", environment_names())
def test_more_skill_earns_more_and_the_curriculum_moves_on(name):
    env = get_environment(name)
    result = simulate(env, 500)
    early, middle, late = (fmean(result.rewards[at : at + 100]) for at in (0, 200, 400))
    assert early < middle < late
    assert result.phases[-1] == len(env.curriculum)


def test_a_seed_fixes_the_curve():
    assert simulate(TOY, 50, seed=1) == simulate(TOY, 50, seed=1)
    assert simulate(TOY, 50, seed=1).rewards != simulate(TOY, 50, seed=2).rewards


def test_a_phase_begins_when_it_is_earned_and_changes_the_tasks():
    result = simulate(TOY, 300)
    start = result.phases.index(2)
    assert fmean(result.rewards[start - WINDOW : start]) == pytest.approx(0.4)
    assert result.difficulties == ("easy",) * start + ("hard",) * (300 - start)


def test_the_rules_reach_the_scorer():
    env = replace(TOY, trainee=lambda episode, rng, skill: f"not {episode.task.word}")
    assert all(simulate(env, 50, rules="classic").correct)
    assert not any(simulate(env, 50).correct)


def test_the_json_is_labelled_and_holds_the_curve():
    line = simulate(TOY, 50).to_json()
    assert line["simulated"] is True
    assert "Simulation" in line["label"]
    assert (line["skills"][0], line["skills"][-1], len(line["phases"])) == (0, 1, 50)
    assert line["rolling_mean"][-1] == pytest.approx(fmean(line["rewards"][-ROLLING_WINDOW:]))


@pytest.mark.parametrize("episodes", [49, 501, -1, 100.5, "100", None])
def test_the_number_of_episodes_has_stated_limits(episodes):
    with pytest.raises(InputError, match="from 50 to 500"):
        simulate(TOY, episodes)


def test_an_episode_without_a_reward_stops_it():
    with pytest.raises(ScoringError, match="The tool broke"):
        simulate(replace(TOY, trainee=lambda *_: "break"), 50)
