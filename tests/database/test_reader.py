import os
import sqlite3
from contextlib import closing

import pytest

from polymath.database import reader
from polymath.database.reader import Database, identifier
from polymath.database.rows import MAX_BYTES, MAX_ROWS, ToolError, capped, compact_json
from polymath.errors import InputError

COUNTING = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "
WRITES = (
    "INSERT INTO people (name) VALUES ('x')",
    "/* SELECT */ update people set name = 'x' returning id",
    "WITH x AS (SELECT 1) DELETE FROM people",
    "REPLACE INTO people (id, name) VALUES (1, 'x')",
    "SELECT 1; DROP TABLE people",
    "CREATE TABLE more (a)",
    "CREATE TEMP TABLE more AS SELECT 1",
    "CREATE VIRTUAL TABLE more USING fts5(a)",
    "ALTER TABLE people RENAME TO others",
    "UPDATE sqlite_master SET sql = '' RETURNING name",
    "UPDATE sqlite_schema SET sql = ''",
    "ATTACH '{other}' AS other",
    "ATTACH ':memory:' AS other",
    "VACUUM",
    "VACUUM INTO '{other}'",
    "REINDEX",
    "ANALYZE",
    "BEGIN EXCLUSIVE",
    "SAVEPOINT a",
    "PRAGMA user_version = 7",
    "PRAGMA main.USER_VERSION(7)",
    "PRAGMA journal_mode = WAL",
    "PRAGMA query_only = OFF",
    "PRAGMA writable_schema = ON",
    "PRAGMA wal_checkpoint",
    "SELECT * FROM pragma_optimize",
    "SELECT LOAD_EXTENSION('{other}')",
    "SELECT fts3_tokenizer('simple')",
)


@pytest.mark.parametrize("sql", WRITES)
def test_nothing_but_a_read_gets_through(file, sql):
    before = file.read_bytes()
    with pytest.raises(ToolError, match=r"read-only|one statement|may not be modified"):
        Database.of_file(file).query(sql.format(other=file.with_name("other")))
    assert file.read_bytes() == before
    assert list(file.parent.iterdir()) == [file]


@pytest.mark.parametrize("source", ["file", "image"])
def test_the_open_is_read_only_even_without_the_authorizer(file, monkeypatch, source):
    monkeypatch.setattr(reader, "allows", lambda *_: True)
    database = Database.of_file(file) if source == "file" else Database.of_image(file.read_bytes())
    with pytest.raises(ToolError, match="readonly"):
        database.query("DELETE FROM people")


@pytest.mark.parametrize(
    ("sql", "value"),
    [
        ("SELECT 'DROP TABLE people; ATTACH' AS \"delete\" -- UPDATE", "DROP TABLE people; ATTACH"),
        ("select replace(name, 'Z', 'J') from people order by id;", "Joë"),
        (f"{COUNTING} SELECT i FROM n LIMIT 1", 1),
        ("SELECT value FROM json_each('[4]')", 4),
        ("SELECT name FROM pragma_table_info('people')", "id"),
        ("PRAGMA user_version", 0),
        ("SELECT photo FROM people WHERE id = 1", "x'00ff'"),
        ("SELECT photo FROM people WHERE id = 2", None),
        ("SELECT name FROM people WHERE id = 2", "NULL"),
        ("SELECT CAST(x'41ff' AS TEXT)", "A\N{REPLACEMENT CHARACTER}"),
        ("SELECT -9e999", "-Inf"),
        ("SELECT 9223372036854775807", 2**63 - 1),
    ],
)
def test_a_read_gives_its_value_whatever_words_are_in_it(file, sql, value):
    result = Database.of_file(file).query(sql)
    assert (result.rows[0][0], result.cut) == (value, "")


def test_full_text_and_spatial_tables_can_be_read_but_not_written(make_file):
    script = """
    CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('red fox');
    CREATE VIRTUAL TABLE boxes USING rtree(id, low, high); INSERT INTO boxes VALUES (7, 0, 1);"""
    database = Database.of_file(make_file(script))
    assert database.query("SELECT body FROM notes('fox')").rows == (("red fox",),)
    assert database.query("SELECT id FROM boxes WHERE high > 0").rows == ((7,),)
    assert [row[0] for row in database.describe_table("notes").rows] == ["body"]
    with pytest.raises(ToolError, match="read-only"):
        database.query("DELETE FROM boxes")


