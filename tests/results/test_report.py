"""One report for every run, whoever draws it."""

import json
import shutil
from pathlib import Path

import pytest

from polymath.results.comparison import compare
from polymath.results.report import evaluations_report
from polymath.results.run_report import run_evaluations, run_report
from polymath.runs.folder import Run
from polymath.runs.home import EXAMPLE_RUN, bundled_run
from polymath.runs.storage import read_lines, write_lines
from polymath.ui.report import charts, conclusion
from tests.support.command import polymath

DECIDED = Path(__file__).parents[1] / "fixtures" / "run-format-2" / "decided"


@pytest.fixture
def decided(tmp_path):
    return Run(shutil.copytree(DECIDED, tmp_path / "run"))


def test_a_run_that_tried_no_prompts_has_one_verdict_everywhere():
    report = run_report(bundled_run("prd"))
    (line,) = polymath("runs", "prd", "--json").lines
    assert (line["decision"], line["summary"]) == (None, report.summary)
    assert report.summary.startswith("The tuned model is more accurate")
    assert report.summary in " ".join(polymath("runs", "prd").out.replace("│", " ").split())
    assert report.summary in conclusion(report)


@pytest.mark.parametrize(("decide", "decision"), [(True, "unclear"), (False, None)])
def test_a_run_with_no_tuned_row_says_that_it_must_wait(decided, decide, decision):
    decided.update(status="stopped", config=decided.config().changed(decide=decide).to_json())
    decided.evaluation_file("final").unlink()
    told = run_report(decided).to_json()
    assert told["summary"].startswith("The run is stopped, so there is no")
    assert (told["decision"], told["results"]["paired"]) == (decision, {})
    assert any("Base" in table.columns for table in run_report(decided).tables())


def test_a_decision_says_which_accuracy_it_counts_where_the_two_differ(decided):
    saved = decided.info()["decision"]
    assert "any format" not in " ".join(run_report(decided).caveats)
    saved["players"]["tuned"]["accuracy_any_format"] = 1.0
    decided.update(decision=saved)
    report = run_report(decided)
    assert "In any format, the tuned model is right on 100%" in report.caveats[0]
    overall, by_class = (chart.layout for chart in charts(report))
    axes = [overall.yaxis.title.text, by_class.xaxis.title.text]
    assert axes == ["Right in any format", "Right in the format"]


def test_the_example_shows_each_player_once_in_its_own_colour_and_who_played_fewer():
    report = run_report(Run(EXAMPLE_RUN))
    bars = charts(report)[1].data
    assert [bar.name for bar in bars] == ["Tuned", "Best prompt", "Base", "Commonest answer"]
    assert len({bar.marker.color for bar in bars}) == len(bars)
    assert {"Tuned", "Base, on 16 in all"} <= set(report.tables()[0].columns)


def test_a_verdict_says_which_accuracy_it_gives_where_the_two_differ():
    records = run_evaluations(bundled_run("prd"))["Tuned"]
    loose = [{**record, "outcome": "bad_format", "correct_any_format": True} for record in records]
    assert "(0% right in the format at" in evaluations_report({"a": loose, "b": loose}).summary


def test_without_rows_it_names_no_class_field_example_or_quotation(decided):
    saved = decided.info()["decision"] | {"decision": "prompt", "summary": "It fails “zebra”."}
    saved["best_prompt"]["examples"] = [["zebra?", "zebra"]]
    saved["by_class"][0]["class"] = "zebra"
    decided.update(decision=saved, notes=["Row “one” was skipped. Its answer is zebra."])
    parts = {"valid": True, "right_tool": None, "fields": {"zebra": True}, "invented": False}
    final = decided.evaluation_file("final")
    write_lines(final, [record | {"parts": parts} for record in read_lines(final)])
    report = run_report(decided)
    assert sum("zebra" in str(block) for block in report.blocks()) == 5
    public = report.without_rows()
    assert "zebra" not in str(public) + json.dumps(public.to_json())


def test_evaluations_that_share_no_task_are_said_to_be_incomparable():
    played = {env: run_evaluations(bundled_run(env))["Tuned"] for env in ("prd", "sql")}
    report = evaluations_report(played)
    assert report.summary == "These cannot be compared, since they share no scored task."
    assert (len(report.tables()), len(charts(report))) == (1, 2)


def test_a_tier_that_is_lost_is_a_caveat():
    records = run_evaluations(bundled_run("prd"))["Tuned"]
    wrong = {"outcome": "wrong", "correct_any_format": False}
    worse = [record | wrong if record["difficulty"] == "hard" else record for record in records]
    (caveat,) = evaluations_report({"a": worse, "b": records}).caveats
    assert caveat.startswith("On hard tasks it is less accurate: 0% right")


def test_a_different_length_weight_is_a_caveat():
    records = run_evaluations(bundled_run("prd"))["Tuned"]
    (caveat,) = compare([record | {"length_weight": 0.2} for record in records], records)["caveats"]
    assert "different length weights" in caveat
