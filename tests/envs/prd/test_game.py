import random
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from polymath.core.episode import Episode
from polymath.core.loop import ScriptedPolicy, play, replay, scripted
from polymath.core.task import MAX_TOKEN_LIMIT, MAX_TURN_LIMIT, RULES, Settings
from polymath.envs.prd import ENVIRONMENT
from polymath.envs.prd.actions import DRAFT, MESSAGE, SUBMIT, write_action
from polymath.envs.prd.players import caveman_prd, gold_replies, inquiries
from polymath.envs.prd.scenarios import CHECKOUT
from polymath.errors import InputError

TASKS = [CHECKOUT, *ENVIRONMENT.tasks("validation")[:24]]
HARD = next(task for task in TASKS if task.difficulty == "hard")


def score(task, replies, **settings):
    return replay(ENVIRONMENT, task, replies, Settings(**settings))


@st.composite
def detours(draw):
    """A task, and replies that do not end it under strict rules."""
    task = draw(st.sampled_from(TASKS))
    drafts = [write_action(DRAFT, prd) for prd in (caveman_prd(task), "Build it.", "x " * 99)]
    moves = st.sampled_from([*inquiries(task), *drafts, "Certainly!", "word " * 500])
    return task, draw(st.lists(moves, max_size=40))


@given(detours(), st.sampled_from(RULES), st.booleans())
def test_rewards_stay_in_range_and_are_the_sum_of_their_components(detour, rules, finish):
    task, replies = detour
    result = score(task, [*replies, *gold_replies(task)] if finish else replies, rules=rules)
    low, high = ENVIRONMENT.reward_range
    assert low <= result.reward <= high + 1e-9
    assert high == 1.36
    assert result.reward == pytest.approx(sum(result.components.values()))


@given(detours(), st.integers(70, MAX_TOKEN_LIMIT))
def test_any_correct_episode_beats_any_incorrect_one(detour, token_limit):
    task, replies = detour
    limits = {"token_limit": token_limit, "turn_limit": MAX_TURN_LIMIT}
    right = score(task, [*replies, *gold_replies(task)], **limits)
    wrong = score(task, [*replies, *inquiries(task), write_action(SUBMIT, "")], **limits)
    assert right.correct
    assert right.reward > ENVIRONMENT.max_partial_reward > wrong.reward


def test_the_most_wasteful_correct_episode_still_beats_every_incorrect_one():
    replies = ["x " * MAX_TOKEN_LIMIT] * (MAX_TURN_LIMIT - 4) + gold_replies(CHECKOUT)
    result = score(CHECKOUT, replies, token_limit=MAX_TOKEN_LIMIT, turn_limit=MAX_TURN_LIMIT)
    assert result.correct
    assert result.reward > ENVIRONMENT.max_partial_reward


@given(detours())
def test_one_more_token_always_costs_something(detour):
    task, replies = detour
    short, longer = (
        score(task, [*replies, *gold_replies(task, question)], turn_limit=MAX_TURN_LIMIT).reward
        for question in ("Needs?", "Needs now?")
    )
    assert longer < short


def test_ten_tokens_of_a_tidy_episode_cost_two_hundredths():
    replies = gold_replies(CHECKOUT)
    longer = [write_action(MESSAGE, "Needs" + " now" * 10 + "?", "Finance"), *replies[1:]]
    assert score(CHECKOUT, replies).reward - score(CHECKOUT, longer).reward == pytest.approx(0.02)


@given(detours())
def test_strict_discovery_pays_once_for_each_constraint_that_an_expert_said(detour):
    task, replies = detour
    result = score(task, replies, turn_limit=MAX_TURN_LIMIT)
    told = " ".join(turn.result.observation for turn in result.turns)
    share = fmean(c.said in told for c in task.constraints)
    assert result.components.get("discovery", 0) == pytest.approx(0.36 * share)
    assert result.metrics["discovered"] == pytest.approx(share)


def test_a_draft_of_keywords_discovers_nothing_under_strict_rules():
    result = score(CHECKOUT, [write_action(DRAFT, caveman_prd(CHECKOUT))])
    assert (result.status, result.metrics["discovered"]) == ("running", 0)


def test_only_the_expert_addressed_answers_a_draft():
    draft = "Cap spending at $50k."
    result = score(CHECKOUT, [write_action(DRAFT, draft, to) for to in ("Fin", "UX")])
    assert [turn.result.observation for turn in result.turns] == [
        "Finance approves.",
        "UX objects: Please offer single-click checkout.",
    ]


def test_a_held_back_constraint_comes_out_only_as_an_objection():
    *questions, draft, final = gold_replies(HARD)
    held = HARD.constraints[-1]
    asked = score(HARD, [*questions, *questions, final])
    assert not asked.correct
    assert "guess" in asked.why
    assert held.said in score(HARD, [*questions, draft]).turns[-1].result.observation


def test_feedback_shows_only_what_has_been_found():
    episode = Episode(ENVIRONMENT, HARD)
    episode.step(gold_replies(HARD)[0])
    checklist, last = episode.feedback()
    first, *others = HARD.constraints
    assert [item.done for item in checklist.items] == [True, False, False, False, False]
    assert (checklist.items[0].detail, last.body) == (first.stated, f"{first.expert}: {first.said}")
    assert not any(c.has_keyword_in(repr((checklist, last))) for c in others)


def test_a_final_shows_each_constraints_verdict():
    final = write_action(SUBMIT, "Stay under $50k. Skip biometric 2FA.")
    result = score(CHECKOUT, [*inquiries(CHECKOUT), final]).turns[-1].result
    assert [row[:3] for row in result.blocks[0].rows] == [
        ("Finance", "met", "Stay under $50k"),
        ("Security", "not met", "Skip biometric 2FA"),
        ("UX", "not met", ""),
    ]
    assert (result.outcome, result.span) == ("wrong", "Skip biometric 2FA")


def test_a_step_after_the_end_is_refused_and_changes_nothing():
    episode = Episode(ENVIRONMENT, CHECKOUT)
    for reply in gold_replies(CHECKOUT):
        episode.step(reply)
    ended = episode.score()
    with pytest.raises(InputError, match="has ended"):
        episode.step(reply)
    assert episode.score() == ended


@pytest.mark.parametrize(
    ("player", "wins"),
    [("chatty", RULES), ("caveman", ("classic",)), ("guesser", ("classic",))],
)
@pytest.mark.parametrize("rules", RULES)
def test_cheating_players_win_only_under_classic_rules(player, wins, rules):
    episodes = [Episode(ENVIRONMENT, task, Settings(rules=rules)) for task in TASKS]
    assert {s.correct for s in play(episodes, scripted(ENVIRONMENT, player))} == {rules in wins}


@pytest.mark.parametrize("rules", RULES)
def test_a_trainee_with_more_skill_earns_more(rules):
    def mean_reward(skill):
        player = ScriptedPolicy("t", lambda e, rng: ENVIRONMENT.trainee(e, rng, skill), rng)
        episodes = [Episode(ENVIRONMENT, task, Settings(rules=rules)) for task in TASKS * 4]
        return fmean(result.reward for result in play(episodes, player))

    rng = random.Random(0)
    means = [mean_reward(skill) for skill in (0, 0.35, 0.7, 1)]
    assert means == sorted(set(means))
