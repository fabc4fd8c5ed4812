"""From an uploaded spreadsheet to a trained run, in a real browser."""

import json
import re

import pytest
from playwright.sync_api import expect

from polymath.envs.sql.databases import load_schema
from polymath.runs.folder import Run
from polymath.runs.presets import configure
from tests.support.browsing import card, field, open_tab, pick, press, unfold
from tests.support.handlers import Handlers, Refused

MARKUP = "<img src=x onerror=alert(1)>"

pytestmark = pytest.mark.xdist_group("app")


def upload(page, content):
    file = {"name": "quiz.csv", "mimeType": "text/csv", "buffer": content.encode("utf-16")}
    page.locator("#task-upload input[type=file]").set_input_files(file)


@pytest.mark.slow
def test_a_file_is_read_audited_trained_on_and_played(page, app, tiny):
    open_tab(page, "Shorten")
    upload(page, "foo;reply to give;bar\nWho;Ada;Bob\n")
    expect(page.locator("#reading")).to_contain_text("no column is named as the question")
    pick(page, "Question column", "foo")
    expect(page.locator("#reading")).to_contain_text("'bar'. See “Columns”.")
    pick(page, "Answer column", "reply to give")
    expect(page.locator("#preview")).to_contain_text("Ada")
    upload(page, "question;A;B;answer\nWhich?;Rome;Lima;B\n")
    expect(page.locator("#preview")).to_contain_text("B. Lima")
    rows = "".join(f"Which desk has {MARKUP} box {n}?;D0{n + 50}\n" for n in range(10))
    upload(page, f"Our quiz\nPrompt;Target\n{rows}")
    for shown in ("10 tasks: 7 train", "too small to evaluate"):
        expect(page.locator("#reading")).to_contain_text(shown)
    expect(page.locator("#own-audit")).to_contain_text("Passed")
    page.get_by_label("range slider for Page of tasks").fill("3")
    expect(page.locator("#preview tbody tr")).to_have_count(1)
    expect(page.locator("#preview")).to_contain_text(MARKUP)
    assert not list((app.home.parent / "gradio").rglob("quiz.csv"))

    upload(page, "Prompt;Target\nWho?;\n")
    expect(page.locator("#refusal")).to_contain_text(re.compile("needs an answer.*Still using"))
    unfold(page, "Other uses")
    press(page, "Attack its reward")
    expect(page.locator('#audit [data-audit="classic"]')).to_contain_text(MARKUP)

    open_tab(page, "Shorten")
    press(page, "Set up training by hand")
    expect(field(page, "GRPO steps")).to_have_value(str(configure("budget").stage.steps))
    field(page, "Plain replies").check()
    pick(page, "Preset", "smoke")
    expect(field(page, "GRPO steps")).to_have_value("2")
    page.get_by_role("button", name="More settings").click()
    field(page, "System prompt").fill("Be kind.")
    page.get_by_placeholder("Hub id or folder").fill(tiny())
    command = re.compile("--tasks quiz.csv --reply-format plain --system-prompt 'Be kind.'")
    expect(page.locator("#command textarea")).to_have_value(command)
    press(page, "Start training")
    expect(page.locator(".run-status")).to_have_text("running")
    run = Run(app.home / "runs" / app.state()["active_run"]["name"])
    expect(page.locator(".run-status")).to_have_text("finished")
    expect(page.locator("#run")).to_contain_text("too small to evaluate")
    [tested, _] = run.evaluations()["final"]
    assert (tested["reply_format"], "Which desk" in tested["question"]) == ("plain", True)

    press(page, "Play this run")
    expect(field(page, "Your question")).to_have_value(tested["question"])
    expect(card(page, "Turns")).to_have_text("1 / 1")
    expect(page.locator("#board")).to_contain_text("Be kind.")


def test_a_handler_with_nothing_to_do_leaves_its_controls_alone(app):
    frames = json.loads(Handlers(app.url).call("yourtasks_read_as_picked"))
    assert {"__type__": "update"} in frames[-1]["data"]


@pytest.mark.slow
def test_the_tuned_model_answers_the_question_that_ask_opens_with(page):
    open_tab(page, "Ask")
    press(page, "Ask the database")
    genres = load_schema("library-1").entities[0].category.values
    expect(card(page, "Answer")).to_have_text(str(genres.count("Poetry")))


def test_a_file_on_the_server_cannot_be_passed_off_as_an_upload(app, tmp_path):
    private = tmp_path / "private.csv"
    private.write_text("question,answer\nSecret?,yes\n")
    file = {"path": str(private), "meta": {"_type": "gradio.FileData"}}
    with pytest.raises(Refused):
        Handlers(app.url).call("yourtasks_upload", {"file": file})
    assert private.exists()
