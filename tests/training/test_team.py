"""`train` on two real CPU processes, under `accelerate launch`."""

import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import safetensors.torch
import torch

from polymath.runs import control
from polymath.runs.folder import Run
from polymath.training import worker
from tests.support.app import ROOT, wait_for
from tests.support.chat_server import free_port


def launched(config, run):
    launcher = [Path(sys.executable).with_name("accelerate"), "launch", "--multi_gpu"]
    launcher += ["--num_processes", "2", "--main_process_port", str(free_port())]
    command = [*launcher, "-m", "tests.support.lottery", *config.arguments(), "--out", run.path]
    return subprocess.Popen(command, cwd=ROOT, stderr=subprocess.STDOUT, stdout=subprocess.PIPE)


def gradient(run):
    """After one step, Adam's first moment is a tenth of it."""
    saved = safetensors.torch.load_file(max(run.checkpoints.glob("*.safetensors")))
    return torch.cat([saved[name].flatten() for name in sorted(saved) if "/exp_avg/" in name])


@pytest.mark.slow
def test_two_processes_find_the_gradient_that_one_would(config, tmp_path):
    config = replace(config, groups=1, steps=1)  # one group, so that both runs sample the same
    alone, shared = Run(tmp_path / "alone"), Run(tmp_path / "shared")
    with launched(config, shared) as launcher:
        worker.train(config, alone, alone=False)
        output = launcher.stdout.read().decode()
    assert launcher.returncode == 0, output
    assert (shared.status(), shared.info()["processes"]) == ("finished", 2)
    assert [row["step"] for row in shared.metrics()] == [1, 2, 3, 1]
    assert (gradient(shared) - gradient(alone)).norm() < 1e-4 * gradient(alone).norm()


@pytest.mark.slow
def test_both_sample_and_hold_the_same_weights_until_a_stop_ends_them(config, tiny, tmp_path):
    run = Run(tmp_path / "run")
    recipe = {"minutes": 30, "warmup": "sampled", "length_weight": 0.2, "redraws": 1}
    with launched(replace(config, model=tiny(ending=8), **recipe), run) as launcher:
        try:
            wait_for(lambda: launcher.poll() is not None or len(run.steps()) > 2)
        finally:
            control.stop(run)
        output = launcher.stdout.read().decode()
    assert (launcher.returncode, run.status()) == (0, "stopped"), output
    groups = [[e["replies"] for e in run.episodes(1) if e["group"] == group] for group in (0, 1)]
    assert [len(group) for group in groups] == [8, 8]
    assert groups[0] != groups[1]
    digests = re.findall(r"weights by process: (\w+) (\w+)", run.log_file.read_text())
    assert all(first == second for first, second in digests)
    assert len(set(digests)) > 2
