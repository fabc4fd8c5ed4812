"""The app as a Space runs it: behind a real reverse proxy, with an LLM judge, and restarted."""

import contextlib
import json
import re
from dataclasses import replace

import httpx
import pytest
from playwright.sync_api import expect
from websockets.sync.client import connect

from polymath.runs.folder import Run
from polymath.serving.access import VISITOR_JUDGE_CALLS_PER_HOUR
from tests.support.app import kill_workers, running_app
from tests.support.browsing import expect_message, open_tab, pick, press
from tests.support.chat_server import ChatServer
from tests.support.programs import reverse_proxy


def score(client, number):
    row = {"question": f"Who is number {number}?", "answer": "Ada"}
    reply = "<budget>20</budget><answer>Ada</answer>"
    return client.post("/api/score", json={**row, "reply": reply}).json()


@pytest.mark.slow
def test_a_space_caps_the_judge_and_a_visitor_and_their_run_outlive_a_restart(visit, tmp_path):
    with contextlib.ExitStack() as held:
        judge = held.enter_context(ChatServer("Yes, it is."))
        space = {"SPACE_ID": "me/terse", "POLYMATH_MODEL": str(tmp_path / "none")}
        space |= {"POLYMATH_JUDGE_URL": judge.url, "POLYMATH_JUDGE_MODEL": "tiny"}
        first = held.enter_context(contextlib.ExitStack())
        app = first.enter_context(running_app(tmp_path, **space))
        held.callback(kill_workers, app.home)
        url = held.enter_context(reverse_proxy(app.url, tmp_path))
        client = held.enter_context(httpx.Client(base_url=url))

        lines = [score(client, n) for n in range(VISITOR_JUDGE_CALLS_PER_HOUR + 1)]
        assert len(judge.requests) == VISITOR_JUDGE_CALLS_PER_HOUR
        assert (lines[0]["judge"], lines[-1]["judge"]) == ("LLMJudge", "KeywordJudge")
        assert str(tmp_path) not in client.get("/api/state").text
        with connect(f"ws{url[4:]}/envs/prd/ws", proxy=None) as socket:
            socket.send(json.dumps({"type": "reset", "data": {}}))
            assert json.loads(socket.recv())["type"] == "observation"

        page = visit(replace(app, url=url))
        open_tab(page, "Training")
        pick(page, "Preset", "full")
        expect(page.locator("#command textarea")).to_have_value(re.compile("full$"))
        press(page, "Start training")
        expect_message(page, "Visitors cannot use the full preset")
        pick(page, "Preset", "smoke")
        expect(page.locator("#command textarea")).to_have_value(re.compile("smoke$"))
        press(page, "Start training")
        expect(page.locator(".run-status")).to_have_text("running")
        worker = Run(next(app.home.glob("runs/*"))).worker()
        worker.suspend()  # so that the next server has a core to start on

        page.goto("about:blank")
        first.close()
        with running_app(tmp_path, **space, GRADIO_SERVER_PORT=app.url.split(":")[2]):
            page.goto(url)
            open_tab(page, "Training")
            expect(page.locator(".run-status")).to_have_text("running")
            worker.resume()
            press(page, "Stop and save")  # which only the visitor who started it may
            expect(page.locator(".run-status")).to_have_text("stopped")
            page.goto("about:blank")
