import asyncio
import json
import traceback

import pytest

from polymath.errors import InputError
from polymath.grading import chat
from polymath.grading.chat import ChatClient, ChatError, Request
from tests.support.chat_server import DRIP_BODY, DRIP_HEADERS, DROP, HANG, ChatServer, Raw

KEY = "sk-very-secret"
HELLO = [{"role": "user", "content": "Hello"}]


def ask(url, **options):
    return ChatClient("tiny", url, KEY, backoff=0.001, **options).ask(Request(HELLO, 5)).text


def failure(url, **options):
    with pytest.raises(ChatError) as caught:
        ask(url, **options)
    return caught.value


def test_a_request_is_greedy_turns_thinking_off_and_carries_the_key():
    with ChatServer("Hi") as server:
        assert ask(server.url) == "Hi"
    [sent] = server.requests
    assert (sent.path, sent.authorization) == ("/v1/chat/completions", f"Bearer {KEY}")
    assert sent.body == {
        "model": "tiny",
        "messages": HELLO,
        "max_tokens": 5,
        "temperature": 0,
        "stream": False,
        "reasoning_effort": "none",
        "chat_template_kwargs": {"enable_thinking": False},
    }


@pytest.mark.parametrize(
    ("status", "unknown", "said"),
    [
        (400, {"chat_template_kwargs"}, "Unknown parameter: '{}'."),
        (400, {"chat_template_kwargs", "reasoning_effort"}, "Unrecognized request argument: {}"),
        (400, {"reasoning_effort"}, "{}: Input should be 'low', 'medium' or 'high'"),
        (422, {"chat_template_kwargs"}, "Unexpected fields in the request: {}"),
        (400, {"reasoning_effort"}, "This model does not support thinking."),
    ],
)
def test_only_the_thinking_fields_that_a_server_refuses_are_left_out(status, unknown, said):
    def strict(body):
        found = sorted(unknown & body.keys())
        return Raw(status, json.dumps({"error": said.format(found[0])})) if found else "Hi"

    with ChatServer(strict) as server:
        client = ChatClient("tiny", server.url)
        assert [client.ask(Request(HELLO, 5)).text for _ in range(2)] == ["Hi", "Hi"]
    first, *_, last = (sent.body for sent in server.requests)
    assert (first.keys() - last.keys(), len(server.requests)) == (unknown, len(unknown) + 2)


def test_a_request_that_is_bad_for_another_reason_does_not_turn_thinking_back_on():
    with ChatServer(400, 400, 400, "Hi") as server:
        client = ChatClient("tiny", server.url)
        with pytest.raises(ChatError):
            client.ask(Request(HELLO, 5))
        client.ask(Request(HELLO, 5))
    assert server.requests[-1].body == server.requests[0].body


def test_it_works_from_a_thread_that_runs_an_event_loop():
    async def in_a_notebook(url):
        return ask(url)

    with ChatServer("Hi") as server:
        assert asyncio.run(in_a_notebook(server.url)) == "Hi"


@pytest.mark.parametrize(
    ("given", "path"),
    [
        ("", "/v1/chat/completions"),
        ("/", "/v1/chat/completions"),
        ("/v1/", "/v1/chat/completions"),
        ("/v1/chat/completions", "/v1/chat/completions"),
        ("/chat/completions", "/chat/completions"),
        ("/beta/openai?version=2", "/beta/openai/chat/completions?version=2"),
    ],
)
def test_the_path_is_completed_as_needed(given, path):
    assert ChatClient("tiny", f"http://localhost:1{given}").endpoint == f"http://localhost:1{path}"


@pytest.mark.parametrize("trouble", [429, 500, 503, DROP])
def test_passing_trouble_is_retried(trouble):
    with ChatServer(trouble, trouble, "Hi") as server:
        assert ask(server.url) == "Hi"


@pytest.mark.parametrize(
    ("answer", "kind", "requests"),
    [
        (401, "auth", 1),
        (402, "credit", 1),
        (404, "rejected", 1),
        (429, "rate_limit", 3),
        (Raw(429, headers={"Retry-After": "3600"}), "rate_limit", 1),
        (Raw(429, headers={"Retry-After": "9" * 400}), "rate_limit", 1),
        (Raw(429, headers={"Retry-After": "Mon, 01 Jan 99999 00:00:00 GMT"}), "rate_limit", 3),
        (503, "server", 3),
        (Raw(200, '{"choices":[{"message":{"content":""},"finish_reason":"error"}]}'), "server", 3),
        (Raw(200, '{"error": {"message": "The provider failed."}}'), "server", 3),
        (DROP, "connection", 3),
        (Raw(200, "<html>"), "unreadable", 1),
        (Raw(200, "{}"), "unreadable", 1),
        (Raw(200, '{"choices": []}'), "unreadable", 1),
        (Raw(200, '{"choices": [{"message": {"content": 1}}]}'), "unreadable", 1),
        (Raw(200, "[" * 100_000), "unreadable", 1),
        pytest.param("a" * 2**21, "unreadable", 1, id="two megabytes"),
    ],
)
def test_each_failure_has_a_kind_and_bounded_retries(answer, kind, requests):
    with ChatServer(answer) as server:
        assert failure(server.url).kind == kind
    assert len(server.requests) == requests


def test_pauses_double_and_obey_retry_after(monkeypatch):
    pauses = []
    monkeypatch.setattr(chat, "sleep", lambda pause: asyncio.sleep(0, pauses.append(pause)))
    with ChatServer(503, 503, Raw(429, headers={"Retry-After": "4"}), "Hi") as server:
        ChatClient("tiny", server.url, retries=3, backoff=0.1).ask(Request(HELLO, 5))
    first, second, third = pauses
    assert 0.1 <= first < 0.2 <= second < third == 4


@pytest.mark.parametrize("answer", [HANG, DRIP_BODY, DRIP_HEADERS])
def test_the_timeout_bounds_the_whole_response(answer):
    with ChatServer(answer) as server:
        assert failure(server.url, timeout=0.2).kind == "timeout"
    assert len(server.requests) <= 1


def test_a_redirect_is_not_followed():
    with ChatServer("Hi") as other, ChatServer(Raw(307, headers={"Location": other.url})) as server:
        assert "redirect" in str(failure(server.url))
    assert other.requests == []


def test_the_servers_own_explanation_is_passed_on():
    with ChatServer(Raw(400, json.dumps({"error": {"message": "No such model."}}))) as server:
        assert str(failure(server.url)).endswith("answered 400: No such model")


@pytest.mark.parametrize("echoed", [KEY, "password-secret", "query-secret"])
@pytest.mark.parametrize("status", [400, 401, DROP])
def test_no_secret_reaches_a_message_or_a_repr(status, echoed):
    with ChatServer(
        DROP if status is DROP else Raw(status, json.dumps({"error": echoed}))
    ) as server:
        url = server.url.replace("//", "//user:password-secret@") + "?key=query-secret"
        error = failure(url)
    shown = "".join(traceback.format_exception(error)) + repr(ChatClient("tiny", url, KEY))
    assert "-secret" not in shown


@pytest.mark.parametrize(
    "url", ["", "localhost:80", "ftp://a", "http://", "http://a:b", "http://["]
)
def test_a_bad_url_is_refused_before_any_call(url):
    with pytest.raises(InputError, match="URL is not valid"):
        ChatClient("tiny", url)


def test_a_key_that_no_header_can_hold_is_refused_without_being_shown():
    with pytest.raises(InputError, match="Copy it again") as caught:
        ChatClient("tiny", "http://localhost:1", f"{KEY}\nmore")
    assert KEY not in str(caught.value)
