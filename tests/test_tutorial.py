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
    text = (ROOT / "docs" / "tutorial.md").read_text()
    text = text.replace("--minutes 5", f"--minutes 0.1 --model {tiny()}")
    read, shorten, serve, ask, export, llama = re.findall(r"```sh\n(.*?)```", text, re.S)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    shell = {"cwd": tmp_path, "env": {**os.environ, "PATH": path, "no_proxy": "127.0.0.1"}}

    def run(command):
        return subprocess.check_output(command, shell=True, text=True, **shell)

    def answer_from(server, health):
        port = free_port()
        start, request = (command.replace("8000", str(port)) for command in (server, ask))
        with serving(["sh", "-c", f"exec {start}"], port, health, **shell):
            return json.loads(run(request))

    shown = re.findall(r"```text\n(.*?)```", text, re.S)[0].replace("...\n", "").splitlines()
    printed = run(read).splitlines()
    assert (set(shown) <= set(printed), len(printed) < 20) == (True, True)
    assert "held-out rows" in " ".join(run(shorten).split())
    assert answer_from(serve, "/v1/models")["polymath"]["sure"] is False
    run(export)
    # A random model writes bytes that are not text, which the server refuses to send.
    letters = "-n 8 -t 1 --grammar 'root ::= [a-z]+'"
    assert answer_from(f"{llama.strip()} {letters}", "/health")["usage"]["completion_tokens"] > 0
