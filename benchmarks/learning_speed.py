"""A supervised step and a GRPO step on the CPU: this checkout beside an earlier one, in turn.

    git worktree add ../released e506cc3
    python benchmarks/learning_speed.py --against ../released --model ID

A supervised step learns 8 tool calls of --log with an adapter of rank 16. Every side gets the same
tokens, and stock TRL is a third side. A GRPO step is the real worker's, on 64 `math` episodes, from
one warmed-up adapter. Each side has a process of its own, whose first step is not timed.
"""

import argparse
import json
import os
import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean, median

from harness import UNTESTED, grpo_steps, report, run_python, scratch, train
from supervised_step import BATCH

from polymath.core.episode import Message
from polymath.runs.command_line import arguments
from polymath.runs.folder import Run
from polymath.runs.presets import CPU_MODEL, configure

HERE = Path(__file__).resolve().parent


def examples(log: Path, source: str, count: int) -> list[dict[str, list[int]]]:
    from polymath.engine.loading import load_model

    chat, made = load_model(source, precision="auto").base.chat, []
    for line in log.read_text("utf-8").splitlines()[:count]:
        *_, asked, answered = json.loads(line)["messages"]
        call = answered["tool_calls"][0]["function"]
        reply = {"name": call["name"], "arguments": json.loads(call["arguments"])}
        talk = [
            Message("system", "Reply with a tool call."),
            Message("user", asked["content"]),
            Message("assistant", json.dumps(reply, separators=(",", ":"))),
        ]
        transcript = chat.encode(talk)
        made.append({"ids": list(transcript.ids), "mask": list(transcript.mask)})
    return made


def checkouts(given: argparse.Namespace) -> dict[str, Path]:
    return {"now": HERE.parent, **({"before": given.against.resolve()} if given.against else {})}


def supervised(given: argparse.Namespace, folder: Path) -> dict[str, object]:
    rows, file = examples(given.log, given.model, BATCH * (given.steps + 1)), folder / "rows.json"
    file.write_text(json.dumps(rows))
    sides = {name: ["--checkout", path] for name, path in checkouts(given).items()}
    sides |= {f"stock {dtype}": ["--stock", dtype] for dtype in given.stock}
    rounds, peaks = defaultdict(list), {}
    for _ in range(given.rounds):
        for name, flags in sides.items():
            output, peaks[name] = run_python(
                [HERE / "supervised_step.py", given.model, file, *flags]
            )
            rounds[name].append(json.loads(output.splitlines()[-1]))
            print(name, rounds[name][-1], file=sys.stderr)
    seconds = {name: median(one["seconds"] for one in ran) for name, ran in rounds.items()}
    return {
        "step": "supervised",
        "tokens": round(BATCH * fmean(len(row["ids"]) for row in rows)),
        "scored": round(BATCH * fmean(sum(row["mask"]) for row in rows)),
        **{
            name: {
                "seconds": round(seconds[name], 3),
                "times_now": round(seconds[name] / seconds["now"], 2),
                "last_loss": rounds[name][-1]["loss"],
                "peak_mb": peaks[name],
            }
            for name in sides
        },
    }


def grpo(given: argparse.Namespace, folder: Path) -> dict[str, object]:
    terms = {"groups": 8, "group_size": 8, "difficulty": "easy", **UNTESTED}
    config = configure("math", model=given.model, warmup_steps=8, **terms)
    warmed, _ = train(config.changed(steps=0), folder / "warm-up")
    config = config.changed(model=str(warmed.adapter), warmup_steps=0, steps=given.grpo_steps + 1)
    figures: dict[str, dict[str, float]] = {}
    for name, checkout in checkouts(given).items():  # `-m` looks in the working folder first
        run = Run(folder / name)
        _, peak = run_python(["-m", "polymath", *arguments(config), "--out", run.path], checkout)
        steps = grpo_steps(run)[1:]
        keys = ("seconds", "sampling_seconds", "tokens_sampled", "rows_skipped")
        mean = {key: round(fmean(step[key] for step in steps), 2) for key in keys}
        each = 1000 * mean["seconds"] / mean["tokens_sampled"]
        times = each / figures["now"]["ms_a_token"] if figures else 1
        figures[name] = mean | {"ms_a_token": round(each, 3), "times_now": round(times, 2)}
        figures[name]["peak_mb"] = peak
    return {"step": "GRPO", **figures}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--against", type=Path, help="a checkout of the earlier release")
    parser.add_argument("--model", default=CPU_MODEL)
    parser.add_argument("--log", type=Path, default=HERE.parent / "examples" / "calls.jsonl")
    parser.add_argument("--stock", nargs="*", default=["float32"], metavar="DTYPE")
    parser.add_argument("--rounds", type=int, default=3, help="of supervised steps; 0 skips them")
    parser.add_argument("--steps", type=int, default=8, help="timed in each round")
    parser.add_argument("--grpo-steps", type=int, default=4, help="0 skips them")
    given = parser.parse_args()
    os.environ["POLYMATH_DEVICE"] = "cpu"
    with scratch() as work:
        for measure, wanted in ((supervised, given.rounds), (grpo, given.grpo_steps)):
            if wanted:
                report({"model": given.model, **measure(given, work)}, given.json)
