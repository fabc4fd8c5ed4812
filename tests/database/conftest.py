import sqlite3
from contextlib import closing

import pytest

ODD_NAME = 'odd "name"; --é'
SCRIPT = f"""
CREATE TABLE people (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, photo BLOB);
INSERT INTO people (name, photo) VALUES ('Zoë', x'00ff'), ('NULL', NULL);
CREATE INDEX by_name ON people (name);
CREATE TABLE [{ODD_NAME}] ("a b" REAL, owner REFERENCES people, twice AS ("a b" * 2));
INSERT INTO [{ODD_NAME}] VALUES (1.5, 1);
CREATE VIEW "Order" AS SELECT name FROM people;
"""


@pytest.fixture
def make_file(tmp_path):
    def make(script=SCRIPT, name="my data?#%41.db"):
        with closing(sqlite3.connect(tmp_path / name)) as connection:
            connection.executescript(script)
        return tmp_path / name

    return make


@pytest.fixture
def file(make_file):
    return make_file()


@pytest.fixture
def odd_name():
    return ODD_NAME
