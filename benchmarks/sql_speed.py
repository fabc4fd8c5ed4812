"""How fast scripted `sql` episodes run, with every call going through an MCP client and server.

    python benchmarks/sql_speed.py [--episodes 500]

CPU time is this process's alone, so over stdio it leaves out the server's.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from polymath.audit.driver import audit
from polymath.audit.simulation import MAX_EPISODES, simulate
from polymath.core.episode import Episode
from polymath.core.loop import play, scripted
from polymath.database.client import Client
from polymath.database.tools import QUERY
from polymath.envs.sql import ENVIRONMENT
from polymath.envs.sql.databases import load_schema


@contextmanager
def timed(name: str, count: int = 0) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    rate = f", {count / wall:,.0f} a second" if count else ""
    print(f"{name}: {wall:.2f} s ({cpu:.2f} s of CPU){rate}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Time scripted sql episodes.")
    parser.add_argument("--episodes", type=int, default=500)
    tasks = ENVIRONMENT.tasks("train")[: parser.parse_args().episodes]
    for sessions in ("opening their sessions", "on open sessions"):
        with timed(f"{len(tasks)} gold episodes, {sessions}", len(tasks)):
            scores = play([Episode(ENVIRONMENT, task) for task in tasks], scripted(ENVIRONMENT))
        if not all(score.correct for score in scores):
            raise SystemExit("The gold player lost, so these times mean nothing.")
    with timed(f"a simulation of {MAX_EPISODES} episodes", MAX_EPISODES):
        simulate(ENVIRONMENT, MAX_EPISODES)
    with timed("the default audit"):
        audit(ENVIRONMENT)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "sample.sqlite")
        file.write_bytes(load_schema(tasks[0].schema).image)
        with timed("starting a server on stdio"):
            client = Client.over_stdio(file)
        with client, timed(f"{len(tasks)} queries over stdio", len(tasks)):
            for _ in tasks:
                client.call(QUERY, {"sql": tasks[0].sql})


if __name__ == "__main__":
    main()
