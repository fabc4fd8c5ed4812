"""Seconds a GRPO step on the CPU: Polymath's worker against stock TRL, in turn.

Both start from one warmed-up adapter and get the same tasks, group size and limits. Each process's
first step is not timed. Stock runs in float32 and, on a CPU with bfloat16 arithmetic, in that too;
`speedup` is against the faster.
"""

import argparse
import json
import os
import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from harness import UNTESTED, grpo_steps, report, run_python, scratch, train

from polymath.runs.presets import CPU_MODEL, configure

WORKLOADS = ("budget", "prd")
STOCK = Path(__file__).with_name("stock_grpo.py")


def stock_dtypes() -> list[str]:
    native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return ["float32", "bfloat16"] if native else ["float32"]


def measure(workload: str, given: argparse.Namespace, folder: Path) -> dict[str, Any]:
    terms = {"warmup": "usual", "groups": 2, "group_size": 8, **UNTESTED}
    config = configure(workload, model=given.model, credit_by_turn=False, **terms)
    adapter = (given.keep or folder) / f"{workload}-warm-up" / "adapter"
    if not adapter.is_dir():
        print(f"{workload}: warming up", file=sys.stderr)
        train(config.changed(steps=0), adapter.parent)
    config = config.changed(model=str(adapter.resolve()), warmup_steps=0, steps=given.steps + 1)
    steps: dict[str, list[dict[str, Any]]] = defaultdict(list)
    peaks: dict[str, int] = defaultdict(int)

    def record(side: str, played: list[dict[str, Any]], peak: int) -> None:
        steps[side] += played[1:]
        peaks[side] = max(peaks[side], peak)
        print(f"{workload}, {side}:", *(f"{s['seconds']:.1f}" for s in played), file=sys.stderr)

    for seed in range(given.rounds):
        run, peak = train(config.changed(seed=seed), folder / f"{workload}-{seed}")
        record("polymath", grpo_steps(run), peak)
        for dtype in stock_dtypes():
            flags = ["--dtype", dtype, "--micro-batch", given.micro_batch]
            output, peak = run_python([STOCK, run.path, *flags])
            record(dtype, json.loads(output.splitlines()[-1]), peak)

    def mean(side: str, key: str = "seconds") -> float:
        return round(fmean(step[key] for step in steps[side]), 3)

    stock = min(stock_dtypes(), key=mean)
    return {
        "workload": workload,
        "model": given.model,
        "speedup": round(mean(stock) / mean("polymath"), 2),
        "stock_seconds": mean(stock),
        "polymath_seconds": mean("polymath"),
        "polymath_sampling_seconds": mean("polymath", "sampling_seconds"),
        "stock_tokens": mean(stock, "tokens_sampled"),
        "polymath_tokens": mean("polymath", "tokens_sampled"),
        "stock_peak_mb": peaks[stock],
        "polymath_peak_mb": peaks["polymath"],
        "rows_skipped": mean("polymath", "rows_skipped"),
        "stock_dtype": stock,
        "stock_seconds_by_dtype": {dtype: mean(dtype) for dtype in stock_dtypes()},
        "steps_timed": len(steps["polymath"]),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--workload", choices=WORKLOADS, action="append")
    parser.add_argument("--model", default=CPU_MODEL)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--steps", type=int, default=3, help="timed in each round")
    parser.add_argument("--micro-batch", type=int, default=4, help="rows in stock's backward pass")
    parser.add_argument("--keep", type=Path, help="a folder to keep the warm-ups in for next time")
    arguments = parser.parse_args()
    os.environ["POLYMATH_DEVICE"] = "cpu"
    with scratch() as work:
        for name in arguments.workload or WORKLOADS:
            report(measure(name, arguments, work), arguments.json)
