"""Tokens a second and peak memory on the CPU: Polymath's sampler beside llama.cpp, in turn.

    python benchmarks/engine_speed.py --model ID --peer BUILD/bin/llama-batched-bench \\
        --gguf MODEL-f16.gguf --gguf MODEL-q8_0.gguf

Each row reads 64 random tokens of its own and writes 32. Every side has the same threads and a
process of its own. A figure is the median of the rounds, and a ratio is to the faster GGUF.
"""

import argparse
import json
import os
import random
import sys
import time
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import median

from harness import report, run_program, run_python

from polymath.engine import process
from polymath.runs.presets import CPU_MODEL

READ, WRITTEN, ROWS = 64, 32, 16
SPEEDS = ("decode_16_rows", "decode_1_row", "prefill")


def time_sampler(source: str, precision: str, threads: int) -> dict[str, object]:
    process.prepare()
    import torch

    from polymath.engine.loading import load_model

    torch.set_num_threads(threads)
    model, rng = load_model(source, precision=precision), random.Random(0)

    def speeds(rows: int) -> tuple[float, float]:
        prompts = [[rng.randrange(100, 4000) for _ in range(READ)] for _ in range(rows)]
        sampler = model.sampler()
        sampler.stop_ids, times = frozenset(), [time.perf_counter()]
        limits = [WRITTEN + 1] * rows  # the first token comes with the prompt
        sampler.sample(prompts, limits, lambda *_: times.append(time.perf_counter()))
        return rows * READ / (times[1] - times[0]), rows * WRITTEN / (times[-1] - times[1])

    speeds(1)  # llama.cpp warms up too
    (_, alone), (prefill, together) = speeds(1), speeds(ROWS)
    return {
        **dict(zip(SPEEDS, (together, alone, prefill), strict=True)),
        "kernel": model.kernel,
    }


def ours(precision: str, given: argparse.Namespace) -> dict:
    flags = ["--model", given.model, "--threads", given.threads, "--side", precision]
    output, peak = run_python([__file__, *flags])
    return {**json.loads(output), "peak_mb": peak}


def peer(gguf: Path, given: argparse.Namespace) -> dict:
    sizes = ["-c", 2048, "-npp", READ, "-ntg", WRITTEN, "-npl", f"1,{ROWS}", "-ngl", 0]
    flags = ["-m", gguf, "-t", given.threads, "-tb", given.threads, "--output-format", "jsonl"]
    output, peak = run_program([given.peer, *sizes, *flags, *given.peer_flag])
    alone, together = (json.loads(line) for line in output.splitlines() if line.startswith("{"))
    speeds = (together["speed_tg"], alone["speed_tg"], together["speed_pp"])
    return {**dict(zip(SPEEDS, speeds, strict=True)), "peak_mb": peak}


def measure(given: argparse.Namespace) -> dict[str, object]:
    precisions = ("auto",) if given.no_exact else ("auto", "exact")
    sides = {precision: partial(ours, precision) for precision in precisions}
    sides |= {gguf.name: partial(peer, gguf) for gguf in given.gguf}
    rounds = defaultdict(list)
    for _ in range(given.rounds):
        for name, side in sides.items():
            rounds[name].append(side(given))
            print(name, *(f"{rounds[name][-1][key]:.1f}" for key in SPEEDS), file=sys.stderr)
    figures = {
        name: {key: round(median(one[key] for one in runs), 1) for key in (*SPEEDS, "peak_mb")}
        for name, runs in rounds.items()
    }
    if given.gguf:
        best = {key: max(figures[gguf.name][key] for gguf in given.gguf) for key in SPEEDS}
        figures["auto_over_peer"] = {k: round(figures["auto"][k] / best[k], 2) for k in SPEEDS}
    kernel = rounds["auto"][0]["kernel"]
    return {"model": given.model, "kernel": kernel, "threads": given.threads, **figures}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--model", default=CPU_MODEL)
    parser.add_argument("--peer", type=Path, help="llama-batched-bench, from a native build")
    parser.add_argument("--gguf", type=Path, action="append", default=[], help="the same weights")
    parser.add_argument(
        "--peer-flag", action="append", default=[], help="as --peer-flag=--no-repack"
    )
    parser.add_argument("--no-exact", action="store_true", help="it is slow on a large model")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--side", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    os.environ["POLYMATH_DEVICE"] = "cpu"
    if bool(arguments.peer) != bool(arguments.gguf):
        parser.error("give --peer and --gguf together")
    if arguments.side:
        print(json.dumps(time_sampler(arguments.model, arguments.side, arguments.threads)))
    else:
        report(measure(arguments), arguments.json)
