"""The Shorten tab, from a file to a model that can be tried, in a real browser."""

import csv
import io
import json
import re
import zipfile

import openpyxl
import pytest
from playwright.sync_api import expect

from polymath.runs.folder import Run
from polymath.runs.home import EXAMPLE_RUN
from tests.support.app import kill_workers, wait_for
from tests.support.browsing import card, field, open_tab, pick, press, unfold
from tests.support.chat_server import ChatServer

pytestmark = pytest.mark.xdist_group("app")


def upload(page, box, name, content):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    page.locator(f"#{box} input[type=file]").set_input_files(file)


def test_the_finished_example_can_be_read_tried_and_given_a_file(page):
    saved = Run(EXAMPLE_RUN).info()["decision"]
    open_tab(page, "Shorten")
    press(page, "Open a finished run")
    expect(page.locator("#shorten-decision .lead")).to_have_text(saved["summary"])
    expect(page.locator("#shorten-decision")).to_be_in_viewport()
    expect(page.locator("#shorten-handover")).to_contain_text("Share answered")
    expect(page.locator("#shorten-replies .reply").first.locator("mark").first).to_be_visible()
    expect(page.locator("#shorten-sure")).to_contain_text("Asking for less changes nothing")
    page.get_by_label("range slider for Page of replies").fill("20")
    expect(page.locator("#shorten-replies .chip")).to_have_text(["correct"] * 6)

    request = page.get_by_label("Request", exact=True)
    request.fill("Book a room for 4 on Friday.")
    press(page, "Get the reply")
    expect(card(page, "Handed on")).to_have_text("No")
    reply = json.loads(page.locator("#prediction pre").inner_text())
    assert reply == {"name": "book_room", "arguments": {"people": 4, "day": "Friday"}}
    request.fill("Write a poem about my tax return")
    expect(page.locator("#prediction")).to_be_hidden()
    press(page, "Get the reply")
    expect(card(page, "Handed on")).to_have_text("Yes")

    upload(page, "requests", "odd.csv", b"north,south\n1,2\n")
    expect(page.locator("#predictions")).to_contain_text("Name its columns as in the run's own")
    upload(page, "requests", "new.csv", b"id,question\n7,=1+1\n8,Is Harbour open on Sat?\n")
    expect(page.locator("#predictions")).to_contain_text("answered 2 rows of new.csv")
    with page.expect_download() as download:
        page.get_by_text("Download new-predictions.csv").click()
    formula, hours = csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig")))
    assert (formula["question"], hours["id"], hours["sure"]) == ("'=1+1", "8", "True")
    assert json.loads(hours["reply"])["arguments"] == {"branch": "Harbour", "day": "Saturday"}

    page.get_by_label("number input for Accuracy wanted").fill("99.9")
    expect(page.locator("#shorten-sure")).to_contain_text(
        "Asked for 99.9%. No reply is called sure"
    )
    expect(page.locator("#serve-command textarea")).to_have_value(
        re.compile("^polymath serve calls --accuracy 0.999 ")
    )
    for outdated in ("#prediction", "#predictions"):
        expect(page.locator(outdated)).to_be_hidden()
    request.fill("Book a room for 4 on Friday.")
    press(page, "Get the reply")
    expect(page.locator("#prediction")).to_contain_text("no reply is called sure")
    page.reload()
    expect(page.locator("#shorten-decision")).to_be_in_viewport()


