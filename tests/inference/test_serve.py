"""`polymath serve` in a process of its own, through the `openai` package."""

import asyncio
import json
import logging
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import openai
import pytest
from starlette.testclient import TestClient

from polymath.inference.predictor import Prediction, Predictor
from polymath.serving import completions
from polymath.serving.access import Access
from polymath.serving.load import Batches, Busy
from tests.support.chat_server import ChatServer, Raw, free_port
from tests.support.command import polymath
from tests.support.depot import TOOLS, asking
from tests.support.programs import serving

CHUNKS = [{"choices": [{"index": 0, "delta": {"content": word}}]} for word in ("From ", "afar.")]


def larger_model(body):
    if "fail" in json.dumps(body):
        return 500
    if not body.get("stream"):
        return "From afar."
    events = "".join(f"data: {event}\n\n" for event in [*map(json.dumps, CHUNKS), "[DONE]"])
    return Raw(200, events, {"Content-Type": "text/event-stream"})


@pytest.fixture(scope="module")
def served(caller):
    port = free_port()
    with ChatServer(larger_model) as fallback:
        command = [sys.executable, "-m", "polymath", "serve", caller.path, "--port", port]
        command += ["--fallback", f"openai:big@{fallback.url}"]
        variables = {**os.environ, "POLYMATH_POLICY_KEY": "for-the-fallback"}
        with (
            serving(command, port, "/v1/models", env=variables) as url,
            openai.OpenAI(base_url=f"{url}/v1", api_key="the-clients", max_retries=0) as client,
        ):
            yield client, fallback


@pytest.fixture(scope="module")
def sure(caller):
    """Door numbers, each with its tool."""
    records = sorted(caller.evaluations()["final"], key=lambda record: -record["confidence"])[:8]
    return {int(r["question"].split()[1]): json.loads(r["expected_reply"])["name"] for r in records}


def test_sure_requests_are_answered_here_as_tool_calls_each_with_its_own(served, sure):
    client, fallback = served
    before, (model,) = len(fallback.requests), client.models.list().data

    def ask(number):
        return client.chat.completions.create(model="any", messages=asking(number), tools=TOOLS)

    with ThreadPoolExecutor(8) as pool:
        responses = [*pool.map(ask, sure)]
    calls = [response.choices[0].message.tool_calls[0].function for response in responses]
    assert [(call.name, call.arguments) for call in calls] == [
        (name, "{}") for name in sure.values()
    ]
    marks = {(r.model, r.choices[0].finish_reason, r.polymath["answered_by"]) for r in responses}
    assert (marks, len(fallback.requests)) == ({(model.id, "tool_calls", "tuned")}, before)


@pytest.mark.parametrize(
    "change",
    [
        {"messages": [{"role": "user", "content": "Qui a écrit Hamlet, et quand ? 12 + 13"}]},
        {"system": "You are a poet."},
        {"tools": TOOLS[:1]},
        {"tool_choice": "none"},
        {"max_tokens": 2},
        {"messages": [{"role": "user", "content": [{"type": "image_url", "image_url": {}}]}]},
    ],
    ids=["unlike the file", "prompt", "tools", "no call", "no room", "image"],
)
def test_the_rest_go_to_the_fallback_as_they_came(served, sure, change):
    client, fallback = served
    change = dict(change)
    messages = asking(next(iter(sure)), *filter(None, [change.pop("system", None)]))
    body = {"model": "any", "messages": messages, "tools": TOOLS, "temperature": 0.3, **change}
    response = client.chat.completions.create(**body)
    assert response.choices[0].message.content == "From afar."
    assert (response.polymath["answered_by"], response.polymath["sure"]) == ("fallback", False)
    assert fallback.requests[-1].body == {**body, "model": "big"}
    assert fallback.requests[-1].authorization == "Bearer for-the-fallback"


