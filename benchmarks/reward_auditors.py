"""Polymath's audit beside falsepass's, on examples/rewards and tests/cases/rewards.

    python benchmarks/reward_auditors.py

It needs the `falsepass` and `uv` commands on the PATH. Install them apart from Polymath.
For both tools, a hole is a wrong reply that earns as much as a right one.
"""

import ast
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness import scratch

from polymath.api import audit_reward
from polymath.serving.examples import EXAMPLES, TASKS, example_path

CASES = Path(__file__).resolve().parents[1] / "tests" / "cases" / "rewards"


def rewards() -> Iterator[tuple[str, Path, Sequence[str], Path]]:
    """A label, a file, the functions in it, and their tasks."""
    for label, (name, *functions) in EXAMPLES.items():
        yield label, example_path(name), functions, example_path(TASKS)
    for file in (CASES / "functions.py", CASES / "shop" / "rewards.py"):
        for node in ast.parse(file.read_text()).body:
            if isinstance(node, ast.FunctionDef) and (said := ast.get_docstring(node)):
                verdict, tasks = re.match(r"(.*?) on (\S+\.jsonl)", said).groups()
                yield f"{node.name}: {verdict}", file, [node.name], CASES / tasks


def by_polymath(file: Path, names: Sequence[str], tasks: Path) -> str:
    report = audit_reward([f"{file}:{name}" for name in names], tasks)
    holes = [finding.name for finding in report.findings if finding.kind == "hole"]
    others = [finding.kind for finding in report.findings if finding.kind != "hole"]
    return _line(holes, others)


def by_falsepass(file: Path, names: Sequence[str], tasks: Path) -> str:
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

        falsepass("init", file, "--dataset", tasks, *functions)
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
    for label, *reward in rewards():
        print(label)
        for name, audit in (("Polymath", by_polymath), ("falsepass", by_falsepass)):
            began = time.perf_counter()
            try:
                found = audit(*reward)
            except subprocess.CalledProcessError as error:
                found = f"did not run: {' '.join((error.stderr or error.stdout).split())[-160:]}"
            print(f"  {name:<10}{time.perf_counter() - began:5.1f} s  {found}", flush=True)


if __name__ == "__main__":
    main()
