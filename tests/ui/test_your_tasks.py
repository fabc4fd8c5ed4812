"""From an uploaded spreadsheet to a trained run, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from polymath.runs.folder import Run
from tests.support.browsing import card, field, open_tab, pick, press
from tests.support.handlers import Handlers, Refused

MARKUP = "<img src=x onerror=alert(1)>"

pytestmark = pytest.mark.xdist_group("app")


def upload(page, content):
    file = {"name": "quiz.csv", "mimeType": "text/csv", "buffer": content.encode("utf-16")}
    page.locator("#task-upload input[type=file]").set_input_files(file)


def test_a_file_is_read_audited_trained_on_and_played(page, visit, app, tiny):
    open_tab(page, "Your Tasks")
    upload(page, "Prompt;Target\nWho?;\n")
    expect(page.locator("#reading")).to_contain_text("quiz.csv, line 2: A task needs an answer")
    upload(page, "question;A;B;answer\nWhich?;Rome;Lima;B\n")
    expect(page.locator("#reading")).to_contain_text("B. Lima")
    rows = "".join(f"Which desk has {MARKUP} box {n}?;00{n + 50}\n" for n in range(10))
    upload(page, f"Our quiz\nPrompt;Target\n{rows}")
    for shown in ("10 tasks: 7 train", "too small to evaluate", MARKUP, "0050"):
        expect(page.locator("#reading")).to_contain_text(shown)
    expect(page.locator("#own-audit")).to_contain_text("Passed")
    assert not list((app.home.parent / "gradio").rglob("quiz.csv"))

    other = visit(app)
    open_tab(other, "Your Tasks")
    expect(other.get_by_role("button", name="Train on these tasks")).to_be_disabled()

    press(page, "Attack their reward")
    expect(page.locator('#audit [data-audit="classic"]')).to_contain_text(MARKUP)

    open_tab(page, "Your Tasks")
    press(page, "Train on these tasks")
    expect(field(page, "GRPO steps")).to_have_value("8")  # the quick preset's for budget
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
    press(page, "Run episode")
    expect(card(page, "Turns")).to_have_text("1 / 1")
    expect(page.locator("#board")).to_contain_text("Be kind.")


def test_the_sample_file_is_large_enough_to_train_on(page):
    open_tab(page, "Your Tasks")
    press(page, "Try a sample file")
    expect(page.locator("#reading")).to_contain_text("sample_word_problems.csv: 200 tasks")
    expect(page.locator("#own-audit")).to_contain_text("Passed")
    expect(page.locator("#reading")).not_to_contain_text("too small")
    expect(page.get_by_role("button", name="Train on these tasks")).to_be_enabled()


def test_a_file_on_the_server_cannot_be_passed_off_as_an_upload(app, tmp_path):
    private = tmp_path / "private.csv"
    private.write_text("question,answer\nSecret?,yes\n")
    file = {"path": str(private), "meta": {"_type": "gradio.FileData"}}
    with pytest.raises(Refused):
        Handlers(app.url).call("yourtasks_upload", {"file": file})
    assert private.exists()
