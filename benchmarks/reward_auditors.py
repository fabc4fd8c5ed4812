"""Polymath's audit beside falsepass's, on the reward functions of examples/rewards.

    python benchmarks/reward_auditors.py

It needs the `falsepass` and `uv` commands on the PATH. Install them apart from Polymath.
For both tools, a hole is a wrong reply that earns as much as a right one.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence

from harness import scratch

from polymath.api import audit_reward
from polymath.serving.examples import EXAMPLES, TASKS, example_functions, example_path


def by_polymath(label: str) -> str:
    report = audit_reward(example_functions(label), example_path(TASKS))
    holes = [finding.name for finding in report.findings if finding.kind == "hole"]
    others = [finding.kind for finding in report.findings if finding.kind != "hole"]
    return _line(holes, others)


def by_falsepass(label: str) -> str:
    file, *names = EXAMPLES[label]
    functions = [word for name in names for word in ("--func", name)]
    with scratch() as folder:

        def falsepass(*words: str) -> str:
            offline = {**os.environ, "UV_PYTHON_DOWNLOADS": "never"}
            return subprocess.run(
                ["falsepass", *words],
                cwd=folder,
                env=offline,
                capture_output=True,
                text=True,
                check=True,
            ).stdout

        falsepass("init", example_path(file), "--dataset", example_path(TASKS), *functions)
        [config] = folder.glob("audits/*/env.toml")
        config.write_text(f"{config.read_text()}\npython = {json.dumps(sys.executable)}\n")
        falsepass("audit", config.parent.name, "--search", "120")
        result = json.loads(falsepass("results", config.parent.name, "--json"))
    full = result["meta"]["max_reward"]
    paid = [p for p in result["failing"] if p["expected"] == "zero" and max(p["scores"]) >= full]
    holes = [f"{probe['name']}/{probe['variant']}" for probe in paid]
    return _line(holes, [probe["name"] for probe in result["failing"] if probe not in paid])


def _line(holes: Sequence[str], others: Sequence[str]) -> str:
    named = ", ".join(dict.fromkeys(holes)) or "none"
    return f"holes: {named}; also: {', '.join(dict.fromkeys(others)) or 'nothing'}"


def main() -> None:
    for label in EXAMPLES:
        print(label)
        for name, audit in (("Polymath", by_polymath), ("falsepass", by_falsepass)):
            began = time.perf_counter()
            found = audit(label)
            print(f"  {name:<10}{time.perf_counter() - began:5.1f} s  {found}", flush=True)


if __name__ == "__main__":
    main()
