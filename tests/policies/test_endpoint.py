import threading

import pytest

from polymath.core.episode import Episode
from polymath.core.loop import play
from polymath.errors import PolicyError
from polymath.policies.endpoint import EndpointPolicy
from tests.support.chat_server import ChatServer, Raw
from tests.support.toy_env import TOY

TASKS = TOY.tasks("test")[:4]


def episodes():
    return [Episode(TOY, task) for task in TASKS]


def test_a_batch_is_asked_at_once_and_each_reply_reaches_its_own_episode():
    everyone = threading.Barrier(len(TASKS), timeout=10)

    def ask_then_repeat(body):
        everyone.wait()
        last = body["messages"][-1]["content"]
        return last.removeprefix("It is ").rstrip(".") if last.startswith("It is") else "hint"

    heard = {}
    with ChatServer(ask_then_repeat) as server:
        scores = play(episodes(), EndpointPolicy("tiny", server.url), heard.__setitem__)
    assert all(score.correct for score in scores)
    assert heard == {place: task.word for place, task in enumerate(TASKS)}
    last = server.requests[-1].body
    assert (last["temperature"], last["max_tokens"]) == (0, TOY.limits(TASKS[0]).tokens + 1)
    assert [m["role"] for m in last["messages"]] == ["system", "user", "assistant", "user"]


@pytest.mark.parametrize(("key", "header"), [("", None), ("own", "Bearer own")])
def test_it_sends_its_own_key_and_no_other(monkeypatch, key, header):
    for name in ("HF_TOKEN", "POLYMATH_JUDGE_KEY", "OPENAI_API_KEY"):
        monkeypatch.setenv(name, "not-for-this-host")
    monkeypatch.setenv("POLYMATH_POLICY_KEY", key)
    with ChatServer("pass") as server:
        EndpointPolicy("tiny", server.url).reply(episodes())
    assert {sent.authorization for sent in server.requests} == {header}


def test_its_name_shows_the_model_and_host_but_no_password():
    assert EndpointPolicy("tiny", "http://me:pw@localhost:1/v1").name == "tiny at localhost:1"


def test_a_model_that_spent_its_tokens_thinking_gives_an_empty_reply():
    with ChatServer(Raw(200, '{"choices": [{"message": {"content": null}}]}')) as server:
        assert EndpointPolicy("tiny", server.url).reply(episodes()[:1])[0].text == ""


def test_a_failure_is_a_policy_error_and_never_a_wrong_answer():
    with ChatServer("pass", 401) as server, pytest.raises(PolicyError, match="401"):
        play(episodes(), EndpointPolicy("tiny", server.url))
