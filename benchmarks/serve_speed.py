"""Requests a second and latency of `polymath serve`, and the tokens that it spares its fallback.

    python benchmarks/serve_speed.py RUN LOG.jsonl

LOG has `messages`, ending in the assistant's, and perhaps `tools`. The fallback is a mock on
loopback that answers at once, so the times are the server's own. Tokens are those of each request's
messages and tools, and of its logged answer.
"""

import argparse
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles

import httpx
from harness import report

from polymath.grading.tokens import load_counter

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.support.chat_server import ChatServer, free_port
from tests.support.programs import serving


def measure(url: str, rows: list[dict], clients: int) -> dict[str, float]:
    def ask(row: dict) -> tuple[float, bool]:
        began = time.perf_counter()
        response = client.post(
            "/v1/chat/completions", json={**row, "messages": row["messages"][:-1]}
        )
        return time.perf_counter() - began, response.raise_for_status().json()["polymath"]["sure"]

    with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
        ask(rows[0])  # packs the weights
        began = time.perf_counter()
        with ThreadPoolExecutor(clients) as pool:
            seconds, sure = zip(*pool.map(ask, rows), strict=True)
        elapsed = time.perf_counter() - began
    tokens = [load_counter().count(json.dumps(row, separators=(",", ":"))) for row in rows]
    spared = sum(count for count, here in zip(tokens, sure, strict=True) if here)
    return {
        "requests": len(rows),
        "a_second": round(len(rows) / elapsed, 1),
        "median_seconds": round(median(seconds), 3),
        "p95_seconds": round(quantiles(seconds, n=20)[-1], 3),
        "tokens_spared": round(spared / sum(tokens), 3),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("run")
    parser.add_argument("log", type=Path)
    parser.add_argument("--requests", type=int, default=350, help="one client sends a seventh")
    parser.add_argument("--json", action="store_true")
    given = parser.parse_args()
    logged = [json.loads(line) for line in given.log.read_text("utf-8").splitlines()]
    logged = logged[:: max(1, len(logged) // given.requests)][: given.requests]
    with ChatServer("Handed on.") as fallback:
        port = free_port()
        command = [sys.executable, "-m", "polymath", "serve", given.run, "--port", port]
        with serving(
            [*command, "--fallback", f"openai:mock@{fallback.url}"], port, "/v1/models"
        ) as at:
            figures = {
                "1 client": measure(at, logged[::7], 1),
                "16 clients": measure(at, logged, 16),
            }
    report(figures, given.json)
