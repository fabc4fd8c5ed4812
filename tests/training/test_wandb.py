import os
import re
import subprocess
import sys

import pytest

from polymath.runs.command_line import arguments
from polymath.runs.folder import Run
from tests.support.app import ROOT


@pytest.mark.slow
def test_figures_reach_weights_and_biases_offline(config, tmp_path):
    run, config = Run(tmp_path / "run"), config.changed(steps=2, report_to=("wandb",))
    offline = {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"}
    offline |= {f"WANDB_{name}DIR": str(tmp_path) for name in ("", "CACHE_", "CONFIG_", "DATA_")}
    command = [sys.executable, "-m", "tests.support.lottery", *arguments(config)]
    subprocess.run([*command, "--out", run.path], cwd=ROOT, env=os.environ | offline, check=True)
    (log,) = tmp_path.glob("wandb/offline-*/*.wandb")
    # Its records are protocol buffers, in which a key is followed by its value as JSON.
    logged = re.findall(rb"train/accuracy\x82\x01.([\d.]+)", log.read_bytes(), re.DOTALL)
    assert [*map(float, logged)] == pytest.approx([row["accuracy"] for row in run.steps()])
