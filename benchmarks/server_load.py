"""How long `/` and `/api/state` take while visitors load a new server, on loopback.

It exits 1 if `/api/state` ever takes over a second.
"""

import argparse
import asyncio
import json
import sys
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from pathlib import Path

import httpx
import psutil
import websockets
from harness import report, scratch

sys.path.append(str(Path(__file__).parents[1]))

from tests.support.app import running_app, wait_for

MOST_SECONDS = 1.0
_STEP = "Then she has 12 + 30 = 42 apples, and gives 7 away. "


async def score(client: httpx.AsyncClient, characters: int) -> str:
    reply = (_STEP * characters)[: characters - 11] + " Answer: 42"
    row = {"env": "math", "question": "What is 12 + 30?", "answer": 42, "reply": reply}
    return str((await client.post("/api/score", json=row)).status_code)


async def connect(client: httpx.AsyncClient) -> str:
    url = str(client.base_url.copy_with(scheme="ws", path="/envs/prd/ws"))
    try:
        async with websockets.connect(url, open_timeout=120, proxy=None) as socket:
            await socket.send(json.dumps({"type": "reset", "data": {}}))
            return json.loads(await socket.recv())["type"]
    except websockets.ConnectionClosed:
        return "refused"


LOADS: dict[str, tuple[int, Callable[[httpx.AsyncClient], Awaitable[str]]]] = {
    "the first 100 WebSockets": (100, connect),
    "60 replies of 20 KB": (60, lambda client: score(client, 20_000)),
    "one reply of 2 MB": (1, lambda client: score(client, 2_000_000)),
}


async def measure(url: str, load: str) -> dict[str, object]:
    count, send = LOADS[load]
    options = {"timeout": 300, "trust_env": False, "limits": httpx.Limits(max_connections=None)}
    async with httpx.AsyncClient(base_url=url, **options) as client:
        began, work = time.perf_counter(), asyncio.gather(*(send(client) for _ in range(count)))

        async def slowest(path: str) -> float:
            waits = []
            while not (waits and work.done()):
                asked = time.perf_counter()
                (await client.get(path)).raise_for_status()
                waits.append(time.perf_counter() - asked)
                await asyncio.sleep(0.25)
            return round(max(waits), 2)

        state, page = await asyncio.gather(slowest("/api/state"), slowest("/"))
        return {
            "load": load,
            "answers": dict(Counter(await work)),
            "seconds": round(time.perf_counter() - began, 1),
            "slowest_state": state,
            "slowest_page": page,
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    given, slowest = parser.parse_args(), 0.0
    with scratch() as folder, running_app(folder) as app:
        wait_for(lambda: app.state()["model_status"] != "loading")
        (server,) = psutil.Process().children()
        for name in LOADS:
            before = server.memory_info().rss
            figures = asyncio.run(measure(app.url, name))
            grown = round((server.memory_info().rss - before) / 1e6)
            report({**figures, "server_grew_mb": grown}, given.json)
            slowest = max(slowest, figures["slowest_state"])
    sys.exit(slowest > MOST_SECONDS)
