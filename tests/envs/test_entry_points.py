"""Another package's environments, found through its entry points by a real process."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ENTRY_POINTS = """[polymath.environments]
toy = tests.support.toy_env:TOY
broken = no_such_module:ENVIRONMENT
misnamed = tests.support.toy_env:TOY
prd = tests.support.toy_env:TOY
"""


@pytest.fixture
def python(tmp_path):
    package = tmp_path / "riddles-1.0.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: riddles\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text(ENTRY_POINTS)
    env = {**os.environ, "PYTHONPATH": f"{tmp_path}{os.pathsep}{Path(__file__).parents[2]}"}
    return lambda *words: subprocess.run(
        [sys.executable, *words], env=env, capture_output=True, text=True
    )


def test_a_command_plays_it(python):
    ran = python("-m", "polymath", "play", "--env", "toy", "--policy", "script:gold", "--json")
    assert json.loads(ran.stdout)["outcome"] == "correct"


def test_a_broken_one_is_named_and_none_replaces_a_built_in_one(python):
    ran = python("-c", "from polymath.envs import *; print(*(e.name for e in all_environments()))")
    assert ran.stdout.split() == ["prd", "budget", "math", "sql", "toy"]
    assert "No module named 'no_such_module'" in ran.stderr
    assert "whose name is 'misnamed'" in ran.stderr
