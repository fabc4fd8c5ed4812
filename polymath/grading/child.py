"""A child process that answers messages, and is killed, with all it began, if one is slow."""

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

import psutil

SECONDS_TO_START = 120.0
_GRACE = 5.0  # seconds, after which a hung child with no guard and no parent ends by itself
# Its input ends when the parent does, even by SIGKILL, and it then kills its whole process group.
_GUARD = ("/bin/sh", "-c", "read _; kill -s KILL 0")


class Child:
    """It runs `module`, which calls `serve`. Each new process is first sent `greeting`."""

    def __init__(self, module: str, greeting: object, *, quiet: bool = False) -> None:
        self._module, self._greeting, self._quiet = module, greeting, quiet
        self._process: _Process | None = None
        self._lock = threading.Lock()

    def ask(self, message: object, seconds: float) -> Any:
        """Raises `TimeoutError`, `EOFError` if it dies, `ChildProcessError` if it cannot start."""
        with self._lock:
            if self._process is None or self._process.popen.poll() is not None:
                self._start()
            return self._exchange(message, seconds)

    def _start(self) -> None:
        if self._process:
            self._process.end()
        self._process = _Process(self._module, self._quiet)
        weakref.finalize(self, self._process.end)
        try:
            refusal = self._exchange(self._greeting, SECONDS_TO_START)
        except (TimeoutError, EOFError) as error:
            refusal = str(error)
        if refusal:
            self._process.end()
            raise ChildProcessError(refusal)

    def _exchange(self, message: object, seconds: float) -> Any:
        process = self._process
        assert process and process.popen.stdin and process.popen.stdout
        asked, told = process.popen.stdin, process.popen.stdout
        deadline, timer = time.monotonic() + seconds, threading.Timer(seconds, process.kill)
        timer.start()
        answer = ""
        try:
            with contextlib.suppress(BrokenPipeError):
                print(json.dumps([message, seconds], default=str), file=asked, flush=True)
            answer = told.readline()
        finally:
            timer.cancel()
            if not answer:  # or the next message would get this one's answer
                process.end()
        if answer:
            return json.loads(answer)
        if time.monotonic() >= deadline:
            raise TimeoutError(f"took over {seconds:g} seconds")
        raise EOFError("ended its process")


class _Process:
    """In a process group of its own, so that what it forks ends with it."""

    def __init__(self, module: str, quiet: bool) -> None:
        self._guard: subprocess.Popen[str] | None = None
        if sys.platform != "win32":
            self._guard = subprocess.Popen(
                _GUARD, stdin=subprocess.PIPE, text=True, process_group=0
            )
        # The package may be a plain folder beside app.py, as on a Space, rather than installed.
        paths = filter(None, [os.environ.get("PYTHONPATH"), str(Path(__file__).parents[2])])
        self.popen = subprocess.Popen(
            [sys.executable, "-m", module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if quiet else None,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(paths)},
            text=True,
            process_group=self._guard.pid if self._guard else None,
        )

    def kill(self) -> None:
        if self.popen.poll() is None:  # some of what it began may have left the group
            with contextlib.suppress(psutil.Error):
                for process in psutil.Process(self.popen.pid).children(recursive=True):
                    with contextlib.suppress(psutil.Error):
                        process.kill()
        self.popen.kill()
        if self._guard and self._guard.returncode is None:  # or its id may be another's by now
            with contextlib.suppress(OSError):
                os.killpg(self._guard.pid, signal.SIGKILL)

    def end(self) -> None:
        self.kill()
        for process in (self.popen, self._guard) if self._guard else (self.popen,):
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
    if sys.platform != "win32":  # a fork that held the pipe open would hide this process's end
        os.register_at_fork(after_in_child=lambda: os.dup2(0, told.fileno(), inheritable=False))
    for line in asked:
        message, seconds = json.loads(line)
        faulthandler.dump_traceback_later(seconds + _GRACE, exit=True)
        print(json.dumps(answer(message)), file=told, flush=True)
        faulthandler.cancel_dump_traceback_later()
        sys.stdout.flush()
