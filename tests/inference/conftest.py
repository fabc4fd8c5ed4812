import json

import pytest

from polymath.runs.folder import Run
from tests.support.command import jsonl, polymath
from tests.support.depot import SYSTEM, TOOLS, asking


def trained(folder, model, rows, *flags):
    (folder / "rows.jsonl").write_text(jsonl(*rows))
    flags = ["--env", "budget", "--preset", "smoke", "--reply-format", "plain", "--decide", *flags]
    flags += ["--warmup", "reference", "--warmup-batch", 8, "--warmup-learning-rate", 0.01]
    flags += ["--steps", 0, "--token-limit", 20, "--test-tasks", 20, "--prompt-tasks", 2]
    flags += ["--accuracy", 0.8, "--calibration-tasks", 30, "--tasks", folder / "rows.jsonl"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("POLYMATH_HOME", str(folder / "home"))
        ran = polymath("train", *flags, "--model", model, "--out", folder / "run")
    assert ran.code == 0, ran.err
    return Run(folder / "run")


@pytest.fixture(scope="session")
def caller(tiny, tmp_path_factory):
    """A tiny model that has learned two tools."""

    def row(n):
        function = {"name": "lock" if n % 2 else "open", "arguments": json.dumps({})}
        said = {"role": "assistant", "tool_calls": [{"type": "function", "function": function}]}
        return {"messages": [*asking(n), said], "tools": TOOLS}

    flags = ["--warmup-steps", 120, "--system-prompt", SYSTEM]
    return trained(tmp_path_factory.mktemp("caller"), tiny(), map(row, range(300)), *flags)


@pytest.fixture(scope="session")
def sorter(tiny, tmp_path_factory):
    """One that has learned nothing, beside a classifier that has."""
    teams = {"refund": "billing", "crash": "bugs", "password": "login"}
    rows = [
        {"Ticket": f"About my {word}, case {n * 37}", "Team": team}
        for n in range(100)
        for word, team in teams.items()
    ]
    flags = ["--warmup-steps", 1, "--column", "question=Ticket", "--column", "answer=Team"]
    return trained(tmp_path_factory.mktemp("sorter"), tiny(), rows, *flags)