def test_both_stream(served, sure):
    create, (number, name) = served[0].chat.completions.create, next(iter(sure.items()))
    own = [*create(model="any", messages=asking(number), stream=True)]
    assert own[0].choices[0].delta.tool_calls[0].function.name == name
    assert own[-1].choices[0].finish_reason == "tool_calls"
    other = [*create(model="any", messages=asking(number, "Be a poet."), stream=True)]
    assert "".join(chunk.choices[0].delta.content for chunk in other) == "From afar."
    assert {chunk.polymath["answered_by"] for chunk in other} == {"fallback"}


def test_a_failing_fallback_and_a_bad_request_are_errors_that_clients_know(served):
    with pytest.raises(openai.InternalServerError, match="The fallback did not reply"):
        served[0].chat.completions.create(model="any", messages=asking(1, "Please fail."))
    with pytest.raises(openai.BadRequestError, match="messages"):
        served[0].chat.completions.create(model="any", messages=[])


def test_a_page_in_a_browser_cannot_reach_it(served):
    for headers in ({"Origin": "http://other.test"}, {"Host": "rebound.test"}):
        response = httpx.get(f"{served[0].base_url}models", headers=headers, trust_env=False)
        assert response.status_code == 401


def test_with_no_fallback_it_answers_and_marks_and_a_token_guards_it(sorter):
    app = completions.app(Predictor(sorter), None, Access("0.0.0.0", "secret"))
    body = {"messages": [{"role": "user", "content": "Who wrote Hamlet?"}]}
    with TestClient(app) as client:
        wrong, right = (
            client.post(
                "/v1/chat/completions", json=body, headers={"Authorization": f"Bearer {key}"}
            )
            for key in ("guess", "secret")
        )
    assert wrong.status_code == 401
    assert right.json()["choices"][0]["message"]["content"] in ("billing", "bugs", "login")
    assert (right.json()["polymath"]["sure"], right.headers["X-Polymath-Answered-By"]) == (
        False,
        "classifier",
    )


def test_the_server_says_once_why_a_clients_requests_are_never_sure(sorter, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("polymath"), "propagate", True)
    app = completions.app(Predictor(sorter), None, Access("127.0.0.1", None))
    with TestClient(app, "http://127.0.0.1") as client:
        for system in ("", "You are a poet.", "You are a pirate."):
            messages = [{"role": "system", "content": system}, {"role": "user", "content": "Hi"}]
            client.post("/v1/chat/completions", json={"messages": messages}).raise_for_status()
    assert caplog.text.count("A request came with") == caplog.text.count("a system prompt") == 1


def test_another_address_is_refused_without_a_token(sorter, monkeypatch):
    monkeypatch.delenv("POLYMATH_ADMIN_TOKEN", raising=False)
    ran = polymath("serve", sorter.path, "--host", "0.0.0.0")
    assert (ran.code, "POLYMATH_ADMIN_TOKEN" in ran.err) == (2, True)


def test_requests_that_wait_share_a_batch_and_too_many_are_refused():
    sizes, go = [], threading.Event()

    def doubled(numbers):
        go.wait()
        sizes.append(len(numbers))
        return [2 * number for number in numbers]

    async def ask():
        batches = Batches(doubled, at_once=3, most_waiting=4)
        calls = [asyncio.create_task(batches.run(0))]
        await asyncio.sleep(0.05)
        calls += [asyncio.create_task(batches.run(number)) for number in range(1, 6)]
        await asyncio.sleep(0)
        go.set()
        return await asyncio.gather(*calls, return_exceptions=True)

    with ThreadPoolExecutor(1) as thread:  # this one may have a browser's loop
        *answers, refused = thread.submit(asyncio.run, ask()).result()
    assert (answers, sizes, type(refused)) == ([0, 2, 4, 6, 8], [1, 3, 1], Busy)


@pytest.mark.parametrize(
    ("schema", "suits"),
    [({"required": ["a"]}, True), ({"required": ["b"]}, False), ({"$ref": "other.json"}, False)],
)
def test_a_reply_must_meet_the_requests_schema(schema, suits):
    body = {"response_format": {"type": "json_schema", "json_schema": {"schema": schema}}}
    assert completions._suits(body, Prediction('{"a":1}')) == suits
