"""A child process that answers messages, and is killed when one takes too long."""

import contextlib
import faulthandler
import json
import os
import signal
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

SECONDS_TO_START = 120.0
_GRACE = 5.0  # seconds, after which a child whose parent was killed ends by itself


class Child:
    """It runs `module`, which calls `serve`. Each new process is first sent `greeting`."""

    def __init__(self, module: str, greeting: object, *, quiet: bool = False) -> None:
        self._module, self._greeting, self._quiet = module, greeting, quiet
        self._process: subprocess.Popen[str] | None = None
        self._lock = threading.Lock()

    def ask(self, message: object, seconds: float) -> Any:
        """Raises `TimeoutError`, `EOFError` if it dies, `ChildProcessError` if it cannot start."""
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self._start()
            return self._exchange(message, seconds)

    def _start(self) -> None:
        # The package may be a plain folder beside app.py, as on a Space, rather than installed.
        paths = filter(None, [os.environ.get("PYTHONPATH"), str(Path(__file__).parents[2])])
        self._process = subprocess.Popen(
            [sys.executable, "-m", self._module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if self._quiet else None,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(paths)},
            text=True,
        )
        weakref.finalize(self, _end, self._process)
        try:
            refusal = self._exchange(self._greeting, SECONDS_TO_START)
        except (TimeoutError, EOFError) as error:
            refusal = str(error)
        if refusal:
            _end(self._process)
            raise ChildProcessError(refusal)

    def _exchange(self, message: object, seconds: float) -> Any:
        process = self._process
        assert process and process.stdin and process.stdout
        deadline, timer = time.monotonic() + seconds, threading.Timer(seconds, process.kill)
        timer.start()
        answer = ""
        try:
            with contextlib.suppress(BrokenPipeError):
                print(json.dumps([message, seconds], default=str), file=process.stdin, flush=True)
            answer = process.stdout.readline()
        finally:
            timer.cancel()
            if not answer:  # or the next message would get this one's answer
                _end(process)
        if answer:
            return json.loads(answer)
        if time.monotonic() >= deadline:
            raise TimeoutError(f"took over {seconds:g} seconds")
        raise EOFError("ended its process")


def _end(process: "subprocess.Popen[str]") -> None:
    process.kill()
    process.wait()
    for pipe in filter(None, (process.stdin, process.stdout)):
        with contextlib.suppress(OSError):
            pipe.close()


def serve(answer: Callable[[Any], object]) -> None:
    """Until the parent ends. The answer to the greeting is None, or why it cannot go on."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C ends
    asked, told = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what the code prints is no answer
    for line in asked:
        message, seconds = json.loads(line)
        faulthandler.dump_traceback_later(seconds + _GRACE, exit=True)
        print(json.dumps(answer(message)), file=told, flush=True)
        faulthandler.cancel_dump_traceback_later()
        sys.stdout.flush()