def test_odd_names_views_and_keys_are_listed_and_described(file, odd_name):
    database = Database.of_file(file)
    tables = ((odd_name, "table"), ("Order", "view"), ("people", "table"))
    assert database.list_tables().rows == tables
    described = database.describe_table(odd_name)
    assert [row[0] for row in described.rows] == ["a b", "owner", "twice"]
    assert described.rows[1][-2:] == ("people", "id")
    assert database.describe_table(identifier(odd_name)) == described
    assert database.describe_table("PEOPLE").rows[0][:3] == ("id", "INTEGER", 1)
    assert [identifier(name) for name, _ in tables[1:]] == ['"Order"', "people"]
    assert database.query(f"SELECT twice FROM {identifier(odd_name)}").rows == ((3.0,),)


@pytest.mark.parametrize(
    "text", ["", " -- ", "nobody", 'people"); --', "a\0b", "\ud800", "SELECT ?"]
)
def test_text_that_is_no_table_and_no_query_is_a_tool_error(file, text):
    database = Database.of_file(file)
    for tool in (database.describe_table, database.query):
        with pytest.raises(ToolError) as refused:
            tool(text)
        assert str(refused.value).encode()


def test_an_endless_query_is_stopped_and_an_endless_result_is_cut(file):
    database = Database.of_file(file, seconds=0.3)
    with pytest.raises(ToolError, match=r"stopped after 0\.3 s"):
        database.query(f"{COUNTING} SELECT COUNT(*) FROM n")
    endless = database.query(f"{COUNTING} SELECT i FROM n")
    assert len(endless.rows) == MAX_ROWS
    assert f"cut: only the first {MAX_ROWS} rows" in endless.cut
    assert not database.query(f"{COUNTING} SELECT i FROM n LIMIT {MAX_ROWS}").cut
    with pytest.raises(ToolError, match="too long"):
        database.query("SELECT zeroblob(900000000)")


@pytest.mark.parametrize("value", ["a", "🙂", "\x01", b"\xff"])
@pytest.mark.parametrize(
    ("columns", "rows", "length"),
    [(1, 250, 1), (1, 1, 3000), (3, 30, 20), (3, 99, 150), (50, 2, 3000), (2000, 1, 150)],
)
def test_a_result_fits_its_cap_and_says_so_exactly_when_it_was_cut(columns, rows, value, length):
    held = value * length
    result = capped(["c"] * columns, [[held] * columns] * rows)
    whole = f"x'{held.hex()}'" if isinstance(held, bytes) else held
    assert result.rows
    assert len(compact_json(result.to_json()).encode()) <= MAX_BYTES
    assert bool(result.cut) == (result.rows != ((whole,) * columns,) * rows)


def test_a_missing_file_a_folder_and_a_text_file_are_refused_by_name(tmp_path):
    (tmp_path / "notes.txt").write_text("This is not a database at all. " * 9)
    os.mkfifo(tmp_path / "pipe")
    causes = {"gone.db": "no such file", "": "not a file", "pipe": "not a file"}
    for name, cause in {**causes, "notes.txt": "not a SQLite database"}.items():
        with pytest.raises(InputError, match=cause):
            Database.of_file(tmp_path / name)
    assert not (tmp_path / "gone.db").exists()


def test_a_lock_or_a_deletion_is_an_error_only_while_it_lasts(file, monkeypatch):
    monkeypatch.setattr(reader, "_LOCK_SECONDS", 0.05)
    with closing(sqlite3.connect(file, isolation_level=None)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        database = Database.of_file(file)
        with pytest.raises(ToolError, match="locked"):
            database.list_tables()
        writer.executescript("DELETE FROM people WHERE id = 2")
    assert database.query("SELECT COUNT(*) FROM people").rows == ((1,),)
    file.unlink()
    with pytest.raises(ToolError, match="missing"):
        database.list_tables()


def test_a_wal_database_is_read_beside_its_writer_and_in_a_sealed_folder(make_file, monkeypatch):
    file = make_file("PRAGMA journal_mode = WAL; CREATE TABLE t (a)")
    with closing(sqlite3.connect(file, isolation_level=None)) as writer:
        writer.execute("INSERT INTO t VALUES (5)")
        assert Database.of_file(file).query("SELECT a FROM t").rows == ((5,),)
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions do not bind root
    assert Database.of_file(file).query("SELECT a FROM t").rows == ((5,),)
    assert list(file.parent.iterdir()) == [file]
