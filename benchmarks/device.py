"""Check a device from end to end, and time a GRPO step on it against stock TRL.

    python benchmarks/device.py

It uses the device that Polymath would, or POLYMATH_DEVICE. Where Qwen2.5-0.5B-Instruct cannot be
had, the weights are random ones of its shape. It exits 1 if a check fails.
"""

import argparse
import json
import sys
from pathlib import Path
from statistics import fmean

import torch
import transformers
from harness import UNTESTED, grpo_steps, random_qwen, report, run_python, scratch, train

from polymath.core.episode import Episode
from polymath.core.loop import play
from polymath.engine.hardware import best_device, stock_dtype
from polymath.engine.loading import load_model
from polymath.engine.logprobs import stock_logprobs
from polymath.engine.sources import check_weights, explaining
from polymath.envs import get_environment
from polymath.errors import InputError
from polymath.policies.local import LocalPolicy
from polymath.runs.presets import GPU_MODEL, configure

MOST_GAP = 0.1  # mean, in a token's log-probability
STOCK = Path(__file__).with_name("stock_grpo.py")


def find_model(folder: Path) -> str:
    try:
        with explaining(GPU_MODEL):
            check_weights(GPU_MODEL)
    except InputError:
        return random_qwen(folder / "random-qwen-shape")
    return GPU_MODEL


@torch.no_grad()
def gaps_from_stock(adapter: Path) -> dict[str, float]:
    """The device's sampler and learner against `transformers` in float32 on the CPU."""
    env, model = get_environment("budget"), load_model(str(adapter), precision="auto")
    episodes = [Episode(env, task) for task in env.tasks("validation")[:2] for _ in range(2)]
    play(episodes, LocalPolicy("checked", model, temperature=1.0))
    talks = [*map(model.base.chat.transcript, episodes)]
    stock = transformers.AutoModelForCausalLM.from_pretrained(adapter, dtype=torch.float32)
    exact = stock_logprobs(stock.eval(), talks, 1.0)
    sampled = torch.tensor([value for one in talks for value in one.logprobs if value is not None])
    sides = {"sampler_gap": sampled, "learner_gap": model.logprobs(talks).cpu()}
    return {name: round(float((side - exact).abs().mean()), 4) for name, side in sides.items()}


def measure(given: argparse.Namespace, folder: Path) -> dict[str, object]:
    source = given.model or find_model(folder)
    terms = {"groups": given.groups, "group_size": 8, **UNTESTED}
    terms |= {"warmup": "usual", "warmup_learning_rate": 5e-4}
    config = configure("budget", model=source, warmup_steps=given.warmup_steps, steps=0, **terms)
    warmed, _ = train(config, folder / "warm-up")
    run, _ = train(
        config.changed(model=str(warmed.adapter), warmup_steps=0, steps=1), folder / "run"
    )
    run_python(["-m", "polymath", "train", "--resume", run.path, "--steps", given.steps + 1])
    run_python(["-m", "polymath", "export", run.path, "--out", folder / "export"])
    dtype = str(stock_dtype(best_device())).removeprefix("torch.")
    rows = 4 if best_device() == "cpu" else config.stage.groups * config.stage.group_size
    output, _ = run_python([STOCK, run.path, "--dtype", dtype, "--micro-batch", rows])
    # Each process's first step is not timed.
    sides = {"polymath": grpo_steps(run)[2:], "stock": json.loads(output.splitlines()[-1])[2:]}
    seconds = {name: fmean(step["seconds"] for step in steps) for name, steps in sides.items()}
    gaps, info = gaps_from_stock(run.adapter), run.info()
    losses = [row["loss"] for row in warmed.metrics()]
    checks = {
        "on_the_device": info["device"] == torch.device(best_device()).type,
        "warm_up_learns": losses[-1] < losses[0],
        "resumes": len(grpo_steps(run)) == given.steps + 1,
        "matches_stock": max(gaps.values()) < MOST_GAP,
    }
    return {
        "model": Path(source).name,
        **info["kernels"],
        "path": info["path"],
        **checks,
        **gaps,
        **{f"{name}_seconds": round(value, 2) for name, value in seconds.items()},
        **{f"{n}_tokens": round(fmean(s["tokens_sampled"] for s in sides[n])) for n in sides},
        # Random weights earn equal rewards, and Polymath then has nothing to learn from.
        "rows_skipped": round(fmean(step["rows_skipped"] for step in sides["polymath"]), 2),
        "speedup": round(seconds["stock"] / seconds["polymath"], 2),
        "passed": all(checks.values()),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--model")
    parser.add_argument("--steps", type=int, default=6, help="one more than are timed; at least 2")
    parser.add_argument("--groups", type=int, default=8)
    parser.add_argument("--warmup-steps", type=int, default=30)
    arguments = parser.parse_args()
    with scratch() as work:
        report(figures := measure(arguments, work), arguments.json)
    sys.exit(not figures["passed"])
