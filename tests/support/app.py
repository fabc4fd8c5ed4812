"""The real `python app.py`, in a process of its own on a free loopback port."""

import contextlib
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from tests.support.chat_server import free_port

ROOT = Path(__file__).parents[2]
ADMIN_TOKEN = "open sesame"
# Shared, since making a client loads the certificates, which costs a core when polling.
_CLIENT = httpx.Client(timeout=30, limits=httpx.Limits(max_keepalive_connections=0))


@dataclass(frozen=True)
class App:
    url: str
    home: Path
    log: Path

    def state(self):
        return _CLIENT.get(f"{self.url}/api/state").json()


@contextlib.contextmanager
def running_app(folder, **variables):
    port = variables.get("GRADIO_SERVER_PORT") or free_port()
    app = App(f"http://127.0.0.1:{port}", folder / "home", folder / "app.log")
    own = {"GRADIO_SERVER_PORT": str(port), "GRADIO_TEMP_DIR": str(folder / "gradio")}
    env = {**os.environ, **own, "POLYMATH_HOME": str(app.home), **variables}
    with app.log.open("a") as log:
        server = subprocess.Popen(
            [sys.executable, "app.py"], cwd=ROOT, env=env, stdout=log, stderr=log
        )
    try:
        wait_for(lambda: server.poll() is not None or _answers(app))
        assert server.poll() is None, app.log.read_text()
        yield app
    finally:
        server.kill()
        server.wait()


def kill_workers(home):
    """A run outlives its server, so a test that fails would leave it training."""
    for claim in home.glob("runs/*/worker.json"):
        with contextlib.suppress(psutil.Error, OSError):
            worker = psutil.Process(json.loads(claim.read_text())["pid"])
            if str(claim.parent) in worker.cmdline():
                worker.kill()


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def _answers(app):
    try:
        return app.state()
    except httpx.TransportError:
        return None
