import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.chat_server import ChatServer
from tests.support.command import jsonl, polymath

COMMAND = [sys.executable, "-m", "polymath"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
ROW = jsonl({"question": "Capital of Peru?", "answer": "Lima", "reply": "Lima"})


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ("fly", "No such command"),
        ("score -", "--env"),
        ("score --env chess -", "Use one of"),
        ("score --env budget --rules lax -", "classic"),
        ("score --env budget --judge llm -", "HF_TOKEN"),
        ("score --env budget --colour -", "polymath score --help"),
        ("score --env budget missing.jsonl", "Cannot read"),
        ("score --env budget -", "no rows"),
        ("simulate --env budget --episodes many", "--episodes"),
        ("simulate --env budget --episodes 501", "50 to 500"),
        ("audit --env prd --tasks -", "takes no task file"),
        ("play --env prd --task nothing", "no task"),
        ("play --env prd --task checkout --difficulty hard", "is easy"),
        ("play --env prd --token-limit 0", "--token-limit"),
        ("play --env prd --policy script:nobody", "gold"),
    ],
)
def test_bad_input_exits_2_with_one_line(args, cause):
    ran = polymath(*args.split())
    assert (ran.code, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert cause in ran.err


def test_another_failure_exits_1_with_one_line():
    with ChatServer(401) as server:
        ran = polymath("play", "--env", "prd", "--policy", f"openai:tiny@{server.url}")
    assert (ran.code, ran.err.count("\n")) == (1, 1)
    assert "401" in ran.err


def test_no_arguments_show_the_help():
    ran = polymath()
    assert ran.code == 0
    assert "simulate" in ran.out


@pytest.mark.parametrize("args", ["--help", "score --env budget --json -"])
def test_starting_imports_nothing_heavy(args):
    command = [sys.executable, "-X", "importtime", "-m", "polymath", *args.split()]
    ran = subprocess.run(command, input=ROW, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "transformers", "gradio", "pandas", "httpx", "huggingface_hub"}


def test_a_closed_pipe_is_quiet():
    with subprocess.Popen([*COMMAND, "score", "--env", "budget", "-"], **PIPES) as process:
        process.stdout.close()
        process.stdin.write(ROW.encode())
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_one_line():
    task = jsonl({"question": "Capital of Peru?", "answer": "Lima"})
    with Path("/dev/full").open("w") as full:
        ran = subprocess.run(
            [*COMMAND, "tasks", "-"], input=task, stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert (ran.returncode, ran.stderr.count("\n")) == (1, 1)
    assert "No space left" in ran.stderr


def test_an_interrupt_is_quiet():
    def as_in_a_terminal():  # a test run in the background inherits an ignored SIGINT
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [*COMMAND, "play", "--env", "prd"]
    with subprocess.Popen(command, preexec_fn=as_in_a_terminal, **PIPES) as process:
        assert any(line.startswith(b"Playing") for line in process.stdout)
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read().strip(), process.wait()) == (b"", 130)
