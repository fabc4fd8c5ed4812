"""The Ask tab, in a real browser."""

import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from polymath.envs.sql.databases import load_schema
from tests.support.app import ADMIN_TOKEN
from tests.support.browsing import card, expect_message, field, open_tab, pick, press, settle

MARKUP = "<img src=x onerror=alert(1)>"

pytestmark = pytest.mark.xdist_group("public")


@pytest.fixture
def own(tmp_path):
    with closing(sqlite3.connect(tmp_path / "mine.db")) as connection:
        connection.executescript(
            f"CREATE TABLE pets ([{MARKUP}]); INSERT INTO pets VALUES (1), (2)"
        )
    return tmp_path / "mine.db"


def arrive(visit, app):
    page = visit(app)
    open_tab(page, "Ask")
    pick(page, "Answered by", "Scripted: counter")
    return page


def ask(page, question, answer):
    field(page, "Question for the database").fill(question)
    press(page, "Ask the database")
    expect(card(page, "Answer")).to_have_text(answer)


@pytest.mark.slow
def test_an_upload_is_asked_by_its_visitor_while_another_keeps_the_sample(visit, public, own):
    page, other = arrive(visit, public), arrive(visit, public)
    notes = own.with_name("notes.txt")
    notes.write_text("Not a database. " * 20)
    page.locator("#ask-upload input").set_input_files(notes)
    expect_message(page, "Cannot read 'notes.txt'. The file is not a SQLite database")
    page.locator("#ask-upload input").set_input_files(own)
    expect(page.locator("#ask-tables")).to_contain_text(MARKUP)
    own.with_name("empty.db").touch()
    page.locator("#ask-upload input").set_input_files(own.with_name("empty.db"))
    expect_message(page, "empty.db has no tables")
    assert not list(public.log.parent.glob("gradio/**/mine.db"))
    expect(field(page, "Question for the database")).to_have_value("How many rows are in pets?")
    ask(page, "How many pets?", "2")
    expect(page.locator("#ask-answer pre").first).to_contain_text("SELECT COUNT(*) FROM pets")
    expect(page.locator("#ask-answer td")).to_have_text("2")

    books = len(load_schema("library-1").entities[0].label.values)
    ask(other, "How many pets or books?", str(books))
    press(page, "Use the sample database")
    expect(page.locator("#ask-tables")).to_contain_text("Sample library")


def test_changing_the_database_stops_an_answer_that_is_under_way(visit, public):
    page = arrive(visit, public)
    press(page, "Ask the database")
    expect(page.locator("#ask-answer")).to_contain_text("Starting the MCP server")
    press(page, "Use the sample database")
    settle(page)
    expect(card(page, "Answer")).to_have_count(0)


def test_only_an_admin_may_name_a_path(visit, public, own):
    page = arrive(visit, public)
    path = field(page, "Or a path on this machine")
    path.fill(str(own))
    path.press("Enter")
    expect_message(page, "Visitors cannot name a path")
    for token, verdict in (("a guess", "not the admin token"), (ADMIN_TOKEN, "You are the admin")):
        field(page, "Admin token").fill(token)
        field(page, "Admin token").press("Enter")
        expect(page.locator("#admin-verdict")).to_contain_text(verdict)
    path.press("Enter")
    expect(page.locator("#ask-tables")).to_contain_text("mine.db: 1 table")
    press(page, "Use the sample database")
    expect(page.locator("#ask-tables")).to_contain_text("Sample library")
    assert own.exists()
