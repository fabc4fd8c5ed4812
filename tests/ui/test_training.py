"""The Training and Results tabs, in a real browser and with real workers."""

import csv
import json
import re
import zipfile

import pytest
from playwright.sync_api import expect

from polymath.runs.folder import Run
from polymath.runs.home import bundled_run
from tests.support.app import kill_workers, wait_for
from tests.support.browsing import (
    card,
    expect_message,
    field,
    leave,
    open_tab,
    pick,
    press,
    settle,
    tick,
    unfold,
)

pytestmark = pytest.mark.xdist_group("app")


def set_up(page, steps, model=None):
    open_tab(page, "Training")
    tick(page, "Token budget")
    pick(page, "Preset", "smoke")
    expect(field(page, "GRPO steps")).to_have_value("2")
    field(page, "GRPO steps").fill(str(steps))
    if model:
        page.get_by_role("button", name="More settings").click()
        page.get_by_placeholder("Hub id or folder").fill(model)


@pytest.mark.slow
def test_the_button_trains_the_real_model_and_its_run_can_be_played_and_read(page, app):
    set_up(page, steps=3)
    leave(page, "Preset")
    command = "polymath train --env budget --preset smoke --steps 3"
    expect(page.locator("#command textarea")).to_have_value(command)
    press(page, "Start training")
    expect(page.locator(".run-status")).to_have_text("running")
    name = app.state()["active_run"]["name"]

    open_tab(page, "Results")
    expect(page.locator("#decision")).to_contain_text(f"Run {name} is running")
    page.go_back()
    page.reload()
    expect(page.locator("#run")).to_contain_text(name)
    open_tab(page, "Results")  # which follows the run to its end
    expect(page.locator("#decision")).to_contain_text("too few to tell", timeout=400_000)
    open_tab(page, "Training")
    expect(page.locator(".run-status")).to_have_text("finished")
    expect(page.locator("#run")).to_contain_text("5 of 5 steps")
    expect(page.locator("#run")).to_contain_text("SmolLM2-135M-Instruct on budget")
    expect(page.locator("#run-results")).to_contain_text("Warm-up only")
    expect(page.locator(".curves .js-plotly-plot").nth(1).locator(".trace .point")).to_have_count(5)
    expect(page.locator("#groups")).to_contain_text("Step 3, group 1")
    pick(page, "Read a step", "Step 1")
    expect(page.locator("#groups")).to_contain_text("Step 1, group 1")
    expect(page.locator("#groups li")).to_have_count(8)
    expect(page.locator("#replay-episode h2")).to_have_text("Step 3")
    page.get_by_label("range slider for Replay a step").fill("0")
    expect(page.locator("#replay-episode h2")).to_have_text("Step 0, after the warm-up")
    reply = Run(app.home / "runs" / name).replays()[0]["replies"][0]
    expect(page.locator("#replay-episode")).to_contain_text(reply.strip())

    press(page, "Play this run")
    expect(page.locator(".side h2").first).to_contain_text(f"tuned in run {name}")
    expect(card(page, "Turns")).to_have_text("1 / 1")


@pytest.mark.slow
def test_a_run_stops_resumes_and_exports_and_a_second_one_is_refused(page, app, tiny):
    before = set(app.home.glob("runs/*"))
    try:
        set_up(page, steps=5000, model="/no/such/model")
        press(page, "Start training")
        expect_message(page, "there is no such folder")
        assert set(app.home.glob("runs/*")) == before
        settle(page)  # a refusal ends the sign of being busy

        page.get_by_placeholder("Hub id or folder").fill(tiny())
        press(page, "Start training")
        expect(page.locator(".run-status")).to_have_text("running")
        press(page, "Start training")
        expect_message(page, "is already training")
        name = app.state()["active_run"]["name"]
        expect(page.locator("#groups")).to_contain_text("group 1")
        press(page, "Stop and save")
        expect(page.locator(".run-status")).to_have_text("stopped")
        done = int(page.locator("#run progress").get_attribute("value"))
        assert app.state()["active_run"] is None
        press(page, "Resume")
        expect(page.locator(".run-status")).to_have_text("running")
        wait_for(lambda: app.state()["active_run"]["steps_done"] > done)
    finally:
        kill_workers(app.home)
    expect(page.locator(".run-status")).to_have_text("interrupted")

    press(page, "Export adapter")
    pick(page, "Run", "prd-classic (bundled)")  # while it is exporting
    expect(page.locator("#run")).to_contain_text(re.compile("prd-classic.*has no adapter", re.S))
    settle(page)
    expect(page.locator("#training-export")).to_have_text("")
    pick(page, "Run", name)
    expect(page.locator("#training-export")).to_contain_text("Stock transformers matches")
    with page.expect_download() as download:
        page.get_by_text(f"Download {name}.zip").click()
    assert "adapter_model.safetensors" in zipfile.ZipFile(download.value.path()).namelist()


