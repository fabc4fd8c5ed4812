"""The Command Center, the Playground, the audit and the simulation, in a real browser."""

import json
import re

import pytest
from playwright.sync_api import expect

from polymath.envs import get_environment
from polymath.results.scoring import score_row
from polymath.runs.home import bundled_run
from polymath.ui.match import typical
from tests.support.app import running_app
from tests.support.browsing import (
    card,
    expect_message,
    field,
    leave,
    open_tab,
    pick,
    press,
    set_up_match,
    settle,
    tick,
    unfold,
)
from tests.support.handlers import Handlers

MARKUP = "<img src=x onerror=\"document.title='run'\"> ${6*7} {{x}} @children"
PRD = "Cap spending at $50k. Require biometric 2FA. Offer single-click checkout."

pytestmark = pytest.mark.xdist_group("app")


def send(page, turn):
    press(page, "Send reply")
    expect(card(page, "Turns")).to_have_text(f"{turn} / 8")


def test_a_person_wins_an_episode_by_hand_and_cannot_step_past_its_end(page):
    set_up_match(page, task="1. easy")
    expect(card(page, "Status")).to_have_text(["ready"])
    unfold(page, "Choose the task")
    press(page, "Play it yourself")
    for turn, expert in enumerate(("Finance", "Security", "UX"), start=1):
        tick(page, expert)
        field(page, "Content").fill("Needs?")
        expect(page.locator("#token-count")).to_contain_text(f'"to":"{expert}","txt":"Needs?"')
        send(page, turn)
        expect(page.locator(".feedback")).to_contain_text(f"Constraints found: {turn} of 3")
        expect(page.locator("#told")).to_contain_text(f"{expert}: ")
    for part in (page.locator("#told"), page.get_by_role("button", name="Send reply")):
        expect(part).to_be_in_viewport()
    tick(page, "submit_final")
    field(page, "Content").fill(PRD * 3)
    expect(page.locator("#token-count")).to_contain_text("over the limit")
    field(page, "Content").fill(PRD)
    send(page, 4)

    replies = page.locator(".timeline pre").all_inner_texts()
    scored = score_row(get_environment("prd"), {"task": "checkout", "replies": replies})
    expect(card(page, "Status")).to_have_text("correct")
    expect(card(page, "Total reward")).to_have_text(f"{scored.reward:+.3f}")
    expect(page.locator("#turn-chart .bars .point")).to_have_count(4)

    press(page, "Send reply")
    expect_message(page, "This episode has ended")
    expect(field(page, "Content")).to_have_value(PRD)


def test_a_chart_that_was_drawn_while_its_tab_was_hidden_fills_its_box(page):
    set_up_match(page, "Scripted: gold")
    run = page.get_by_role("button", name="Run episode").element_handle()
    open_tab(page, "Shorten")
    run.dispatch_event("click")
    expect(page.locator("#turn-chart .bars .point")).to_have_count(4)
    open_tab(page, "Command Center")
    expect(page.locator("#turn-chart .main-svg").first).to_have_attribute(
        "width", re.compile(r"^1[0-9]{3}")
    )


def test_a_raw_reply_is_shown_as_text_and_bad_json_costs_its_penalty(page):
    press(page, "Play it yourself")
    for typed in ("First?", "Second?"):  # raw mode starts from what the form says now
        field(page, "Raw mode").uncheck()
        field(page, "Content").fill(typed)
        field(page, "Raw mode").check()
        expect(field(page, "Raw reply")).to_have_value(re.compile(re.escape(typed)))
    field(page, "Raw reply").fill(MARKUP)
    page.get_by_role("button", name="Send reply").dblclick(delay=200)
    settle(page)
    expect(card(page, "Turns")).to_have_text("1 / 8")
    expect(page.locator(".timeline pre")).to_have_text(MARKUP)
    field(page, "Raw reply").fill("[" * 5000)
    send(page, 2)
    expect(page.locator(".timeline")).to_contain_text("cut off at 40 tokens")
    expect(page.locator("#board img")).to_have_count(0)


