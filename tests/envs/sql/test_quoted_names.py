import sqlite3
from contextlib import closing

from polymath.core.loop import ScriptedPolicy
from polymath.envs.sql.asking import asking


def test_a_table_name_that_needs_quotes_is_read_without_them(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
        connection.executescript(
            'CREATE TABLE "Order Details" (id); INSERT INTO "Order Details" VALUES (417)'
        )
    with asking(
        tmp_path / "shop.db", "Which id?", ScriptedPolicy("none", lambda *_: "")
    ) as episode:
        found, failed = (
            episode.step(f'{{"tool":"query","sql":"SELECT id from {table}"}}').result.observation
            for table in ("Order Details", "Order Detail")
        )
    assert ("417" in found, "syntax error" in failed) == (True, True)


def test_a_column_of_several_words_is_read_without_quotes_and_text_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
        connection.executescript(
            'CREATE TABLE goods ("Unit Price", "Unit Price Net", "Order", note);'
            "INSERT INTO goods VALUES (417, 350, 1, 'unit price'), (9, 8, 2, 'other')"
        )
    sql = "SELECT unit price, Unit Price Net FROM goods WHERE note = 'unit price' ORDER BY 1"
    with asking(
        tmp_path / "shop.db", "How much?", ScriptedPolicy("none", lambda *_: "")
    ) as episode:
        found = episode.step(f'{{"tool":"query","sql":"{sql}"}}').result.observation
    assert ("417" in found, "350" in found, "error" in found) == (True, True, False)