def test_charts_keep_their_fills_when_the_address_changes(visit, app):
    page = visit(app, "/?tab=shorten&run=nonesuch")
    expect_message(page, "is not in the list")
    page.goto(f"{app.url}/?tab=train&run=calls")
    expect(page.locator("#groups")).to_contain_text("took no GRPO step")
    expect(page.locator(".curves .js-plotly-plot:visible")).to_have_count(1)
    for run in ("prd", "budget"):
        pick(page, "Run", f"{run} (bundled)")
        expect(page.locator("#run")).to_contain_text(run)
        expect(page.locator(".curves .bars path[style*=url]").first).to_be_attached()
        expect(page.locator(".curves .bars path[style*=http]")).to_have_count(0)


def test_results_open_on_a_linked_run_and_compare_any_two_players(visit, app):
    page = visit(app, "/?tab=results&run=nonesuch")
    expect_message(page, "is not in the list")
    page.goto(f"{app.url}/?tab=results&run=prd-classic")
    results = page.locator("#decision")
    expect(results).to_contain_text("20 of 24 tasks under classic rules, and on 12 under strict")
    pick(page, "Against another run", "prd-strict")
    expect(results).to_contain_text(re.compile("50% right.*58% right.*strict rules", re.S))
    pick(page, "Against another run", "None")
    pick(page, "Results of", "budget (bundled)")
    for said in ("better at the format", "against 84% right in any format", "What GRPO added"):
        expect(results).to_contain_text(said)
    charts = page.locator("#result-charts .js-plotly-plot:visible")
    pick(page, "Results of", "calls (bundled)")  # whose rows have no tiers
    expect(results).to_contain_text("Use the tuned model")
    expect(charts).to_have_count(2)
    pick(page, "Results of", "prd (bundled)")
    expect(results).to_contain_text("The tuned model is more accurate")
    expect(charts.nth(2)).to_contain_text("Tokens by difficulty")
    expect(page.locator("#results")).to_be_hidden()
    unfold(page, "Tables and downloads")
    expect(page.locator("#results")).to_contain_text("Tokens per constraint")
    with page.expect_download() as download:
        page.get_by_text("Episodes as CSV").click()
    saved = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines(True))
    assert len({row["player"] for row in saved}) == len(bundled_run("prd").evaluations())
    unfold(page, "Overlay the curves")
    expect(page.locator("#overlay-charts")).to_contain_text("Strict accuracy in validation")
    expect(page.locator("#overlay-charts")).to_contain_text("Simulation: a script, not a model")

    unfold(page, "Or compare any two")
    pick(page, "First player", "Scripted: gold")
    pick(page, "Second player", "Scripted: caveman")
    press(page, "Compare")
    expect(page.locator("#changes")).to_contain_text("16 tasks changed")
    tick(page, "classic")  # under which the caveman wins too
    expect(results).to_contain_text("classic rules")
    expect(results).not_to_contain_text("under strict ones")  # they were played under strict
    expect(page.locator("#changes")).to_contain_text(re.compile(r"\b0 tasks changed"))
    with page.expect_download() as download:
        page.get_by_text("Episodes as JSONL").click()
    rows = [json.loads(line) for line in download.value.path().read_text().splitlines()]
    assert [row["rules"] for row in rows] == ["classic"] * 32

    pick(page, "Second player", "Base model")
    press(page, "Compare")
    expect(page.locator("#evaluation-progress")).to_contain_text("16 of 32 episodes")
    press(page, "Cancel")
    expect(page.locator("#evaluation-progress")).to_have_text("Cancelled.")
    expect(results).to_contain_text("caveman")


@pytest.mark.slow
def test_seal_starts_from_the_page_and_its_edits_can_be_read(page, app):
    open_tab(page, "Training")
    pick(page, "Run", "math-seal (bundled)")
    expect(page.locator("#groups .edit").first).to_contain_text("SELF_EDIT")
    pick(page, "Read a step", "Step 1")
    expect(page.locator("#groups")).to_contain_text(
        re.compile(r"Round 1, edit 1.*Accuracy .*%", re.S)
    )

    page.get_by_role("button", name="Phase 2").click()
    expect(page.locator("#seal-command textarea")).to_have_value("polymath seal math --steps 2")
    press(page, "Start SEAL")
    expect(page.locator("#run")).to_contain_text("from run math")
    expect(page.locator("#run")).to_contain_text("of 62 steps")
    press(page, "Stop and save")
    expect(page.locator(".run-status")).to_have_text("stopped")
    assert app.state()["active_run"] is None
