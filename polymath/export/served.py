"""Check a GGUF file on a run's test rows, under the llama-server that is on the PATH."""

import contextlib
import math
import os
import secrets
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean
from typing import Any

import httpx

from polymath.core.episode import Episode
from polymath.core.task import Settings, has_key
from polymath.errors import first_line
from polymath.problem import OpenProblem
from polymath.results.handover import is_sure
from polymath.runs.folder import Run
from polymath.runs.storage import Row

MOST_ROWS = 200
_AT_ONCE, _CONTEXT = 4, 16_384  # requests, and the tokens that they share
_PATIENCE = 120.0  # seconds, for it to load and for each reply


def check_served(run: Run, opened: OpenProblem, file: Path, threshold: float | None) -> Row | None:
    """None where there is no llama-server, or no single replies with answers to check."""
    env, program = opened.env, shutil.which("llama-server")
    tasks = {task.id: task for task in env.tasks("test") if has_key(task)}
    before = [r for r in run.evaluations().get("final", ()) if r["task"] in tasks]
    before = before[:: math.ceil(len(before) / MOST_ROWS) or 1]
    if not (program and before) or env.multi_turn:
        return None

    def play(client: httpx.Client, record: Row) -> tuple[bool, float]:
        task, settings = tasks[record["task"]], Settings(token_limit=record["token_limit"])
        text, confidence = _ask(client, Episode(env, task, settings))
        right, well_formed = opened.checked(task, text, settings)
        return right, confidence if well_formed else 0.0

    try:
        with _serving(program, file) as client, ThreadPoolExecutor(_AT_ONCE) as pool:
            played = [*pool.map(lambda record: play(client, record), before)]
    except (httpx.HTTPError, OSError, LookupError, ValueError) as error:
        return {"error": first_line(error)}
    sure = [right for right, confidence in played if is_sure(confidence, threshold)]
    return {
        "n": len(played),
        "accuracy": round(fmean(right for right, _ in played), 4),
        "accuracy_in_run": round(fmean(record["outcome"] == "correct" for record in before), 4),
        "sure_share": round(len(sure) / len(played), 4),
        "sure_accuracy": round(fmean(sure), 4) if sure else None,
    }


def describe_served(check: Row) -> str:
    if "error" in check:
        return f"llama-server could not check the file ({check['error']})."
    said = (
        f"Under llama-server it is right on {check['accuracy']:.0%} of {check['n']} test rows, "
        f"where the run was right on {check['accuracy_in_run']:.0%}."
    )
    if check["sure_accuracy"] is not None:
        share, accuracy = check["sure_share"], check["sure_accuracy"]
        said += f" It is sure of {share:.0%}, and right on {accuracy:.0%} of those."
    return said


def _ask(client: httpx.Client, episode: Episode[Any]) -> tuple[str, float]:
    messages = [
        {"role": one.role, "content": one.content} for one in episode.messages if one.content
    ]
    body = {"messages": messages, "max_tokens": episode.limits.tokens + 1, "logprobs": True}
    body |= {"top_logprobs": 1} | ({} if episode.thinking else {"temperature": 0})
    response = client.post("/v1/chat/completions", json=body)
    (choice,) = response.raise_for_status().json()["choices"]
    logprob = sum(token["logprob"] for token in (choice.get("logprobs") or {}).get("content", ()))
    ended = choice["finish_reason"] == "stop"
    return choice["message"]["content"] or "", math.exp(logprob) if ended else 0.0


@contextlib.contextmanager
def _serving(program: str, file: Path) -> Iterator[httpx.Client]:
    """On loopback, with a key, since the model may be private."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    key = secrets.token_hex(16)
    flags = ["--host", "127.0.0.1", "--port", port, "--parallel", _AT_ONCE, "--ctx-size", _CONTEXT]
    command = [program, "--model", str(file), *map(str, flags)]
    quiet: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    address, headers = f"http://127.0.0.1:{port}", {"Authorization": f"Bearer {key}"}
    with (
        subprocess.Popen(command, env={**os.environ, "LLAMA_API_KEY": key}, **quiet) as server,
        httpx.Client(
            base_url=address, headers=headers, timeout=_PATIENCE, trust_env=False
        ) as client,
    ):
        try:
            deadline = time.monotonic() + _PATIENCE
            while not _is_ready(client):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise OSError("it did not start")
                time.sleep(0.1)
            yield client
        finally:
            server.kill()


def _is_ready(client: httpx.Client) -> bool:
    with contextlib.suppress(httpx.TransportError):
        return client.get("/health").is_success
    return False
