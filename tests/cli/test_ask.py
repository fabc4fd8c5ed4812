import sqlite3
from contextlib import closing

import psutil
import pytest

from tests.support.chat_server import ChatServer
from tests.support.command import polymath


@pytest.fixture
def shop(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
        connection.executescript(
            """CREATE TABLE "Order" (item, price); CREATE TABLE staff (name);
            INSERT INTO "Order" VALUES ('tea', 0.1), ('jam', 0.2), ('[bold]\x1b[2J', NULL);"""
        )
    return tmp_path / "shop.db"


def ask(shop, *replies, flags=()):
    with ChatServer(*replies) as model:
        ran = polymath("ask", shop, "What is sold?", "--policy", f"openai:m@{model.url}", *flags)
    return ran, [request.body["messages"][-1]["content"] for request in model.requests]


def test_a_model_recovers_from_a_refusal_and_its_calls_are_shown(shop):
    ran, told = ask(
        shop,
        '{"tool":"query","sql":"DROP TABLE staff"}',
        'Let me look.\n```json\n{"tool":"query","sql":"SELECT * FROM [Order]"}\n```',
        '{"answer":"tea and jam"}',
    )
    assert ran.code == 0
    assert told[0] == 'Tables: "Order", staff\nWhat is sold?'
    assert "read-only" in told[1]
    assert told[2].startswith("item|price\ntea|0.1\njam|0.2\n")
    for shown in ("DROP TABLE staff", "SELECT * FROM [Order]", "[bold]", "A query returned this"):
        assert shown in ran.out
    assert "\x1b" not in ran.out
    assert not [child for child in psutil.Process().children() if str(shop) in child.cmdline()]


def test_a_script_counts_rows_with_no_model(shop):
    ran = polymath("ask", shop, "How many orders?", "--policy", "script:counter", "--json")
    [report] = ran.lines
    assert (ran.code, report["answer"], report["outcome"]) == (0, "3", "supported")
    assert [turn["action"] for turn in report["turns"]] == ["query", "answer"]


def test_an_answer_that_no_query_returned_is_flagged(shop):
    ran, _ = ask(shop, '{"answer":"coffee"}', flags=["--json"])
    assert ran.lines[0]["outcome"] == "unsupported"


def test_no_answer_within_the_turn_limit_exits_1(shop):
    ran, told = ask(shop, "Hmm.", flags=["--turn-limit", "2"])
    assert (ran.code, len(told)) == (1, 2)
    assert "No answer. The turn limit of 2" in ran.err


@pytest.mark.parametrize(
    ("name", "question", "cause"),
    [
        ("gone.db", "Why?", "no such file"),
        ("shop.db", " ", "empty"),
        ("shop.db", "a" * 2001, "2,000"),
    ],
)
def test_bad_input_is_refused_before_a_model_loads(shop, name, question, cause):
    ran = polymath("ask", shop.with_name(name), question, "--policy", "hf:/no/such/model")
    assert (ran.code, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert cause in ran.err