@pytest.mark.slow
def test_a_sheet_can_be_picked_and_a_document_leaves_the_file_in_place(page):
    book = openpyxl.Workbook()
    for title, answers in (("Spring", ["bugs"] * 30 + ["login"] * 30), ("Autumn", ["billing"] * 9)):
        sheet = book.create_sheet(title)
        sheet.append(["question", "answer"])
        for number, answer in enumerate(answers):
            sheet.append([f"{title} ticket {number * 37}", answer])
    book.save(saved := io.BytesIO())
    open_tab(page, "Shorten")
    upload(page, "task-upload", "desk.xlsx", saved.getvalue())
    expect(page.locator("#reading")).to_contain_text("69 tasks")
    field(page, "Minutes").fill("7")
    pick(page, "Sheet", "Spring")
    expect(page.locator("#reading")).to_contain_text("60 tasks")
    expect(page.locator("#preview")).to_contain_text(re.compile("bugs.*login|login.*bugs", re.S))
    command = page.locator("#shorten-command textarea")
    expect(command).to_have_value("polymath shorten desk.xlsx --minutes 7 --sheet Spring")

    upload(page, "task-upload", "desk.pdf", b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\x81\n")
    expect(page.locator("#refusal")).to_contain_text(re.compile("is a document.*using desk.xlsx"))
    expect(page.get_by_text("Switch to that file")).to_be_hidden()


@pytest.mark.slow
def test_a_teacher_and_a_test_file_end_in_a_decision_and_a_download(page, app, tiny):
    teams = {"refund": "billing", "crash": "bugs", "password": "login"}
    asked = [(f"About my {word} on day {n * 37}", teams[word]) for n in range(30) for word in teams]
    test = "question,answer\n" + "".join(f"{text},{team}\n" for text, team in asked[:15])
    questions = "question\n" + "\n".join(text for text, _ in asked[15:])
    open_tab(page, "Shorten")
    upload(page, "task-upload", "tickets.csv", questions.encode())
    expect(page.locator("#reading")).to_contain_text("name a teacher")
    expect(page.locator("#reading .bad")).to_have_count(0)
    upload(page, "test-upload", "checked.csv", test.encode())
    expect(page.get_by_text("Remove checked.csv")).to_be_visible()
    page.get_by_placeholder("Chosen for you").fill(tiny())
    field(page, "Minutes").fill("0.02")

    with ChatServer(lambda body: dict(asked)[body["messages"][-1]["content"]]) as teacher:
        page.get_by_placeholder("openai:MODEL@URL or").fill(f"openai:big@{teacher.url}")
        press(page, "Estimate the run")
        expect(card(page, "Calls to the teacher")).to_have_text("75")
        start = page.get_by_role("button", name="Start", exact=True)
        field(page, "Minutes").fill("0.01")
        expect(start).to_be_hidden()
        press(page, "Estimate the run")
        expect(start).to_be_visible()
        before = set(app.home.glob("runs/*"))
        try:
            remembered = "localStorage.getItem('polymath-shortened')"
            last = page.evaluate(remembered)
            start.click()
            page.wait_for_function(f"(last) => {remembered} !== last", arg=last)
            (folder,) = wait_for(lambda: set(app.home.glob("runs/*")) - before)
            page.reload()  # while it is starting
            expect(page.locator("#shorten-decision")).to_contain_text(f"Run {folder.name}")
        finally:
            kill_workers(app.home)
    tested = Run(folder).evaluations()["final"]
    assert {record["question"] for record in tested} == {text for text, _ in asked[:15]}

    unfold(page, "The evidence")
    expect(page.locator("#shorten-chart")).to_contain_text("Best prompt")
    press(page, "Get the reply")
    expect(card(page, "Handed on")).to_have_text("Yes")
    press(page, "Export GGUF")
    with page.expect_download() as download:
        page.get_by_text(re.compile(r"Download shorten-.*-gguf\.zip")).click()
    assert any(name.endswith(".gguf") for name in zipfile.ZipFile(download.value.path()).namelist())
    sentence = page.locator("#shorten-decision .lead").inner_text()
    open_tab(page, "Results")
    expect(page.locator("#decision .lead")).to_have_text(sentence)


@pytest.mark.slow
def test_the_sample_is_estimated_and_started(page, app, tiny):
    open_tab(page, "Shorten")
    press(page, "Try a sample file")
    expect(page.locator("#reading")).to_contain_text("calls.jsonl: 1,000 tasks")
    expect(field(page, "Minutes")).to_have_value("4")
    page.get_by_placeholder("Chosen for you").fill(tiny())
    press(page, "Estimate the run")
    expect(page.locator("#estimate")).to_contain_text("on calls.jsonl")
    try:
        page.get_by_role("button", name="Start", exact=True).press("Enter")
        expect(page.locator("#shorten-run .run-status")).to_have_text("running")
        page.wait_for_function("document.activeElement !== document.body")
        press(page, "Stop and save")
        expect(page.locator("#shorten-run .run-status")).to_have_text("stopped")
    finally:
        kill_workers(app.home)
