import asyncio
import json
import signal
import subprocess
import sys
import threading
import time
from email.utils import formatdate

import pytest

from polymath.core.episode import Episode
from polymath.core.loop import play
from polymath.core.task import Settings
from polymath.envs.math import ENVIRONMENT as MATH
from polymath.errors import PolicyError
from polymath.grading import chat
from polymath.policies.endpoint import EndpointPolicy
from polymath.results.evaluation import BATCH
from polymath.runs.storage import read_lines
from tests.support.chat_server import HANG, ChatServer, Raw
from tests.support.command import polymath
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


def completion(content, tokens=None, finish="stop", **more):
    choice = {"message": {"content": content, **more}, "finish_reason": finish}
    return Raw(200, json.dumps({"choices": [choice], "usage": {"completion_tokens": tokens}}))


@pytest.mark.parametrize(
    ("answer", "reply", "tokens", "cut_short"),
    [
        (completion("Answer: 4", 57), "Answer: 4", 56, False),  # less its end token
        (completion("Answer: 4"), "Answer: 4", 4, False),
        (completion("4", 1), "4", 1, False),
        (completion("Answer: 4", 10**400), "Answer: 4", 4, False),
        (completion("Answer: 4", 101), "Answer: 4", 100, False),
        (completion("Answer: 4", 5, "length"), "Answer: 4", 5, True),
        (completion("4", 30, reasoning_content="Hm."), "<think>Hm.</think>4", 29, False),
        (completion(None, 101, "length", reasoning="Hm, 4"), "<think>Hm, 4", 101, True),
    ],
)
def test_tokens_and_endings_are_the_servers_own(answer, reply, tokens, cut_short):
    episode = Episode(MATH, MATH.tasks("test")[0], Settings(token_limit=100))
    with ChatServer(answer) as server:
        (score,) = play([episode], EndpointPolicy("tiny", server.url))
    assert (score.turns[0].reply, score.tokens, score.cut_short) == (reply, tokens, cut_short)


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (['{"city": "Köln", "n": 2}'], '{"name":"f","arguments":{"city":"Köln","n":2}}'),
        (["", {"n": 1}], '[{"name":"f","arguments":{}},{"name":"f","arguments":{"n":1}}]'),
        (["{oops"], '{"name":"f","arguments":"{oops"}'),
        ([], "Calling."),
    ],
)
def test_tool_calls_become_the_replys_text(arguments, text):
    calls = [{"id": "1", "function": {"name": "f", "arguments": one}} for one in arguments]
    with ChatServer(completion("Calling.", 9, "tool_calls", tool_calls=calls)) as server:
        assert EndpointPolicy("tiny", server.url).reply(episodes()[:1])[0].text == text


def test_thinking_is_asked_for_and_sampled_with_a_seed():
    with ChatServer("pass") as server:
        EndpointPolicy("m", server.url).reply([Episode(TOY, TASKS[0], Settings(thinking=True))])
    body = server.requests[0].body
    assert (body["temperature"], body["seed"], body["reasoning_effort"]) == (0.6, 0, "medium")
    assert body["chat_template_kwargs"] == {"enable_thinking": True}


def test_a_slow_endpoint_is_named_while_it_is_waited_for(monkeypatch, caplog):
    monkeypatch.setattr(chat, "_SECONDS_BETWEEN_LINES", 0.2)
    with ChatServer(lambda _: time.sleep(0.5) or "pass") as server, caplog.at_level("INFO"):
        EndpointPolicy("tiny", server.url).reply(episodes())
    assert "Waiting for tiny at 127.0.0.1" in caplog.text
    assert "4 of 4 still to come" in caplog.text


@pytest.mark.parametrize(
    ("answer", "flags", "told"),
    [
        (Raw(429, headers={"Retry-After": "200"}), ["--policy", "openai:m@{}"], "pause of 200 s"),
        (HANG, ["--policy", "script:gold", "--rubric", "It is polite."], None),
    ],
    ids=["player", "judge"],
)
def test_ctrl_c_ends_an_evaluation_that_waits_on_a_server(monkeypatch, answer, flags, told):
    with ChatServer(answer) as server:
        monkeypatch.setenv("POLYMATH_JUDGE_URL", server.url)
        monkeypatch.setenv("POLYMATH_JUDGE_TIMEOUT", "200")
        command = [sys.executable, "-m", "polymath", "eval", "--env", "budget"]
        process = subprocess.Popen(
            [*command, *(flag.format(server.url) for flag in flags)],
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        with process:
            try:
                while len(server.requests) < 8 and process.poll() is None:
                    time.sleep(0.02)
                assert not told or told in process.stderr.readline()
                process.send_signal(signal.SIGINT)
                assert (process.wait(10), process.stderr.read()) == (130, "")
            finally:
                process.kill()


def test_what_a_reasoning_model_refuses_is_left_out_from_then_on():
    def reasoning_model(body):
        refused = [name for name in ("max_tokens", "temperature") if name in body]
        error = {"error": {"message": f"Unsupported parameter: {refused[:1]}."}}
        return Raw(400, json.dumps(error)) if refused else "pass"

    with ChatServer(reasoning_model) as server:
        policy = EndpointPolicy("tiny", server.url)
        assert [policy.reply(episodes()[:1])[0].text for _ in range(2)] == ["pass", "pass"]
    assert len(server.requests) == 4
    assert server.requests[-1].body["max_completion_tokens"] == TOY.limits(TASKS[0]).tokens + 1


@pytest.mark.parametrize("header", [lambda: "20", lambda: formatdate(time.time() + 20)])
def test_a_long_retry_after_is_waited_out(monkeypatch, header):
    pauses = []
    monkeypatch.setattr(chat, "sleep", lambda pause: asyncio.sleep(0, pauses.append(pause)))
    with ChatServer(Raw(429, headers={"Retry-After": header()}), "pass") as server:
        assert EndpointPolicy("tiny", server.url).reply(episodes()[:1])[0].text == "pass"
    assert pauses == [pytest.approx(20, abs=5)]


@pytest.mark.parametrize("named", [True, False])
def test_an_evaluation_that_fails_keeps_its_finished_batches(tmp_path, named):
    save = ["--save", tmp_path / "kept.jsonl"] * named
    with ChatServer(*["Answer: 4"] * BATCH, 401) as server:
        ran = polymath("eval", "--env", "math", "--policy", f"openai:m@{server.url}", *save)
    (kept,) = tmp_path.rglob("*.jsonl")
    assert (ran.code, len(read_lines(kept)), str(kept) in ran.err) == (1, BATCH, True)
