import json
import shutil
from unittest import mock

import pytest

from polymath import envs
from polymath.runs import presets
from polymath.runs.command_line import arguments
from polymath.runs.folder import Run
from polymath.runs.presets import Preset, configure, follow_up
from polymath.runs.recipe import Recipe
from polymath.training import worker
from polymath.training.seal import rounds, solver, writer
from polymath.training.seal.edits import Edit, selections
from polymath.training.seal.verdicts import Standing, judge_edit, with_choice
from tests.support.command import polymath
from tests.support.tiny_models import WHOLE_VOCABULARY, tiny_model
from tests.training.test_recovery import interrupt, untimed

WRITER = {"warmup_steps": 60, "warmup_learning_rate": 0.01, "warmup_batch": 1}
INNER = {"edit_examples": 2, "edits": 2, "inner_steps": 8, "inner_learning_rate": 0.01}
PHASE_1 = {
    **{"warmup_steps": 25, "warmup_batch": 1, "warmup_learning_rate": 0.01, "rank": 16},
    **{"steps": 1, "groups": 1, "group_size": 2, "temperature": 0.05, "validation_tasks": 4},
}


def weights(run):
    return (run.adapter / "adapter_model.safetensors").read_bytes()


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The whole pipeline on a tiny model, which really writes its own edits."""
    folder = tmp_path_factory.mktemp("study")
    model = tiny_model(
        folder / "model", words=WHOLE_VOCABULARY, hidden_size=64, tie_word_embeddings=False
    )  # a tied end token is zero
    with (
        mock.patch.dict(envs._MODULES, padding="tests.support.padding"),
        mock.patch.dict(presets.PRESETS, tiny=Preset("", PHASE_1)),
        mock.patch.dict(
            presets._FOLLOW_UPS, seal={"tolerance": 0.02, **WRITER, **INNER, "steps": 2}
        ),
        mock.patch.dict("os.environ", POLYMATH_HOME=str(folder / "home")),
    ):
        command = ("pipeline", "--env", "padding", "--preset", "tiny", "--model", model)
        command += ("--test-tasks", 12, "--out", folder / "out", "--json")
        ran = polymath(*command)
        assert ran.code == 0, ran.err
        runs = {path.name: Run(path) for path in (folder / "out" / "seed-0").iterdir()}
        yield {
            **runs,
            "result": ran.lines[0]["seeds"][0],
            "command": command,
            "out": folder / "out",
        }


@pytest.fixture
def seal_with(study, tmp_path, monkeypatch):
    """One round in which the writer's edits are scripted."""

    def run(*texts):
        monkeypatch.setattr(rounds, "write_edits", lambda *_: texts)
        first, second = study["phase1"], Run(tmp_path / "seal")
        changes = {"steps": 1, "warmup_steps": 0, "edits": len(texts)}
        worker.train(follow_up(first.config(), str(first.path), **changes), second)
        return second

    return run


def test_the_model_writes_an_edit_that_shortens_its_replies_at_the_same_accuracy(study):
    run, result = study["seal"], study["result"]
    first_round, second_round = run.edits(1), run.edits(2)
    assert first_round[0]["text"].startswith("SELF_EDIT\nRule: Agree.\n[1] yes")
    assert [edit["kept"] for edit in first_round] == [True, False]
    assert not any(edit["kept"] for edit in second_round)  # there is nothing left to save
    assert result["acceptance_by_round"] == [1.0, 0.0]
    assert [row["stage"] for row in run.steps()] == ["seal", "seal"]
    assert run.steps()[0]["loss"] is not None  # the outer loop ran on the kept edit
    assert (result["paired"]["SEAL"]["tokens_saved"], result["paired"]["SEAL"]["accuracy"]) == (
        0.75,
        0,
    )
    assert "scripted edits" in run.info()["notes"][0]


def test_an_edit_is_begun_even_for_a_writer_that_has_learned_nothing(study, tmp_path):
    first, second = study["phase1"], Run(tmp_path / "seal")
    worker.train(follow_up(first.config(), str(first.path), steps=1, warmup_steps=0), second)
    assert [edit["text"][:15] for edit in second.edits(1)] == ["SELF_EDIT\nRule:"] * 2


def test_the_writer_is_warmed_up_on_every_number_of_solutions(study, tmp_path, monkeypatch):
    shown = mock.Mock(wraps=writer.request)
    monkeypatch.setattr(writer, "request", shown)
    first, changes = study["phase1"], {"steps": 1, "warmup_steps": 8, "edit_examples": 3}
    worker.train(follow_up(first.config(), str(first.path), **changes), Run(tmp_path / "seal"))
    assert {len(call.args[0]) for call in shown.call_args_list} == {1, 2, 3}


def test_the_controls_start_from_phase_1_and_train_for_as_long_as_seal(study):
    limit = study["seal"].training_seconds()
    for name in ("shortest", "grpo"):
        run = study[name]
        assert (run.config().problem.rules, run.status()) == ("strict", "finished")
        assert (run.start_adapter / "adapter_model.safetensors").read_bytes() == weights(
            study["phase1"]
        )
        assert run.training_seconds() - run.steps()[-1]["seconds"] < limit <= run.training_seconds()
    assert study["phase1"].config().problem.rules == "classic"
    assert set(study["result"]["rows"]) >= {"Base", "Phase 1", "SEAL", "Strict GRPO"}
    assert "Edits that passed" in (study["out"] / "results.html").read_text()