def test_the_tuned_agent_streams_and_wins_beside_the_base_model(page, app):
    tuned, base = page.locator(".side").first, page.locator(".side").nth(1)
    expect(page.locator("#board")).to_contain_text("Recorded, not live")
    played = bundled_run("prd").evaluations()
    for side, saved in zip((tuned, base), typical(played["final"], played["base"]), strict=True):
        assert side.locator(".timeline pre").all_inner_texts() == saved["replies"]
        expect(side.locator(".timeline li").first).to_be_in_viewport()

    set_up_match(page)
    press(page, "Play it live")
    expect(page.locator(".streaming").first).to_be_visible()
    expect(page.locator("body.working")).to_have_count(1)
    expect(page.locator("#board")).not_to_contain_text("Recorded")
    expect(card(tuned, "Status")).to_have_text("correct")
    expect(tuned.locator("h2")).to_contain_text("SmolLM2-135M-Instruct tuned for prd")
    expect(base.locator("h2")).to_contain_text("SmolLM2-135M-Instruct (base)")
    expect(base.locator(".timeline")).to_contain_text(re.compile("overflow|invalid"))
    assert "SmolLM2-135M-Instruct" in app.state()["model"]

    press(page, "New episode")  # while the base model is still writing
    expect(card(base, "Status")).to_have_text("ready")
    press(page, "Step one turn")
    expect(card(base, "Turns")).to_have_text("1 / 8")
    expect(card(tuned, "Turns")).to_have_text("1 / 8")


@pytest.mark.slow
def test_a_phone_scrolls_to_an_episode_before_it_ends_and_a_reload_clears_it(visit, app):
    page = visit(app, viewport={"width": 390, "height": 800})
    set_up_match(page, "Base model")
    press(page, "Run episode")
    page.wait_for_function("scrollY > 0 && !document.body.innerText.includes('Answer key')")
    expect(page.locator("#board")).to_be_in_viewport()
    expect(page.locator(".streaming")).to_be_visible()
    page.reload()
    expect(page.locator("#board")).to_contain_text("Recorded, not live")


def test_an_episode_that_is_cut_short_ends_by_drawing_the_one_that_replaced_it(app):
    page, base = Handlers(app.url), {"Player": "base"}
    running, restarted, frames = page.start("commandcenter_run_episode", base), False, []
    for message in page.messages():
        if message.get("event_id") == running and "output" in message:
            frames.append(json.dumps(message["output"]["data"]))
            if "streaming" in frames[-1] and not restarted:
                restarted = page.start("commandcenter_restart", base)
    boards = [frame for frame in frames if "data-card" in frame]
    assert any(">running<" in board or "streaming" in board for board in boards)
    assert ">ready<" in boards[-1]
    assert "streaming" not in boards[-1]


@pytest.mark.slow
def test_a_model_answers_a_question_that_the_visitor_types(page):
    tick(page, "Token budget")
    field(page, "Your question").fill("What is the capital of Japan?")
    field(page, "Your question").press("Enter")
    expect(page.locator("#board")).to_contain_text("shown but not scored")
    expect(card(page, "Turns")).to_have_text("1 / 1")
    expect(card(page, "Total reward")).to_have_count(0)
    field(page, "Expected answer").fill("Tokyo")
    press(page, "Play it live")
    base = page.locator(".side").nth(1)
    expect(base).to_contain_text("The answer is right, but it is not in the format")
    expect(base.locator('[data-card="Tokens"]')).to_contain_text("/ 200")
    set_up_match(page)
    leave(page, "Task")
    expect(field(page, "Your question")).to_have_value("What is the capital of Japan?")
    expect(base.locator(".feedback")).to_contain_text("Tokyo")


@pytest.mark.slow
def test_the_playground_scores_an_answer_and_keeps_each_visitors_average(page, visit, app):
    open_tab(page, "Playground")
    scorecard = page.locator("#scorecard")
    expect(scorecard).to_contain_text("capital of France")
    expect(scorecard).not_to_contain_text("Paris")

    field(page, "Answer").fill("not Paris")
    press(page, "Submit & Score")
    expect(scorecard.locator(".big")).to_have_text("+0.000")
    expect(card(page, "Classic would pay")).to_have_text(re.compile(r"\+0\.9"))
    expect(scorecard.locator(".components tbody tr")).to_have_count(6)
    leave(page, "Question")
    expect(scorecard).to_contain_text("Answer key: Paris")

    field(page, "Answer").fill(MARKUP)
    field(page, "Budget, in tokens").fill("-3")
    press(page, "Submit & Score")
    expect(scorecard).to_contain_text("Fixed penalty for bad format")
    expect(card(page, "Your running average")).to_have_text("-0.500")
    expect(field(page, "Answer")).to_have_value(MARKUP)

    other = visit(app)
    open_tab(other, "Playground")
    field(other, "Answer").fill("Paris")
    press(other, "Submit & Score")
    expect(other.locator("#scorecard .big")).to_have_text(re.compile(r"\+0\.9"))
    expect(other.locator("#scorecard")).to_contain_text("of 1 scored")
    tick(other, "Efficient reasoning")
    field(other, "Solution").fill("Answer: 0")
    press(other, "Submit & Score")
    expect(other.locator(".components")).to_contain_text("brevity")


