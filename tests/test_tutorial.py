"""The tutorial's commands, as a shell runs them. Only the model and the minutes are smaller."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.app import ROOT
from tests.support.chat_server import free_port
from tests.support.programs import program, serving


@pytest.mark.slow
def test_the_tutorial_goes_from_a_file_to_a_served_model(tiny, tmp_path):
    program("llama-server"), program("curl")
    port, text = free_port(), (ROOT / "docs" / "tutorial.md").read_text()
    text = text.replace("8080", str(port)).replace("--minutes 4", f"--minutes 0.1 --model {tiny()}")
    *steps, serve, ask = re.findall(r"```sh\n(.*?)```", text, re.S)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    shell = {"cwd": tmp_path, "env": {**os.environ, "PATH": path, "no_proxy": "127.0.0.1"}}

    def run(command):
        return subprocess.check_output(command, shell=True, text=True, **shell)

    read, decided, _ = map(run, steps)
    assert ("160 tasks" in read, len(read.splitlines()) < 20) == (True, True)
    assert "held-out rows" in " ".join(decided.split())
    # A random model writes bytes that are not text, which the server refuses to send.
    letters = "-n 8 -t 1 --grammar 'root ::= [a-z]+'"
    with serving(["sh", "-c", f"exec {serve.strip()} {letters}"], port, "/health", **shell):
        assert json.loads(run(ask))["usage"]["completion_tokens"] > 0
