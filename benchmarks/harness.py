"""What the speed and memory benchmarks share: real processes, measured from outside."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from polymath.runs.command_line import arguments
from polymath.runs.folder import Run
from polymath.runs.recipe import Recipe

# Validation and the closing comparison are not what is timed, so they are as small as can be.
UNTESTED = {"validation_tasks": 1, "test_tasks": 1, "validate_every": 100_000}
QWEN_SHAPE = {
    "words": 49_152,
    "vocab_size": 151_936,
    "hidden_size": 896,
    "intermediate_size": 4864,
    "num_hidden_layers": 24,
    "num_attention_heads": 14,
    "num_key_value_heads": 2,
    "initializer_range": 0.02,
}


def run_python(arguments: Sequence[object], folder: Path | None = None) -> tuple[str, int]:
    return run_program([sys.executable, *arguments], folder)


def run_program(arguments: Sequence[object], folder: Path | None = None) -> tuple[str, int]:
    """A process's output and its peak resident memory in MB."""
    with tempfile.TemporaryFile("w+") as errors:
        command = [*map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": errors, "text": True}
        with subprocess.Popen(command, cwd=folder, **pipes) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            errors.seek(0)
            raise SystemExit(f"{' '.join(command)} failed:\n{errors.read()[-3000:]}")
    return output, round(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)


def train(config: Recipe, folder: Path) -> tuple[Run, int]:
    """A run made by the real worker, and that worker's peak memory."""
    _, peak = run_python(["-m", "polymath", *arguments(config), "--out", folder, "--parallel"])
    return Run(folder), peak


def random_qwen(folder: Path) -> str:
    """Random weights of Qwen2.5-0.5B's shape, with its template and SmolLM2's words."""
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from tests.support.tiny_models import tiny_model

    return str(tiny_model(folder, "qwen2", **QWEN_SHAPE))


def grpo_steps(run: Run) -> list[dict[str, Any]]:
    return [row for row in run.metrics() if row["stage"] == "grpo"]


@contextmanager
def scratch() -> Iterator[Path]:
    """A folder that is also the home of any run, so that none is listed among the user's."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["POLYMATH_HOME"] = str(Path(folder) / "home")
        yield Path(folder)


def report(figures: dict[str, Any], as_json: bool) -> None:
    import torch

    from polymath.engine.hardware import processor

    figures = {**figures, "machine": f"{os.cpu_count()} cores of {processor(torch.device('cpu'))}"}
    lines = (f"{name:>26}  {value}" for name, value in figures.items())
    print(json.dumps(figures) if as_json else "\n".join(lines) + "\n", flush=True)