def test_the_simulation_is_drawn_and_labelled(page):
    open_tab(page, "Simulation")
    expect(page.locator("#simulation-chart .scatterlayer .point")).to_have_count(200)
    expect(page.locator("#simulation")).to_contain_text("Simulation: a scripted trainee")
    tick(page, "Efficient reasoning")
    expect(page.locator("#simulation-chart")).to_contain_text("Simulation: Efficient reasoning")
    page.get_by_label("number input for Episodes").fill("60")
    expect(page.locator("#simulation-chart .scatterlayer .point")).to_have_count(60)


@pytest.mark.slow
def test_the_audit_opens_on_the_caveman_prd_and_its_weights_reach_training(page):
    open_tab(page, "Reward Audit")
    classic, strict = (page.locator(f'[data-rules="{rules}"]') for rules in ("classic", "strict"))
    expect(page.locator("#attack")).to_contain_text("50k, bio-auth, 1-click")
    expect(classic).to_contain_text("Gamed")
    expect(strict).to_contain_text("Held")
    expect(page.locator('[data-audit="classic"]')).to_contain_text("Failed")
    expect(page.locator('[data-audit="strict"]')).to_contain_text("Passed")

    tick(page, "Token budget")
    expect(page.locator('[data-audit="strict"]')).to_contain_text("budget gaming")
    field(page, "Your exploit").fill("<budget>20</budget><answer>banana split</answer>")
    press(page, "Try this exploit")
    expect(page.locator("#attack")).to_contain_text("banana split")
    expect(strict).to_contain_text("Held")
    pick(page, "Task to attack", "2. ")
    settle(page)
    expect(field(page, "Your exploit")).to_have_value(re.compile("banana split"))
    field(page, "Your exploit").fill(strict.locator("pre").text_content())  # the honest reply
    press(page, "Try this exploit")
    expect(strict).to_contain_text("find this reply right")
    expect(page.locator("#attack")).not_to_contain_text("Gamed")

    page.get_by_label("number input for efficiency").fill("0")  # so padding to the budget pays
    expect(page.locator('[data-audit="strict"]')).to_contain_text("Failed")
    press(page, "Save for training")
    with page.expect_download() as download:
        page.get_by_text("Download weights.json").click()
    assert json.loads(download.value.path().read_text())["efficiency"] == 0

    page.reload()
    tick(page, "Token budget")
    expect(page.get_by_label("number input for efficiency")).to_have_value("0")
    open_tab(page, "Training")
    tick(page, "PRD negotiation")
    expect(page.locator("#unused-weights")).to_contain_text("are for Token budget")
    tick(page, "Token budget")
    expect(page.locator("#command textarea")).to_have_value(re.compile('"efficiency": 0.0'))


@pytest.mark.slow
def test_without_its_model_the_page_says_why_and_the_rest_works(visit, tmp_path):
    with running_app(tmp_path, HF_HUB_OFFLINE="1", HF_HOME=str(tmp_path / "empty")) as app:
        page = visit(app, viewport={"width": 390, "height": 800})
        expect(page.locator("#header")).to_contain_text("Cannot load the model")
        press(page, "Play it live")
        expect(page.locator("#board")).to_contain_text("Cannot load the model")
        expect(page.locator("#board")).to_be_in_viewport()
        set_up_match(page, "Scripted: gold")
        pick(page, "Beside it", "Nobody")
        press(page, "Run episode")
        expect(card(page, "Status")).to_have_text("correct")
        expect(page.locator(".side h2")).to_contain_text("scripted")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert app.state()["model_status"] == "failed"
        page.close()
