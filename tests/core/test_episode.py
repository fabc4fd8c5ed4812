import json
from dataclasses import replace

import pytest

from polymath.core.episode import MAX_REPLY_CHARACTERS, Episode, Reply
from polymath.core.task import Limits, Settings
from polymath.errors import InputError
from polymath.grading.tokens import load_counter
from tests.support.toy_env import TOY, Guessing

TASK = TOY.examples[0]


def test_the_player_reads_the_instructions_then_each_observation():
    episode = Episode(TOY, TASK)
    episode.step(Reply("hint", (7, 2)))
    assert [(m.role, m.content, m.token_ids) for m in episode.messages] == [
        ("system", TOY.instructions, None),
        ("user", TASK.question, None),
        ("assistant", "hint", (7, 2)),
        ("user", f"It is {TASK.word}.", None),
    ]


def test_a_score_sums_its_turns():
    episode = Episode(TOY, TASK)
    replies = ["hint", "hint please", TASK.word]
    for reply in replies:
        episode.step(reply)
    score = episode.score()
    assert (score.outcome, score.status, score.cut_short) == ("correct", "terminated", False)
    assert score.reward == pytest.approx(0.8)
    assert score.components == {"hints": 2, "right": 1, "brief": 1}
    assert score.tokens == sum(map(load_counter().count, replies))
    assert score.metrics == {"hints": 2}


def test_an_episode_that_has_not_ended_is_unfinished():
    episode = Episode(TOY, TASK)
    assert (episode.score().outcome, episode.score().reward) == ("unfinished", 0)
    episode.step("hint")
    assert (episode.score().outcome, episode.score().status) == ("unfinished", "running")


def test_the_turn_limit_truncates():
    episode = Episode(TOY, TASK, Settings(turn_limit=1))
    episode.step("hint")
    score = episode.score()
    assert (score.outcome, score.status, score.cut_short) == ("truncated", "truncated", True)
    assert "turn limit of 1" in score.why


def test_a_broken_tool_is_an_error_with_no_reward():
    episode = Episode(TOY, TASK)
    episode.step("hint")
    episode.step("break")
    line = json.loads(json.dumps(episode.score().to_json()))
    assert (line["outcome"], line["reward"], line["why"]) == ("error", None, "The tool broke.")
    assert [turn["reward"] for turn in line["turns"]] == [-0.1, None]


def test_a_step_after_the_end_is_refused():
    episode = Episode(TOY, TASK)
    episode.step(TASK.word)
    with pytest.raises(InputError, match="has ended"):
        episode.step(TASK.word)
    assert len(episode.turns) == 1


@pytest.mark.parametrize("reply", ["hint", TASK.word])
def test_the_game_is_closed_once_however_the_episode_ends(reply):
    game = Guessing(TASK, Settings(), None)
    with Episode(replace(TOY, start=lambda *_: game), TASK) as episode:
        episode.step(reply)
    episode.close()
    assert game.closes == 1


@pytest.mark.parametrize(("cuts_off", "seen"), [(True, "hint a"), (False, "hint a b c")])
def test_later_turns_see_an_overflow_cut_off_only_where_declared(cuts_off, seen):
    limit = load_counter().count("hint a")
    episode = Episode(replace(TOY, cuts_off=cuts_off), TASK, Settings(token_limit=limit))
    turn = episode.step("hint a b c")
    assert (turn.over_limit, turn.reply) == (True, "hint a b c")
    assert episode.messages[2].content == seen
    assert not episode.step("hint a").over_limit


def test_settings_replace_the_limits_and_instructions():
    episode = Episode(TOY, TASK, Settings(token_limit=5, instructions=""))
    assert (episode.limits, episode.messages[0].content) == (Limits(5, 3), "")


@pytest.mark.parametrize("limit", [0, -1, 1.5, True, "8", 10**50])
def test_a_limit_must_be_a_small_whole_number(limit):
    with pytest.raises(InputError, match="whole number from 1"):
        Settings(token_limit=limit)


def test_an_oversized_reply_is_refused_and_costs_no_turn():
    episode = Episode(TOY, TASK)
    with pytest.raises(InputError, match="Shorten"):
        episode.step("a" * (MAX_REPLY_CHARACTERS + 1))
    assert episode.step("half \ud800").reply == "half ?"
    assert len(episode.turns) == 1
