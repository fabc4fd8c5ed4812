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
