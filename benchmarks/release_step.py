"""Seconds and memory for a GRPO step of 64 episodes: this checkout beside an earlier one, in turn.

    git worktree add ../released 22c9ec7
    python benchmarks/release_step.py --against ../released --model ID

Both start from one warmed-up adapter and draw the same `math` tasks. A process's first step is not
timed. Without --against, only this checkout runs.
"""

import argparse
import os
from pathlib import Path
from statistics import fmean

from harness import UNTESTED, grpo_steps, report, run_python, scratch, train

from polymath.runs.command_line import arguments
from polymath.runs.folder import Run
from polymath.runs.presets import LARGER_CPU_MODEL, configure


def measure(given: argparse.Namespace, folder: Path) -> dict[str, object]:
    terms = {"groups": 8, "group_size": 8, "difficulty": "easy", **UNTESTED}
    config = configure("math", model=given.model, warmup_steps=given.warmup_steps, **terms)
    warmed, peak = train(config.changed(steps=0), folder / "warm-up")
    config = config.changed(model=str(warmed.adapter), warmup_steps=0, steps=given.steps + 1)
    figures = {"model": given.model, **warmed.info()["kernels"], "warmup_peak_mb": peak}
    checkouts = {"now": Path(__file__).parents[1], "before": given.against}
    for side, checkout in checkouts.items():
        if checkout:  # `-m` finds the package in the working folder first
            run = Run(folder / side)
            _, peak = run_python(
                ["-m", "polymath", *arguments(config), "--out", run.path], checkout
            )
            steps = grpo_steps(run)[-(given.steps or 1) :]
            keys = ("seconds", "sampling_seconds", "tokens_sampled", "rows_skipped")
            figures[side] = {key: round(fmean(step[key] for step in steps), 2) for key in keys}
            figures[side]["peak_mb"] = peak
    if given.against:
        figures["speedup"] = round(figures["before"]["seconds"] / figures["now"]["seconds"], 2)
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--against", type=Path, help="a checkout of the earlier release")
    parser.add_argument("--model", default=LARGER_CPU_MODEL)
    parser.add_argument(
        "--steps",
        type=int,
        default=5,
        help="timed on each side; 0 runs only the first, for its memory",
    )
    parser.add_argument("--warmup-steps", type=int, default=8)
    arguments = parser.parse_args()
    os.environ["POLYMATH_DEVICE"] = "cpu"
    with scratch() as work:
        report(measure(arguments, work), arguments.json)
