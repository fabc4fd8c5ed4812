"""What the speed and memory benchmarks share: real processes, measured from outside."""

import json
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from polymath.runs.config import RunConfig
from polymath.runs.folder import Run

# Validation and the closing comparison are not what is timed, so they are as small as can be.
UNTESTED = {"validation_tasks": 1, "test_tasks": 1, "validate_every": 100_000}


def run_python(arguments: Sequence[object]) -> tuple[str, int]:
    """A process's output and its peak resident memory in MB."""
    with tempfile.TemporaryFile("w+") as errors:
        command = [sys.executable, *map(str, arguments)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            errors.seek(0)
            raise SystemExit(f"{' '.join(command)} failed:\n{errors.read()[-3000:]}")
    return output, round(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)


def train(config: RunConfig, folder: Path) -> tuple[Run, int]:
    """A run made by the real worker, and that worker's peak memory."""
    _, peak = run_python(["-m", "polymath", *config.arguments(), "--out", folder, "--parallel"])
    return Run(folder), peak


def grpo_steps(run: Run) -> list[dict[str, Any]]:
    return [row for row in run.metrics() if row["stage"] == "grpo"]


@contextmanager
def scratch() -> Iterator[Path]:
    """A folder that is also the home of any run, so that none is listed among the user's."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["POLYMATH_HOME"] = str(Path(folder) / "home")
        yield Path(folder)


def report(figures: dict[str, Any], as_json: bool) -> None:
    figures = {**figures, "machine": f"{os.cpu_count()} cores, {platform.machine()}"}
    lines = (f"{name:>26}  {value}" for name, value in figures.items())
    print(json.dumps(figures) if as_json else "\n".join(lines) + "\n", flush=True)
