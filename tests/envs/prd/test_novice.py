import random
from statistics import fmean

from polymath.core.episode import Episode
from polymath.core.loop import ScriptedPolicy, play, scripted
from polymath.core.task import MAX_TOKEN_LIMIT, Settings
from polymath.envs import get_environment
from polymath.envs.prd.actions import SUBMIT

ENV = get_environment("prd")


def played(policy):
    settings = Settings(token_limit=MAX_TOKEN_LIMIT)
    episodes = [Episode(ENV, task, settings) for task in ENV.tasks("train")[:120]]
    play(episodes, policy)
    return episodes


def test_the_novice_keeps_the_protocol_and_leaves_length_and_accuracy_to_learn():
    novice = played(ScriptedPolicy("novice", ENV.novice, random.Random(0)))
    gold = played(scripted(ENV, "gold"))
    assert all(episode.turns[-1].result.action == SUBMIT for episode in novice)
    assert 0.4 < fmean(episode.score().correct for episode in novice) < 0.8
    wordy, brief = (fmean(e.score().tokens for e in episodes) for episodes in (novice, gold))
    assert wordy > 1.5 * brief
    for episode in novice:
        final = episode.turns[-1].reply
        assert any(c.stated[1:] in final for c in episode.task.constraints), "keywords alone"
