"""`--judge llm` in every environment, against a server on loopback."""

import pytest

from polymath.api import Settings, get_environment, score_row
from polymath.envs.sql.actions import ANSWER, write_action
from polymath.envs.sql.players import gold_calls
from polymath.grading.chat import ChatClient
from polymath.grading.llm_judge import LLMJudge
from tests.support.chat_server import ChatServer


def rows():
    task = get_environment("sql").tasks("test")[0]
    said = write_action(ANSWER, f"It comes to {task.answer} in all")
    return {
        "budget": {
            "question": "Capital?",
            "answer": "Rome",
            "reply": "Rome?",
            "reply_format": "plain",
        },
        "math": {"question": "Halve 8.", "answer": 4, "reply": "<think>hm</think>Maybe 4"},
        "sql": {"task": task.id, "replies": [*gold_calls(task), said]},
    }


@pytest.mark.parametrize("name", ["budget", "math", "sql"])
def test_an_offline_refusal_does_not_bypass_it(name):
    env, row = get_environment(name), rows()[name]
    assert not score_row(env, row).correct
    with ChatServer(lambda request: "Yes. It is the same.") as server:
        score = score_row(env, row, Settings(judge=LLMJudge(ChatClient("m", server.url))))
    assert (score.correct, score.to_json()["judge"]) == (True, "LLMJudge")
    assert "think" not in str([sent.body["messages"] for sent in server.requests])


def test_it_cannot_excuse_a_guess_in_sql():
    env = get_environment("sql")
    task = env.tasks("test")[0]
    row = {"task": task.id, "reply": write_action(ANSWER, task.answer)}
    with ChatServer(lambda request: "Yes.") as server:
        score = score_row(env, row, Settings(judge=LLMJudge(ChatClient("m", server.url))))
    assert "guess" in score.why
