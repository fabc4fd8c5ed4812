import pytest

from polymath.core.episode import Episode
from polymath.core.loop import play, replay, replayed, scripted
from polymath.core.prompting import Prompting
from polymath.core.task import Settings
from polymath.envs import get_environment
from polymath.errors import InputError
from polymath.results.records import to_record
from polymath.results.rescoring import rescore

BUDGET = get_environment("budget")
PLAIN = Prompting("plain", "You work at a help desk.").applied_to(BUDGET)
TASK = BUDGET.read_task({"question": "What is the capital of Peru?", "answer": "Lima"})


def test_a_system_prompt_keeps_the_games_format_unless_replies_are_plain():
    tagged = Prompting(system_prompt="You work at a help desk.").applied_to(BUDGET)
    assert tagged.instructions == f"You work at a help desk.\n\n{BUDGET.instructions}"
    assert Episode(PLAIN, TASK).messages[0].content == "You work at a help desk."


def test_a_plain_reply_earns_by_being_right_and_brief():
    replies = ("Lima", "Lima. It is a large city on the coast.", "not Lima")
    short, long, wrong = (replay(PLAIN, TASK, [reply]) for reply in replies)
    assert short.reward > long.reward > 0.5
    assert wrong.reward <= 0
    assert short.tokens == Settings().counter.count("Lima")


def test_tags_cannot_hide_text_in_a_plain_reply():
    assert replay(PLAIN, TASK, ["Cusco <answer>Lima</answer>"]).outcome == "wrong"
    assert replay(PLAIN, TASK, ["<answer>Lima</answer>"]).correct


def test_the_gold_player_wins_without_tags_and_its_episodes_rescore():
    episodes = [Episode(PLAIN, task) for task in PLAIN.tasks("train")[::10]]
    assert all(score.correct for score in play(episodes, scripted(PLAIN)))
    assert not any("<" in episode.turns[0].reply for episode in episodes)
    record = to_record(replayed(PLAIN, TASK, ["Lima"], Settings()), "someone")
    assert rescore([record], "strict")[0]["reward"] == record["reward"] > 0.9


def test_an_environment_without_a_plain_format_says_so():
    with pytest.raises(InputError, match="no plain reply format"):
        Prompting("plain").applied_to(get_environment("prd"))


def test_a_plain_reply_shows_no_figures_of_tags():
    score = replay(PLAIN, TASK, ["Lima"])
    assert (score.metrics, score.turns[0].result.blocks) == ({}, ())
