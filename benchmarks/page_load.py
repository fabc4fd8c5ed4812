"""The page beside a training run, on loopback: its start, its scoring, and the memory of both.

With --qwen-size, the page and the worker each load random weights of Qwen2.5-0.5B's shape.
"""

import argparse
import contextlib
import random
import re
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles

import httpx
import psutil
from harness import UNTESTED, grpo_steps, random_qwen, report, scratch

from polymath.runs import control
from polymath.runs.presets import CPU_MODEL, configure

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT))

from tests.support.app import running_app, wait_for  # noqa: E402
from tests.support.handlers import Handlers  # noqa: E402

MOST_SECONDS = 900
MEAN_PAUSE = 2.0  # seconds between one visitor's answers


def memory_mb() -> float:
    """Of the server and the worker together."""
    total = 0
    for process in psutil.Process().children():
        with contextlib.suppress(psutil.Error):
            total += process.memory_info().rss
    return total / 1e6


def visit(page: Handlers, number: int, ended: threading.Event) -> list[float]:
    """Score answers until the end. Fails if the page shows anyone else's answer or count."""
    seconds: list[float] = []
    pauses = random.Random(number)
    while not ended.wait(pauses.uniform(0, 2 * MEAN_PAUSE)):
        asked = time.perf_counter()
        shown = page.call("playground_score", {"Answer": f"Paris, says visitor{number}"})
        seconds.append(time.perf_counter() - asked)
        assert f"of {len(seconds)} scored" in shown
        assert set(re.findall(r"visitor(\d+)", shown)) <= {str(number)}
    return seconds


def measure(folder: Path, qwen_size: bool, steps: int, visitors: int) -> dict[str, object]:
    model, served, small = CPU_MODEL, {}, {}
    if qwen_size:
        model = random_qwen(folder / "model")
        served, small = {"POLYMATH_MODEL": model}, {"warmup_steps": 3, "turn_limit": 4}
    began = time.perf_counter()
    with running_app(folder, **served) as app:
        answering = time.perf_counter() - began
        wait_for(lambda: app.state()["model_status"] == "ready")
        ready = time.perf_counter() - began
        httpx.post(f"{app.url}/api/simulate", json={"episodes": 500}).raise_for_status()
        simulation = time.perf_counter() - began - ready
        pages, peak, ended = [Handlers(app.url) for _ in range(visitors)], 0.0, threading.Event()
        pages[0].call("commandcenter_step_once")
        run = control.launch(configure("prd", model=model, steps=steps, **small, **UNTESTED))
        with ThreadPoolExecutor(visitors) as pool:
            visits = [pool.submit(visit, page, number, ended) for number, page in enumerate(pages)]
            try:
                while run.worker() and time.perf_counter() - began < MOST_SECONDS:
                    peak = max(peak, memory_mb())
                    time.sleep(0.2)
            finally:
                ended.set()
                control.stop(run)
        seconds = [one for finished in visits for one in finished.result()]
        if len(grpo_steps(run)) < steps:
            raise SystemExit(f"The run is {run.status()}: {run.log_tail()}")
    return {
        "model": "random weights of Qwen2.5-0.5B's shape" if qwen_size else model,
        "seconds_to_answer": round(answering, 1),
        "seconds_to_model": round(ready, 1),
        "seconds_to_simulate_500": round(simulation, 2),
        "visitors": visitors,
        "scorings": len(seconds),
        "scoring_median": round(median(seconds), 3),
        "scoring_p95": round(quantiles(seconds, n=20)[-1], 3),
        "app_and_worker_peak_mb": round(peak),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--qwen-size", action="store_true")
    parser.add_argument("--steps", type=int, default=2)
    parser.add_argument("--visitors", type=int, default=1)
    given = parser.parse_args()
    with scratch() as work:
        report(measure(work, given.qwen_size, given.steps, given.visitors), given.json)
