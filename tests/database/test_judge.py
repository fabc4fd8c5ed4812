import sqlite3
from contextlib import closing

import pytest

from tests.support.command import jsonl, polymath

KEY = "SELECT kind FROM sales WHERE loaves > 20"


@pytest.fixture
def scored(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "shop.sqlite")) as shop, shop:
        shop.execute("CREATE TABLE sales (kind, loaves)")
        shop.executemany("INSERT INTO sales VALUES (?, ?)", ((f"k{n}", n) for n in range(400)))

    def outcome(key, reply):
        row = jsonl({"question": "Which?", "answer": key, "reply": reply, "reply_format": "plain"})
        ran = polymath("score", "-", "--env", "budget", "--database", path, "--json", stdin=row)
        return ran.lines[0]["outcome"]

    return outcome


@pytest.mark.parametrize(
    ("key", "reply", "outcome"),
    [
        (KEY, "SELECT s.kind FROM sales s WHERE 21 <= loaves ORDER BY 1 DESC", "correct"),
        (KEY, f"{KEY} AND loaves < 399", "wrong"),
        (f"{KEY} ORDER BY loaves", f"{KEY} ORDER BY loaves DESC", "wrong"),
        (KEY, "SELECT sort FROM sales", "wrong"),
        (KEY, "DELETE FROM sales", "wrong"),
        ("SELECT count(*) FROM sales", "SELECT 400", "wrong"),
        (f"{KEY}00", "SELECT kind FROM sales WHERE 0", "wrong"),
        ("SELECT a FROM absent", KEY, "error"),
        ("Lima", "It is Lima.", "correct"),
    ],
    ids=range(9),
)
def test_given_a_database_a_query_is_right_if_its_rows_are(scored, key, reply, outcome):
    assert scored(key, reply) == outcome
