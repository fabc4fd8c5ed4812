"""Runs saved in a released format. Never edit a fixture: add one for each new format."""

import shutil
from pathlib import Path

import pytest

from polymath import envs
from polymath.results.rescoring import rescore
from polymath.runs.folder import FORMAT_VERSION, Run
from polymath.runs.storage import read_lines
from polymath.runs.tasks import open_saved
from polymath.training.plan import Plan
from polymath.ui.figures.curves import seal_curves, training_curves
from polymath.ui.markup import render
from tests.support.command import polymath
from tests.support.tiny_models import WHOLE_VOCABULARY, tiny_model

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def saved(tmp_path, monkeypatch):
    """A copy of each format's runs, beside the model that they name."""
    for runs in FIXTURES.glob("run-format-*"):
        shutil.copytree(runs, tmp_path, dirs_exist_ok=True)
    shape = {"words": WHOLE_VOCABULARY, "hidden_size": 64, "tie_word_embeddings": False}
    tiny_model(tmp_path / "tiny-model", **shape)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(envs._MODULES, "padding", "tests.support.padding")
    return lambda name: Run(tmp_path / name)


def test_the_current_format_has_a_fixture():
    assert (FIXTURES / f"run-format-{FORMAT_VERSION}").is_dir()


def test_a_format_1_run_opens_whole(saved):
    run = saved("grpo")
    (line,) = polymath("runs", run.path, "--json").lines
    assert (line["status"], line["steps_done"], line["env"]) == ("finished", 4, "prd")
    assert list(line["results"]["rows"]) == ["base", "base_brief", "warmup", "final"]
    assert training_curves(run.metrics(), run.validations())[1].data[0].y == (-2.32, -2.32)
    assert "-2.320" in render("groups", step=2, episodes=run.episodes(2))
    assert rescore(run.episodes(2), "classic")[0]["reward"] == -2


def test_a_format_1_seal_run_opens_whole(saved):
    run = saved("seal")
    assert "Phase 1" in polymath("runs", run.path).out
    assert seal_curves(run.metrics(), run.validations())[1].data[0].y == (4, 1)
    assert "saved 75% of the tokens" in render("edits", step=1, edits=run.edits(1))


@pytest.mark.parametrize("name", ["own-tasks", "decided", "recipe"])
def test_a_run_on_a_task_file_keeps_its_split(saved, name):
    run = saved(name)
    assert (
        Plan.of(run.config(), open_saved(run)).identity()["tasks_hash"] == run.info()["tasks_hash"]
    )
    tasks = ["--tasks", run.tasks_file("rows.jsonl"), "--save", "played.jsonl", "--token-limit", 2]
    polymath("eval", "--env", "budget", "--policy", f"run:{run.path}", *tasks)
    held_out = {task.key.question for task in open_saved(run).env.tasks("test")}
    assert {record["question"] for record in read_lines(Path("played.jsonl"))} == held_out


@pytest.mark.parametrize("name", ["decided", "recipe"])
def test_a_run_opens_with_its_decision(saved, name):
    (line,) = polymath("runs", saved(name).path, "--json").lines
    assert (line["decision"], line["players"]["prompt"]["n"]) == ("unclear", 4)


@pytest.mark.parametrize("name", ["grpo", "seal", "decided", "recipe"])
def test_a_saved_run_resumes_from_its_checkpoint_and_exports(saved, name):
    run = saved(name)
    before, steps = run.metrics(), run.config().stage.steps
    assert polymath("train", "--resume", run.path, "--steps", steps + 1).code == 0
    assert run.metrics()[:-1] == before
    assert not polymath("export", run.path, "--out", "out", "--json").lines[0]["same_as_base"]


# Format 1 read no context column, and a question with one is another task.
@pytest.mark.parametrize(
    ("name", "columns"), [("own-tasks", ["--column", "context="]), ("decided", [])]
)
def test_an_earlier_run_compares_with_a_new_one_task_by_task(saved, name, columns):
    old = saved(name)
    tasks = ["--tasks", old.tasks_file("rows.jsonl"), "--token-limit", 4, "--test-tasks", 20]
    tasks += columns
    terms = ["--preset", "smoke", "--model", f"run:{old.path}", "--warmup-steps", 0, "--steps", 1]
    assert polymath("train", "--env", "budget", *tasks, *terms, "--out", "new").code == 0
    (line,) = polymath("compare", old.path, "new", "--json").lines
    assert line["paired"]["n"] == len(old.evaluations()["final"])


def test_a_newer_format_is_refused_and_does_not_hide_other_runs(saved, home):
    for name in ("grpo", "seal"):
        shutil.copytree(saved(name).path, home / "runs" / name)
    Run(home / "runs" / "seal").update(format_version=FORMAT_VERSION + 1)
    listed = polymath("runs", "--json")
    assert [line["name"] for line in listed.lines] == ["grpo"]
    assert "Upgrade Polymath" in listed.err
