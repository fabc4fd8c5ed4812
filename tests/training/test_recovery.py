"""However a run is broken off, resuming it gives what an unbroken run gives."""

import errno
import itertools
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import safetensors.torch

from polymath.errors import InputError, PolymathError
from polymath.runs import control
from polymath.runs.command_line import arguments
from polymath.runs.folder import Run
from polymath.training import checkpoints, stages, worker
from polymath.training.job import Job
from polymath.training.learner import Learner
from polymath.training.trainer import LeanGRPOTrainer
from tests.support.app import ROOT, wait_for
from tests.support.command import jsonl, polymath

_CLOCKED = ("seconds", "sampling_seconds", "memory_mb")


def untimed(rows):
    return [{key: value for key, value in row.items() if key not in _CLOCKED} for row in rows]


def assert_same(run, unbroken):
    assert run.status() == "finished"
    for adapter in ("adapter", "warmup_adapter"):
        weights = f"{adapter}/adapter_model.safetensors"
        assert (run.path / weights).read_bytes() == (unbroken.path / weights).read_bytes()
    ours, theirs = (checkpoints.load_latest(r.checkpoints)[0] for r in (run, unbroken))
    for part in ("weights", "optimiser"):
        assert all(v.equal(getattr(ours, part)[k]) for k, v in getattr(theirs, part).items())
    assert untimed(run.metrics()) == untimed(unbroken.metrics())
    assert untimed(run.validations()) == untimed(unbroken.validations())
    assert untimed(run.replays()) == untimed(unbroken.replays())
    assert run.episodes(6) == unbroken.episodes(6)
    assert untimed(run.evaluations()["final"]) == untimed(unbroken.evaluations()["final"])


def interrupt(patch, owner, name, call):
    """Send this process a real SIGINT on the `call`th use of a function."""
    original, calls = getattr(owner, name), itertools.count(1)

    def interrupting(*args, **kwargs):
        if next(calls) == call:
            signal.raise_signal(signal.SIGINT)
        return original(*args, **kwargs)

    patch.setattr(owner, name, interrupting)


@pytest.fixture
def run(tmp_path):
    return Run(tmp_path / "run")


@pytest.fixture
def stopped(run, config, monkeypatch):
    """Stopped in the middle of the fifth GRPO step."""
    with monkeypatch.context() as patch:
        interrupt(patch, LeanGRPOTrainer, "update", 5)
        worker.train(config, run)
    assert (run.status(), run.progress().done) == ("stopped", 7)
    return run


@pytest.fixture
def start(run, config):
    started = []

    def process(*given):
        given = given or [*arguments(config), "--out", run.path]
        command = [sys.executable, "-m", "tests.support.lottery", *given]
        started.append(subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True))
        return started[-1]

    yield process
    for child in started:
        child.kill()
        child.wait()
        child.stderr.close()


def test_the_unbroken_run_has_state_worth_losing(unbroken):
    steps = [row for row in unbroken.metrics() if row["stage"] == "grpo"]
    assert all(row["rows_skipped"] < 1 for row in steps)
    assert [row["phase"] for row in steps] == [1, 1, 1, 1, 2, 2]
    assert len(list(unbroken.checkpoints.iterdir())) == checkpoints.KEPT


def test_every_step_that_these_tests_break_off_changes_the_weights(run, config, monkeypatch):
    digests, finish = [], Job.finish_update

    def noting(job, *given):
        digests.append(safetensors.torch.save(job.learner.weights()))
        finish(job, *given)

    monkeypatch.setattr(Job, "finish_update", noting)
    worker.train(config, run)
    assert len(set(digests)) == config.warmup.steps + config.stage.steps
    assert all(row["groups_flat"] < 1 for row in run.steps())  # so it is not momentum alone


@pytest.mark.parametrize(
    ("owner", "name", "call"),
    [
        (Learner, "set_learning_rate", 2),
        (Learner, "write_adapter", 1),
        (checkpoints, "save", 2),
        ("polymath.training.validation", "evaluate", 2),
        ("polymath.training.step_log", "write_lines", 4),
        ("polymath.training.closing", "evaluate", 2),
    ],
    ids=["warm-up", "between stages", "checkpoint", "validation", "update", "closing"],
)
def test_a_stop_in_any_stage_resumes_to_the_same_adapter(
    run, config, unbroken, monkeypatch, owner, name, call
):
    with monkeypatch.context() as patch:
        interrupt(patch, sys.modules.get(owner, owner), name, call)
        worker.train(config, run)
    assert run.status() == "stopped"
    worker.resume(run)
    assert_same(run, unbroken)


def test_torn_lines_and_a_damaged_checkpoint_lose_nothing(stopped, unbroken):
    for log in (stopped.metrics_file, stopped.validation_file):
        log.write_text(log.read_text() + '{"stage": "grpo", "st')
    assert len(stopped.metrics()) == 7
    newest = max(stopped.checkpoints.glob("step-*"))
    data = bytearray(newest.read_bytes())
    data[len(data) // 2] ^= 1
    newest.write_bytes(data)
    assert polymath("train", "--resume", stopped.path).code == 0
    assert_same(stopped, unbroken)
    assert "was damaged" in stopped.info()["notes"][0]


def files_of(run):
    return {path: path.read_bytes() for path in run.path.rglob("[!.]*") if path.is_file()}


@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_bytes(b"torn")])
def test_a_run_with_no_sound_checkpoint_is_left_alone_and_its_adapter_goes_on(
    unbroken, run, tmp_path, harm
):
    shutil.copytree(unbroken.path, run.path)
    for checkpoint in run.checkpoints.glob("step-*"):
        harm(checkpoint)
    before = files_of(run)
    ran = polymath("train", "--resume", run.path, "--steps", 9)
    assert (ran.code, files_of(run)) == (2, before)

    way_on, second = shlex.split(ran.err.partition(": polymath ")[2]), Run(tmp_path / "second")
    assert polymath(*way_on, "--preset", "smoke", "--out", second.path).code == 0
    weights = "adapter_model.safetensors"
    assert (second.warmup_adapter / weights).read_bytes() == before[run.adapter / weights]
    assert polymath("delete", run.path, "--yes").code == 0
    assert polymath("train", "--resume", second.path, "--steps", 3).code == 0


