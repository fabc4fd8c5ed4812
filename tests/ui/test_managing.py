"""Naming, comparing and deleting runs on the page, and signing out of it."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from polymath.runs.folder import Run
from polymath.runs.home import bundled_run
from tests.support.app import ADMIN_TOKEN
from tests.support.browsing import expect_message, field, open_tab, pick, press, tick, unfold

pytestmark = pytest.mark.xdist_group("public")


@pytest.mark.slow
def test_the_admin_renames_compares_and_deletes_a_run_and_then_signs_out(visit, public):
    run = Run(shutil.copytree(bundled_run("sql").path, public.home / "runs" / "mine"))
    page = visit(public)
    open_tab(page, "Training")
    pick(page, "Run", "mine")
    page.get_by_text("Rename or delete this run").click()
    press(page, "Delete…")
    expect_message(page, "Visitors cannot change a run")

    field(page, "Admin token").fill(ADMIN_TOKEN)
    field(page, "New name").fill("Shop <b>questions")
    press(page, "Rename")
    label = re.compile(r"Shop <b>questions · \d{4}-\d\d-\d\d · \d+% at \d+ tokens")
    expect(page.get_by_label("Run", exact=True)).to_have_value(label)

    open_tab(page, "Results")
    expect(page.get_by_label("Results of")).to_have_value(label)
    pick(page, "Against another run", "sql (bundled)")
    expect(page.locator("#decision")).to_contain_text("no clear difference")
    expect(page.locator("#changes")).to_contain_text("0 tasks changed")
    expect(page.locator("#changes")).to_contain_text("Test replies 1 to")
    unfold(page, "Overlay the curves of runs")
    expect(page.locator("#overlay-charts")).to_contain_text("questions")
    unfold(page, "Or compare any two players")
    tick(page, "SQL through MCP")
    pick(page, "First player", "Run Shop")

    open_tab(page, "Training")
    press(page, "Delete…")
    expect(page.locator("#delete-question")).to_contain_text("cannot be undone")
    assert run.path.exists()
    press(page, "Yes, delete it")
    expect(page.get_by_label("Run", exact=True)).not_to_have_value(label)
    assert not run.path.exists()
    open_tab(page, "Results")
    expect(page.locator("#overlay-charts")).not_to_contain_text("questions")
    expect(field(page, "First player")).to_have_value("Tuned checkpoint")

    with page.expect_navigation():
        field(page, "Admin token").fill("")
        field(page, "Admin token").press("Enter")
