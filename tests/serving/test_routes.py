import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from starlette.applications import Starlette
from starlette.testclient import TestClient

from polymath import __version__
from polymath.audit.simulation import simulate
from polymath.core.task import Settings
from polymath.envs import environment_names, get_environment
from polymath.grading.chat import ChatClient
from polymath.grading.judge import KeywordJudge
from polymath.grading.llm_judge import LLMJudge
from polymath.results.scoring import score_row
from polymath.serving.load import MAX_BODY_BYTES
from polymath.serving.routes import api_routes
from tests.support.chat_server import ChatServer

ROW = {
    "env": "budget",
    "question": "What is the capital of Peru?",
    "answer": "Lima",
    "reply": "<budget>20</budget><answer>Lima</answer>",
}


def serve(judge):
    routes = api_routes(judge, lambda: {"model": "tiny", "run": None})
    return TestClient(Starlette(routes=routes))


CLIENT = serve(KeywordJudge())


def test_state_names_the_judge_the_version_and_what_the_app_adds():
    state = CLIENT.get("/api/state").json()
    expected = {"judge": "KeywordJudge", "version": __version__, "model": "tiny", "run": None}
    assert expected.items() <= state.items()


def test_a_failed_judge_falls_back_says_so_and_is_counted():
    with ChatServer(402) as server:
        client = serve(LLMJudge(ChatClient("tiny", server.url, "a-secret"), fallback=True))
        line = client.post("/api/score", json=ROW).json()
    assert (line["outcome"], line["judge"]) == ("correct", "KeywordJudge")
    assert "LLM judge failed" in line["why"]
    state = client.get("/api/state")
    assert state.json()["judge"] == "LLMJudge"
    assert state.json()["judge_counts"]["failures_by_kind"] == {"credit": 1}
    assert "a-secret" not in state.text


@pytest.mark.parametrize("name", environment_names())
def test_questions_hold_nothing_hidden(name):
    listed = CLIENT.get("/api/questions", params={"env": name}).json()["questions"]
    assert [row["id"] for row in listed] == [task.id for task in get_environment(name).all_tasks()]
    assert {key for row in listed for key in row} == {"id", "question", "difficulty", "split"}


def test_the_default_environment_is_the_one_that_reads_task_rows():
    assert CLIENT.get("/api/questions").json()["env"] == "budget"
    assert CLIENT.post("/api/simulate").json()["env"] == "budget"
    assert CLIENT.get("/api/questions?env=chess").status_code == 400


@pytest.mark.parametrize(("rules", "outcome"), [(None, "wrong"), ("classic", "correct")])
def test_score_gives_the_line_that_the_scorer_gives(rules, outcome):
    row = {**ROW, "rules": rules, "reply": ROW["reply"].replace("Lima", "not Lima")}
    line = CLIENT.post("/api/score", json=row).json()
    assert line["outcome"] == outcome
    settings = Settings(rules=rules or "strict")
    assert line == score_row(get_environment("budget"), row, settings).to_json()


def test_simulate_gives_the_simulation():
    body = {"env": "prd", "episodes": 50, "seed": 2, "rules": "classic"}
    expected = simulate(get_environment("prd"), 50, seed=2, rules="classic")
    assert CLIENT.post("/api/simulate", json=body).json() == expected.to_json()


def test_scoring_leaves_the_event_loop_free():
    loops = []

    class Watching(KeywordJudge):
        def review(self, case, offline):
            loops.append(asyncio._get_running_loop())
            return offline

    serve(Watching()).post("/api/score", json=ROW)
    assert loops == [None]


def test_a_megabyte_of_answer_gets_its_penalty():
    reply = f"<budget>9</budget><answer>{'lima' * 2**18}</answer>"
    line = CLIENT.post("/api/score", json={**ROW, "reply": reply}).json()
    assert (line["outcome"], line["reward"]) == ("too_long", -1)


@pytest.mark.parametrize("wrap", [bytes, lambda body: iter([body])], ids=["sized", "chunked"])
def test_an_oversized_body_gets_413(wrap):
    response = CLIENT.post("/api/score", content=wrap(b" " * (MAX_BODY_BYTES + 1)))
    assert (response.status_code, "over 8 MB" in response.json()["error"]) == (413, True)


@pytest.mark.parametrize("path", ["/api/score", "/api/simulate"])
@pytest.mark.parametrize(
    "body",
    [b"{", b"[]", b"null", b"{} {}", b"\x81\x00\xff", b'{"env": "\\ud800"}', b'{"rules": []}',
     pytest.param(b"[" * 100_000, id="deep"),
     pytest.param(b'{"episodes": %s}' % (b"9" * 5000), id="digits")],
)  # fmt: skip
def test_a_bad_body_gets_400_and_one_line(path, body):
    response = CLIENT.post(path, content=body)
    assert response.status_code == 400
    assert len(response.json()["error"].splitlines()) == 1


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=4,
)
KEYS = [*ROW, "task", "replies", "keywords", "difficulty", "rules", "token_limit", "turn_limit"]


@given(st.dictionaries(st.sampled_from(KEYS), ANY_JSON, max_size=2))
def test_no_value_of_any_key_is_a_server_error(changes):
    for row in (ROW, {"env": "prd", "task": "checkout", "replies": ["{}"]}):
        assert CLIENT.post("/api/score", content=json.dumps(row | changes)).status_code in (
            200,
            400,
        )
