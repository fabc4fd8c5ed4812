"""Start, claim and stop workers. A worker is `polymath train`, in a process of its own."""

import contextlib
import math
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock, Timeout

from polymath.errors import InputError, Message, PolymathError
from polymath.runs.folder import Run
from polymath.runs.home import active_run, check_not_bundled, home, new_run
from polymath.runs.recipe import Recipe
from polymath.runs.storage import write_json

STOP_DEADLINE = 15.0  # seconds that a worker has to save before it is killed
_START_DEADLINE = 60.0
_POLL = 0.05
# So that the page answers while a run has both cores. Windows has classes in place of numbers.
_NICENESS = getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10)
_PREPARING: ContextVar[Run | None] = ContextVar("preparing", default=None)


class _Terminated(BaseException):
    """Not an `Exception`, so that no library takes it for a failure of its own."""


@contextlib.contextmanager
def claim(run: Run, alone: bool = True) -> Iterator[None]:
    """Be the run's one writer and, if `alone`, the only run under this home folder."""
    if _PREPARING.get() == run:  # it is ours already
        yield
        return
    check_not_bundled(run)
    with contextlib.ExitStack() as held:
        try:
            if alone:
                home().mkdir(parents=True, exist_ok=True)
                held.enter_context(FileLock(home() / "training.lock", blocking=False))
            run.path.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(run.path / ".lock", blocking=False))
        except Timeout:
            raise _busy(run if run.worker() else active_run()) from None
        me = psutil.Process()
        write_json(
            run.worker_file, {"pid": me.pid, "started": me.create_time(), "path": str(run.path)}
        )
        held.callback(run.worker_file.unlink, missing_ok=True)
        yield


@contextlib.contextmanager
def preparing(run: Run, alone: bool = True) -> Iterator[None]:
    """Claim a run before it is made, so that `stop` can end the work that leads up to it.

    The worker may be called inside. If no run comes of it, the folder is left as it was found.
    """

    def terminate(*_: object) -> None:
        raise _Terminated

    new = not run.path.exists()
    try:
        with contextlib.ExitStack() as held:
            if threading.current_thread() is threading.main_thread():
                before = signal.signal(signal.SIGTERM, terminate)
                held.callback(signal.signal, signal.SIGTERM, before)
            held.enter_context(claim(run, alone))
            held.callback(_PREPARING.reset, _PREPARING.set(run))
            yield
    except _Terminated:
        if run.info_file.exists():
            raise PolymathError(f"Stopped. Continue with `{run.resume_command}`.") from None
        raise PolymathError("Stopped before training began, so there is no run.") from None
    finally:
        if not (run.info_file.exists() or run.worker()):
            with contextlib.suppress(OSError):
                (run.path / ".lock").unlink(missing_ok=True)
                if new:
                    run.path.rmdir()


def check_none_training() -> None:
    if other := active_run():
        raise _busy(other)


def _busy(other: Run | None) -> InputError:
    which = f"Run {other.name}" if other else "Another run"
    busy = f"{which} is already training. Wait for it, or stop it first."
    return InputError(Message(busy, usage="To stop it, run `polymath stop`."))


def launch(recipe: Recipe) -> Run:
    """Start a worker that outlives this process, and return once its run can be read."""
    with _new_folder(new_run(recipe)) as run:
        write_json(run.recipe_file, recipe.to_json())
        _spawn(run, ["train", "--recipe", str(run.recipe_file), "--out", str(run.path)])
        run.recipe_file.unlink()
    return run


def launch_shorten(run: Run, arguments: Sequence[str]) -> None:
    """That command may ask a teacher for hours before it has a run. It can be stopped meanwhile."""
    try:
        with _new_folder(run):
            _spawn(run, ["shorten", *arguments, "--out", str(run.path)], math.inf)
    except InputError as error:
        if run.teacher_file.exists():
            kept = f"The teacher's answers are kept. Go on with `{run.resume_command}`."
            raise InputError(f"{error} {kept}") from error
        raise


@contextlib.contextmanager
def _new_folder(run: Run) -> Iterator[Run]:
    run.path.mkdir(parents=True)
    try:
        yield run
    except InputError:
        taught = run.teacher_file.exists() and run.teacher_file.stat().st_size  # and paid for
        if not (run.info_file.exists() or taught):
            shutil.rmtree(run.path, ignore_errors=True)
        raise


def relaunch(run: Run) -> None:
    """Resume a run in a worker that outlives this process."""
    if run.status() in ("running", "finished"):
        raise InputError(f"Run {run.name} is {run.status()}, so there is nothing to resume.")
    _spawn(run, ["train", "--resume", str(run.path)])


def command(arguments: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
    """Start `polymath` in a process of its own."""
    # The package may be a plain folder beside app.py, as on a Space, rather than installed.
    paths = filter(None, [os.environ.get("PYTHONPATH"), str(Path(__file__).parents[2])])
    variables = {**os.environ, "PYTHONPATH": os.pathsep.join(paths)}
    line = [sys.executable, "-m", "polymath", *arguments]
    return subprocess.Popen(line, stdin=subprocess.DEVNULL, env=variables, **options)


def _spawn(run: Run, arguments: Sequence[str], patience: float = _START_DEADLINE) -> None:
    with run.log_file.open("ab") as log:
        worker = command(arguments, stdout=subprocess.DEVNULL, stderr=log, start_new_session=True)
    threading.Thread(target=worker.wait, daemon=True).start()  # leaves no zombie
    deadline = time.monotonic() + patience
    while worker.poll() is None:
        writer = run.worker()
        if writer and run.info_file.exists() and run.status() == "running":
            if writer.pid == worker.pid or os.name == "nt":  # where a venv's Python is a launcher
                with contextlib.suppress(psutil.Error):
                    writer.nice(_NICENESS)
                return
        elif time.monotonic() > deadline:
            worker.kill()
        time.sleep(_POLL)
    if worker.returncode != 0 or not run.info_file.exists():
        last_words = run.log_tail().strip().splitlines() or [f"exit code {worker.returncode}"]
        raise InputError(f"The run did not start. {last_words[-1].removeprefix('Error: ')}")


def stop(run: Run, deadline: float = STOP_DEADLINE) -> bool:
    """Have the worker save and end, and kill it at the deadline. False if there was no worker."""
    worker = run.worker()
    if worker is None:
        return False
    with contextlib.suppress(psutil.NoSuchProcess):
        worker.terminate()
        if not _ends(run, deadline):
            worker.kill()
            _ends(run, STOP_DEADLINE)
    # One that was killed goes on from its last checkpoint all the same.
    if run.info_file.exists() and run.status() == "interrupted":
        with claim(run, alone=False):
            run.update(status="stopped", activity="")
    return True


def _ends(run: Run, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while run.worker() and time.monotonic() < deadline:
        time.sleep(_POLL)
    return run.worker() is None
