import threading
from dataclasses import replace

import pytest

from polymath.core.episode import Episode
from polymath.core.loop import ScriptedPolicy, advance, play, replay, scripted
from polymath.core.task import Settings
from polymath.errors import InputError
from tests.support.toy_env import TOY

TASKS = TOY.tasks("train")[:3]


def test_episodes_of_different_lengths_keep_their_places():
    def script(episode, rng):
        return "hint" if len(episode.turns) < TASKS.index(episode.task) else episode.task.word

    heard = []
    episodes = [Episode(TOY, task) for task in TASKS]
    scores = play(episodes, ScriptedPolicy("slow", script), lambda *said: heard.append(said))
    assert [score.reward for score in scores] == pytest.approx([1.0, 0.9, 0.8])
    assert heard[3:] == [(1, TASKS[1].word), (2, "hint"), (2, TASKS[2].word)]


def test_advance_plays_one_turn_and_skips_what_has_ended():
    ended, running = Episode(TOY, TASKS[0]), Episode(TOY, TASKS[1])
    ended.step("wrong")
    advance([ended, running], scripted(TOY, "stuck"))
    assert (len(ended.turns), len(running.turns), running.done) == (1, 1, False)


def test_cancelling_from_on_text_closes_every_episode():
    def cancel(place, text):
        raise TimeoutError

    episodes = [Episode(TOY, task) for task in TASKS]
    with pytest.raises(TimeoutError):
        play(episodes, scripted(TOY), cancel)
    for episode in episodes:
        with pytest.raises(InputError, match="has ended"):
            episode.step("hint")


def test_a_remote_judge_hears_a_group_at_once():
    everyone = threading.Barrier(len(TASKS), timeout=10)

    class Waiting:
        remote = decisive = True

        def review(self, case, offline):
            everyone.wait()
            return offline

    episodes = [Episode(TOY, task, Settings(judge=Waiting())) for task in TASKS]
    assert all(score.correct for score in play(episodes, scripted(TOY)))


def test_replay_stops_at_the_end_and_agrees_with_live_play():
    [live] = play([Episode(TOY, TASKS[0])], scripted(TOY))
    assert replay(TOY, TASKS[0], [TASKS[0].word, "break"]) == live


def test_a_seed_fixes_a_scripted_player():
    env = replace(TOY, players={"dice": lambda episode, rng: str(rng.random())})
    first, again, other = (
        scripted(env, "dice", seed).reply([Episode(env, TASKS[0])]) for seed in (1, 1, 2)
    )
    assert first == again != other