def test_the_table_names_the_best_method_by_validation(study):
    result = study["result"]
    assert set(result["validation_reward"].values()) == {1.0}  # this reward ignores length
    assert result["best_by_validation"] == "SEAL"  # so the fewest tokens break the tie
    assert result["rows"]["SEAL"]["n"] == 12


def test_a_finished_pipeline_is_not_trained_again_and_other_settings_are_refused(study):
    before = study["seal"].info_file.stat().st_mtime_ns
    assert polymath(*study["command"]).lines[0]["seeds"] == [study["result"]]
    assert study["seal"].info_file.stat().st_mtime_ns == before
    assert "other settings" in polymath(*study["command"], "--rounds", 3).err


def test_when_no_edit_helps_the_run_says_so_and_returns_phase_1_bit_for_bit(study, seal_with):
    opening = "SELF_EDIT\nRule: Agree.\n"
    run = seal_with("Sure!", f"{opening}[1] never\n[9] yes", f"{opening}[1] yes it is so\n[2] no")
    junk, wrong, useless = run.edits(1)
    assert "not in the SELF_EDIT format" in junk["why"]
    assert (wrong["dropped"], wrong["accuracy"]) == ([1], None)
    assert (useless["dropped"], useless["applied"]) == ([2], f"{opening}[1] yes it is so")
    assert "did not save" in useless["why"]
    assert weights(run) == weights(study["phase1"])
    assert "No edit helped" in polymath("runs", run.path).out


def test_an_edit_is_tried_from_the_same_weights_whatever_was_tried_before(
    study, seal_with, monkeypatch
):
    monkeypatch.setattr(rounds, "selections", lambda *given: selections(*given)[::-1])
    kept = next(edit for edit in study["seal"].edits(1) if edit["kept"])
    run = seal_with("SELF_EDIT\nRule: Ramble.\n[1] yes and no and so on", kept["text"])
    assert [edit["kept"] for edit in run.edits(1)] == [False, True]
    assert weights(run) == weights(study["seal"])


def test_a_stop_in_mid_round_resumes_to_the_same_result_without_phase_1(
    study, tmp_path, monkeypatch
):
    first, run = Run(tmp_path / "first"), Run(tmp_path / "seal")
    shutil.copytree(study["phase1"].path, first.path)
    with monkeypatch.context() as patch:
        interrupt(patch, solver.Solver, "weights", 1)  # as the best edit is about to be kept
        assert "Stopped and saved" in polymath("seal", first.path, "--out", run.path).err
    shutil.rmtree(first.path)
    assert polymath("train", "--resume", run.path).code == 0
    assert weights(run) == weights(study["seal"])
    assert untimed(run.metrics()) == untimed(study["seal"].metrics())
    assert run.edits(2) == study["seal"].edits(2)


def test_seal_refuses_an_unfinished_run_and_an_environment_without_reasoning(unbroken, tmp_path):
    assert "such as math" in polymath("seal", unbroken.path).err
    shutil.copytree(unbroken.path, tmp_path / "run")
    Run(tmp_path / "run").update(status="stopped")
    assert "resume it" in polymath("seal", tmp_path / "run").err


@pytest.mark.parametrize(
    ("accuracy", "tokens", "earned"),
    [(0.78, 30, 0.25), (0.77, 10, 0), (0.9, 40, 0), (0.9, 39.8, 0), (0.9, 50, 0)],
)
def test_an_edit_earns_its_saving_only_within_the_tolerance_of_phase_1(accuracy, tokens, earned):
    before, start = Standing(0.78, 40), Standing(0.80, 60)
    verdict = judge_edit(Standing(accuracy, tokens), before, start, tolerance=0.02)
    assert (verdict["earned"], verdict["accepted"]) == (earned, bool(earned))


def test_the_edit_that_earns_most_is_kept():
    trials = [
        {"edit": n, "earned": e, "accepted": bool(e), "why": ""}
        for n, e in enumerate((0, 0.1, 0.3))
    ]
    assert [trial["kept"] for trial in with_choice(trials)] == [False, False, True]


@pytest.mark.parametrize(
    ("solved", "expected"),
    [
        (8, [[0, 1], [2, 3], [4, 5], [6, 7]]),
        (4, [[0, 1], [2, 3], [0, 2], [1, 3]]),
        (2, [[0], [1], [0], [1]]),
        (1, [[0]] * 4),
    ],
)
def test_edits_are_shown_solutions_that_overlap_as_little_as_they_can(solved, expected):
    assert selections(solved, size=2, count=4) == expected


def test_the_edits_of_a_round_shorten_different_solutions(study):
    first, second = study["seal"].edits(1)
    assert first["request"] != second["request"]


def test_an_edit_reads_back_as_it_was_written():
    edit = Edit("Skip the check.", {0: "2 + 2 = 4.\nAnswer: 4", 2: "Answer: 1"})
    assert Edit.read(edit.text, problems=3) == edit
    assert Edit.read(edit.text, problems=2).examples.keys() == {0}


def test_a_follow_ups_command_repeats_its_config(tmp_path):
    config = follow_up(configure("math"), "first", "shortest", steps=3, time_limit=2.5)
    expected = "seal first --control shortest --steps 3 --time-limit 2.5"
    assert " ".join(arguments(config)) == expected
    assert Recipe.from_json(json.loads(json.dumps(config.to_json()))) == config
