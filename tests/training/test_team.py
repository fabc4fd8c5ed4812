"""Runs on two real CPU processes."""

import contextlib
import ipaddress
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import psutil
import pytest
import safetensors.torch
import torch

from polymath.runs import control
from polymath.runs.command_line import arguments
from polymath.runs.folder import Run
from polymath.runs.storage import read_lines
from polymath.training import worker
from tests.support.app import ROOT, wait_for
from tests.support.chat_server import free_port
from tests.support.tiny_models import WIDE
from tests.training.test_recovery import assert_same

# The command, without pickled collectives, and with a log of the rows that its process works on.
WATCHED = """
import os, runpy, sys
from torch import distributed
from polymath.engine.model import Model
from polymath.engine.sampler import Sampler
from polymath.runs.storage import append_line
from pathlib import Path

log = Path(sys.argv.pop(1)) / f"rank-{os.environ['RANK']}.jsonl"
distributed.distributed_c10d._tensor_to_object = None
sample, accumulate = Sampler.sample, Model.accumulate

def sampling(sampler, prompts, *given, **named):
    append_line(log, {"sampled" if sampler.temperature else "greedy": len(prompts)})
    return sample(sampler, prompts, *given, **named)

def learning(model, transcripts, *given):
    append_line(log, {"learned": len(transcripts)})
    return accumulate(model, transcripts, *given)

Sampler.sample, Model.accumulate = sampling, learning
runpy.run_module("tests.support.lottery", run_name="__main__")
"""
# As a cluster may set it for every job. On one machine it must not be used.
OUTSIDE = {"GLOO_SOCKET_IFNAME": "outside0"}
OUTPUT = {"cwd": ROOT, "stderr": subprocess.STDOUT, "stdout": subprocess.PIPE, "text": True}


def launched(config, run):
    launcher = [Path(sys.executable).with_name("accelerate"), "launch", "--multi_gpu"]
    launcher += ["--num_processes", "2", "--main_process_port", str(free_port())]
    command = [*launcher, "-m", "tests.support.lottery", *arguments(config), "--out", run.path]
    return subprocess.Popen(command, env=os.environ | OUTSIDE, **OUTPUT)


@contextlib.contextmanager
def started_by_hand(arguments, logs):
    team = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port())}
    command = [sys.executable, "-c", WATCHED, logs, *arguments]
    with contextlib.ExitStack() as ending:
        both = []
        for rank in "01":
            variables = os.environ | OUTSIDE | team | {"RANK": rank}
            both.append(ending.enter_context(subprocess.Popen(command, env=variables, **OUTPUT)))
            ending.callback(both[-1].kill)
        yield both


def finish(both):
    for one in both:
        output = one.communicate()[0]
        assert one.returncode == 0, output


def sockets(process):
    return psutil.Process(process).net_connections("tcp")


def on_loopback(connection):
    return ipaddress.ip_address(connection.laddr.ip.removeprefix("::ffff:")).is_loopback


def gradient(run):
    """After one step, Adam's first moment is a tenth of it."""
    saved = safetensors.torch.load_file(max(run.checkpoints.glob("*.safetensors")))
    return torch.cat([saved[name].flatten() for name in sorted(saved) if "/exp_avg/" in name])


def warm_weights(run):
    saved = safetensors.torch.load_file(run.warmup_adapter / "adapter_model.safetensors")
    return torch.cat([saved[name].flatten() for name in sorted(saved) if "lora_B" in name])


def replies(run):
    rows = run.evaluations() | {p.stem: read_lines(p) for p in run.path.glob("prompts/*")}
    return {name: [record["replies"] for record in records] for name, records in rows.items()}


@pytest.mark.slow
def test_two_processes_share_every_stage_on_loopback_and_end_as_one_would(config, tmp_path):
    # One group, so that both runs sample the same.
    config = config.changed(groups=1, steps=1, decide=True, test_tasks=6)
    config = config.changed(warmup_learning_rate=0.02)
    alone, shared = Run(tmp_path / "alone"), Run(tmp_path / "shared")
    with started_by_hand([*arguments(config), "--out", shared.path], tmp_path) as both:
        wait_for(lambda: shared.info_file.exists() or both[0].poll() is not None)
        opened = [connection for one in both for connection in sockets(one.pid)]
        finish(both)
    assert opened and all(map(on_loopback, opened))
    worker.train(config, alone)

    assert (shared.status(), shared.info()["processes"]) == ("finished", 2)
    losses = [[row["loss"] for row in run.metrics()] for run in (shared, alone)]
    assert losses[0] == pytest.approx(losses[1], abs=1e-3)
    for measure in (warm_weights, gradient):
        assert (measure(shared) - measure(alone)).norm() < 1e-3 * measure(alone).norm()
    assert replies(shared) == replies(alone)
    assert replies(alone)["base"] != replies(alone)["warmup"]

    helped = read_lines(tmp_path / "rank-1.jsonl")
    assert helped[: config.warmup.steps] == [{"learned": 1}] * config.warmup.steps
    assert helped[config.warmup.steps] == {"greedy": 1}  # its half of the first validation
    work = sum(map(Counter, helped), Counter())
    assert work["learned"] > config.warmup.steps
    # Two validations, three prompts, and at least three rows of the comparison.
    assert work["greedy"] >= 2 * 1 + 3 * 1 + 3 * 3


@pytest.mark.slow
def test_a_killed_leader_frees_its_helper_and_resumes_to_the_same_adapter(config, tiny, tmp_path):
    config = config.changed(model=tiny(**WIDE), learning_rate=1e-3)  # rounding shows any change
    unbroken, run = Run(tmp_path / "unbroken"), Run(tmp_path / "run")
    with started_by_hand([*arguments(config), "--out", unbroken.path], tmp_path) as both:
        finish(both)
    with started_by_hand([*arguments(config), "--out", run.path], tmp_path) as (leader, helper):
        wait_for(lambda: len(run.steps()) > 3)
        leader.kill()
        finish([helper])
    with started_by_hand(["train", "--resume", run.path], tmp_path) as both:
        finish(both)
    assert_same(run, unbroken)


@pytest.mark.slow
def test_under_the_launcher_both_sample_until_a_stop_ends_them(config, tiny, tmp_path):
    run = Run(tmp_path / "run")
    recipe = {"minutes": 30, "warmup": "sampled", "length_weight": 0.2, "redraws": 1}
    with launched(config.changed(model=tiny(ending=8), **recipe), run) as launcher:
        try:
            wait_for(lambda: launcher.poll() is not None or len(run.steps()) > 2)
            opened = sockets(run.worker().pid) if run.worker() else []
            open_to_all = {c.laddr.port for c in sockets(launcher.pid) if c.status == "LISTEN"}
        finally:
            control.stop(run)
        output = launcher.stdout.read()
    assert (launcher.returncode, run.status()) == (0, "stopped"), output
    assert opened and all(map(on_loopback, opened))
    assert not open_to_all & {connection.raddr.port for connection in opened if connection.raddr}
    groups = [[e["replies"] for e in run.episodes(1) if e["group"] == group] for group in (0, 1)]
    assert [len(group) for group in groups] == [8, 8]
    assert groups[0] != groups[1]
