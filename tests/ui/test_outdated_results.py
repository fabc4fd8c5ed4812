"""On every tab, a result goes when what it was made from changes. And every tab has a link."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from polymath.runs.folder import Run
from polymath.runs.home import EXAMPLE_RUN, bundled_run
from polymath.ui.navigation import GROUPS
from tests.support.app import ADMIN_TOKEN
from tests.support.browsing import card, field, open_tab, pick, press, settle, tick, unfold

pytestmark = pytest.mark.xdist_group("public")


@pytest.fixture
def copied(public):
    run = Run(shutil.copytree(bundled_run("budget").path, public.home / "runs" / "copied"))
    yield run
    shutil.rmtree(run.path, ignore_errors=True)


@pytest.mark.slow
def test_the_games_results_follow_their_inputs(visit, public):
    page = visit(public)
    tick(page, "Token budget")
    expect(page.locator("#board")).to_contain_text("Token budget")
    press(page, "Play it yourself")
    expect(card(page, "Status")).to_have_text(["ready"])
    field(page, "Your question").fill("Who wrote Emma?")
    expect(page.locator("#board")).to_be_hidden()
    field(page, "Your question").blur()
    expect(page.locator("#board").get_by_text("Who wrote Emma?", exact=True)).to_be_visible()

    open_tab(page, "Playground")
    field(page, "Answer").fill("Paris")
    press(page, "Submit & Score")
    expect(page.locator("#scorecard .big")).to_be_visible()
    field(page, "Answer").fill("Lyon")
    expect(page.locator("#scorecard .big")).to_be_hidden()
    expect(page.locator("#scorecard").get_by_text("capital of France")).to_be_visible()
    page.reload()  # as Gradio does after a cut in the network
    expect(field(page, "Answer")).to_have_value("Lyon")

    open_tab(page, "Ask")
    pick(page, "Answered by", "Scripted: counter")
    press(page, "Ask the database")
    expect(card(page, "Answer")).to_be_visible()
    expect(page.locator("#ask-answer")).to_contain_text("On Sample library: How many books")
    field(page, "Question for the database").fill("How many members?")
    expect(card(page, "Answer")).to_be_hidden()

    open_tab(page, "Simulation")
    expect(page.locator("#simulation .cards")).to_be_visible()
    page.route("**/queue/join*", lambda _: None)  # so that no newer curve arrives
    field(page, "Seed").fill("5")
    expect(page.locator("#simulation-chart")).to_be_hidden()
    page.unroute_all(behavior="ignoreErrors")


@pytest.mark.slow
def test_an_audit_and_saved_weights_follow_their_inputs(visit, public):
    page = visit(public, "/?tab=function")
    report = page.locator("#function-audit")
    pick(page, "Function", "A substring match")
    press(page, "Audit this reward")
    expect(report).to_contain_text("The audit of “A substring match”, on the example tasks.")
    pick(page, "Function", "Your own functions")
    expect(report).to_be_hidden()
    expect(page.get_by_placeholder("rewards.py:accuracy")).to_be_visible()
    page.reload()
    expect(report).to_be_visible()

    tick(page, "A game's reward")
    tick(page, "Token budget")
    expect(page.locator("#audit")).to_contain_text("Strict rules · Token budget")
    field(page, "Your exploit").fill("Something else")
    expect(page.locator("#attack")).to_be_hidden()
    weight = page.get_by_label("number input for efficiency")
    weight.fill("0.2")
    press(page, "Save for training")
    saved = [page.locator("#saved-weights"), page.get_by_text("Download weights.json")]
    expect(saved[1]).to_be_visible()
    press(page, "Reset weights")
    for part in saved:
        expect(part).to_be_hidden()
    page.reload()
    tick(page, "Token budget")
    expect(weight).to_have_value("0.2")
    expect(saved[0]).to_be_visible()


@pytest.mark.slow
def test_a_runs_results_go_with_it(visit, public, copied):
    page = visit(public, "/?tab=train&run=copied", viewport={"width": 390, "height": 800})
    expect(page.locator("#run h2")).to_have_text("copied")
    expect(page.locator("#run h2")).to_be_in_viewport()
    open_tab(page, "Results")
    unfold(page, "Overlay the curves")
    expect(page.locator("#overlay-charts")).to_contain_text("copied")
    pick(page, "Results of", "prd (bundled)")
    expect(page.locator("#decision")).to_contain_text("PRD negotiation")
    copied.evaluation_file("warmup").write_text('{"task": 1}\n{}\n')
    pick(page, "Results of", "copied")
    expect(page.locator("#decision")).to_contain_text("warmup.jsonl")

    shutil.rmtree(copied.path)
    open_tab(page, "Training")
    expect(page.locator("#run h2")).to_be_visible()
    page.route("**/queue/join*", lambda _: None)  # so that the other run does not arrive
    pick(page, "Run", "sql (bundled)")
    expect(page.locator("#run h2")).to_be_hidden()
    page.unroute_all(behavior="ignoreErrors")


@pytest.mark.slow
def test_the_answer_that_a_run_fills_in_goes_with_its_question(visit, public):
    run = Run(shutil.copytree(EXAMPLE_RUN, public.home / "runs" / "logged"))
    page = visit(public, "/?tab=train&run=logged")
    expect(page.locator("#run h2")).to_have_text("logged")
    press(page, "Play this run")
    expect(field(page, "Expected answer")).to_have_value(re.compile('"arguments"'))
    settle(page)
    field(page, "Your question").fill("What is the capital of Peru?")
    expect(field(page, "Expected answer")).to_have_value("")
    shutil.rmtree(run.path)


@pytest.mark.slow
def test_the_link_to_a_private_run_outlives_signing_in(visit, public, copied):
    copied.update(config=copied.config().changed(tasks="secret.csv").to_json())
    page = visit(public, "/?tab=results&run=copied")
    expect(page.locator("#decision")).to_contain_text("Visitors cannot read")
    expect(page.locator("#result-charts")).to_be_hidden()
    assert "secret.csv" not in page.content()
    field(page, "Admin token").fill(ADMIN_TOKEN)
    field(page, "Admin token").press("Enter")
    expect(page.locator("#decision").get_by_text("on secret.csv")).to_be_visible()


@pytest.mark.slow
def test_a_phone_is_taken_to_the_form(visit, public):
    page = visit(public, viewport={"width": 390, "height": 800})
    press(page, "Play it yourself")
    settle(page)
    expect(field(page, "Content")).to_be_in_viewport()


@pytest.mark.slow
def test_every_tab_opens_from_its_link_and_after_a_reload(visit, public):
    page = visit(public)
    shown = {
        "play": "#board",
        "playground": "#scorecard",
        "ask": "#ask-tables",
        "audit": "#audit",
        "simulation": "#simulation",
        "shorten": "#task-upload",
        "train": "#run",
        "results": "#decision",
    }
    for name, title in (tab for tabs in GROUPS.values() for tab in tabs.items()):
        for arrive in (lambda name=name: page.goto(f"{public.url}/?tab={name}"), page.reload):
            arrive()
            expect(page.locator("#navigation [aria-current]")).to_have_text(title)
            expect(page.locator(shown[name])).to_be_visible()
