import asyncio
import threading

import httpx
from starlette.applications import Starlette
from starlette.testclient import TestClient

from polymath.envs import get_environment
from polymath.grading.judge import KeywordJudge
from polymath.results.scoring import score_row
from polymath.serving import routes
from polymath.serving.access import Access
from polymath.serving.load import VISITOR_CHARACTERS

ROW = {"env": "math", "question": "What is 2 + 2?", "answer": 4}
HUGE = {**ROW, "reply": "so " * VISITOR_CHARACTERS + "Answer: 4"}


def app(access=None):
    return Starlette(routes=routes.api_routes(KeywordJudge(), dict, access))


def test_long_replies_wait_or_get_a_429_while_all_else_is_answered(monkeypatch):
    release, long = threading.Event(), {**ROW, "reply": "so " * 1000}

    def held_up(env, row, settings):
        assert row != long or release.wait(60)
        return score_row(env, ROW | {"reply": "4"}, settings)

    async def burst():
        transport = httpx.ASGITransport(app())
        async with httpx.AsyncClient(transport=transport, base_url="http://app") as client:
            sent = [asyncio.create_task(client.post("/api/score", json=long)) for _ in range(70)]
            refused = await next(asyncio.as_completed(sent))
            assert (refused.status_code, refused.headers["Retry-After"]) == (429, "5")
            assert (await client.get("/api/state")).status_code == 200
            assert (await client.post("/api/score", json=ROW | {"reply": "4"})).status_code == 200
            release.set()
            return [answer.status_code for answer in await asyncio.gather(*sent)]

    monkeypatch.setattr(routes, "score_row", held_up)
    assert sorted(asyncio.run(burst())) == [200] * 65 + [429] * 5


def test_a_huge_reply_is_refused_to_a_visitor_and_scored_apart_for_the_owner(monkeypatch):
    expected = score_row(get_environment("math"), HUGE).to_json()
    monkeypatch.setattr(routes, "score_row", None)  # this process must not score it
    client = TestClient(app(Access("127.0.0.1", "")), base_url="http://localhost")
    assert client.post("/api/score", json=HUGE).json() == expected
    refused = client.post("/api/score", json=HUGE, headers={"Origin": "http://localhost:9"})
    assert (refused.status_code, "100,000 characters" in refused.text) == (400, True)