def test_more_steps_that_do_no_better_leave_a_finished_runs_adapter(run, config):
    worker.train(config.changed(steps=1, learning_rate=1e-8), run)
    before = files_of(run)
    worker.resume(run, steps=3)
    assert len({row["reward"] for row in run.validations()}) == 1
    for path in (run.adapter / "adapter_model.safetensors", run.evaluation_file("final")):
        assert path.read_bytes() == before[path]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_fails_the_run_in_plain_words_and_it_resumes(stopped, unbroken):
    (stopped.episodes_file(6).parent / f".{stopped.episodes_file(6).name}.draft").symlink_to(
        "/dev/full"
    )
    with pytest.raises(PolymathError, match="disk is full"):
        worker.resume(stopped)
    assert stopped.status() == "failed"
    assert "disk is full" in stopped.info()["error"]
    worker.resume(stopped)
    assert_same(stopped, unbroken)


def test_a_finished_run_can_be_given_more_steps(run, config, unbroken):
    worker.train(config.changed(steps=3), run)
    with pytest.raises(InputError, match="has done 3 steps"):
        worker.resume(run, steps=2)
    worker.resume(run, steps=6)
    assert untimed(run.metrics()) == untimed(unbroken.metrics())
    assert run.info()["best"]["reward"] == unbroken.info()["best"]["reward"]


def test_a_stopped_run_is_finished_where_it_stands_by_the_command_it_prints(
    config, tmp_path, monkeypatch
):
    run = Run(tmp_path / "Application Support" / "run")
    with monkeypatch.context() as patch:
        interrupt(patch, LeanGRPOTrainer, "update", 3)
        told = polymath(*arguments(config.changed(minutes=30)), "--out", run.path).err
    command, ending = re.findall(r"`(.*?)`", told)[-2:]
    ran = polymath(*shlex.split(f"{command} {ending}")[1:])
    assert (ran.code, run.status(), len(run.steps())) == (0, "finished", 2), ran.err
    assert run.validations()[-1]["step"] == 2
    assert shlex.split(ran.out.splitlines()[-1])[-1] == f"run:{run.path}"


def test_a_run_stopped_in_its_warm_up_is_finished_there(run, config, monkeypatch):
    with monkeypatch.context() as patch:
        interrupt(patch, Learner, "set_learning_rate", 3)
        worker.train(config.changed(warmup_epochs=2), run)
    stood = checkpoints.load_latest(run.checkpoints)[0].weights
    worker.resume(run, steps=0)
    assert (run.status(), run.progress().done, run.progress().total) == ("finished", 2, 2)
    best = checkpoints.load_latest(run.checkpoints)[0].best_weights
    assert all(best[name].equal(weight) for name, weight in stood.items())


@pytest.mark.parametrize("file", ["worker.json", "split.json", "run.json", ".reserve"])
def test_a_full_disk_at_the_start_leaves_a_folder_that_the_next_try_takes(
    run, config, tmp_path, monkeypatch, file
):
    rows = [{"question": f"Riddle {n}?", "answer": "yes"} for n in range(12)]
    (tmp_path / "rows.jsonl").write_text(jsonl(*rows))
    config, opening = config.changed(tasks=str(tmp_path / "rows.jsonl")), Path.open

    def full(path, mode="r", *given, **named):
        if file in path.name and "w" in mode:
            raise OSError(errno.ENOSPC, "No space left on device")
        return opening(path, mode, *given, **named)

    with monkeypatch.context() as patch, pytest.raises(PolymathError, match="no run was made"):
        patch.setattr(Path, "open", full)
        worker.train(config, run, name="First try")
    monkeypatch.setattr(stages, "run_stages", lambda *_: None)
    worker.train(config, run)
    assert (run.status(), run.name) == ("finished", "run")


@pytest.mark.slow
def test_a_process_survives_sigint_then_sigkill(run, start, unbroken):
    first = start()
    wait_for(lambda: run.metrics_file.exists() and run.metrics())
    first.send_signal(signal.SIGINT)
    assert "Stopped and saved" in first.communicate()[1]
    assert run.status() == "stopped"

    done = len(run.metrics())
    second = start("train", "--resume", run.path)
    wait_for(lambda: len(run.metrics()) > max(done, 3))
    second.kill()
    second.wait()
    assert run.status() == "interrupted"
    worker.resume(run)
    assert_same(run, unbroken)


def test_two_starts_give_one_run_and_a_stuck_worker_ends_at_the_deadline(start, config, tmp_path):
    runs = [Run(tmp_path / name) for name in "ab"]
    both = [start(*arguments(config.changed(steps=9999)), "--out", r.path) for r in runs]
    refused = wait_for(lambda: [child for child in both if child.poll() is not None])[0]
    assert refused.returncode == 2
    assert "already training" in refused.communicate()[1]
    (run,) = [run for run in runs if wait_for(lambda: any(map(Run.worker, runs))) and run.worker()]
    wait_for(run.info_file.exists)

    run.worker().suspend()  # so that it cannot answer the signal
    assert control.stop(run, deadline=1)
    assert (run.status(), run.worker()) == ("stopped", None)
