"""The process that writes a run: it claims the folder, and always leaves a true status in it."""

import contextlib
import errno
import logging
import os
import shlex
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from polymath.core.display import counted
from polymath.engine import process
from polymath.errors import InputError, PolymathError, first_line
from polymath.runs.config import RunConfig
from polymath.runs.control import claim
from polymath.runs.folder import Run
from polymath.runs.home import remember, rename
from polymath.runs.storage import Row
from polymath.training.plan import Plan, check_is_new, create
from polymath.training.stopping import Stopped, StopSignal

_RESERVE_BYTES = 64 * 1024  # freed on a full disk, so that the run can still say what happened
_BAR = 20  # characters
_LOG = logging.getLogger(__name__)


def train(
    config: RunConfig,
    run: Run,
    alone: bool = True,
    prepared: Row | None = None,
    name: str | None = None,
) -> None:
    """Train until the run is finished or stopped. A failure is recorded, then raised.

    `prepared` goes into `run.json`: what a caller has found out and told, and the time it took.
    """
    check_is_new(run)
    first = Run(Path(config.start)) if config.start else None
    if first and first.status() != "finished":
        raise InputError(
            f"Run {first.name} is {first.status()}. Let it finish, or resume it, first."
        )
    plan = Plan.of(config, first, _LOG.debug if prepared else _LOG.warning)
    plan.check_gold(plan.settings)
    stop = StopSignal()
    with stop.listening(), claim(run, alone):
        check_is_new(run)  # again, now that nobody else can be starting here
        if name:
            rename(run, name)
        create(run, plan, prepared)
        _work(run, plan, stop)


def resume(run: Run, steps: int | None = None, alone: bool = True) -> None:
    """Go on from the last checkpoint, to `steps` steps in all if that is given."""
    stop = StopSignal()
    with stop.listening(), claim(run, alone):
        config = run.config()
        if steps is not None and steps < config.steps:
            has = counted(config.steps, "step")
            raise InputError(f"Run {run.name} has {has}. --steps can only add more.")
        if run.info()["status"] == "finished" and steps in (None, config.steps):
            return
        _check_can_go_on(run)
        if run.info()["status"] == "finished":
            run.update(finished_at_step=config.steps)
        if steps not in (None, config.steps):
            config = replace(config, steps=steps or 0, time_limit=None, minutes=None)
        plan = Plan.of(config, run)
        run.update(
            status="running", activity="Resuming", error=None, since=None, config=config.to_json()
        )
        _work(run, plan, stop)


def _check_can_go_on(run: Run) -> None:
    """Without a checkpoint it would start again, and overwrite what it has made."""
    finished, metrics = run.info()["status"] == "finished", run.metrics()
    run.validations(), run.replays()  # a damaged log is refused before anything changes
    if not (run.adapter.is_dir() and (finished or metrics)):
        return
    process.prepare()
    from polymath.training.checkpoints import any_sound

    if not any_sound(run.checkpoints):
        way_on = ["polymath", "train", "--model", f"run:{run.path}", "--warmup-steps", "0"]
        if tasks := run.config().tasks:
            way_on += ["--tasks", str(run.tasks_file(tasks))]
        raise InputError(
            f"Run {run.name} has no undamaged checkpoint left, so it cannot resume. Nothing was "
            f"changed. To go on from its adapter in a new run: {shlex.join(way_on)}"
        )


def _work(run: Run, plan: Plan, stop: StopSignal) -> None:
    process.prepare()
    reserve = run.path / ".reserve"
    ending: dict[str, str] = {"status": "failed"}
    try:
        run.update(since=time.time())
        remember(run)
        reserve.write_bytes(os.urandom(_RESERVE_BYTES))  # zeros would compress to nothing
        with _logging_to(run):
            _LOG.info("Run folder: %s", run.path)
            # A stop waits for this: an exception inside a native library's import can abort.
            from polymath.training.stages import run_stages

            try:
                stop.release()
                run_stages(run, plan, stop)
            finally:
                stop.hold()
        ending["status"] = "finished"
    except Stopped:
        ending["status"] = "stopped"
    except Exception as error:
        failure = _explained(error, run)
        ending["error"] = str(failure)
        raise failure from error
    finally:
        reserve.unlink(missing_ok=True)
        run.update(**ending, activity="", seconds=round(run.seconds(), 1), since=None)


def _explained(error: Exception, run: Run) -> PolymathError:
    if isinstance(error, PolymathError):
        return error
    again = f"`polymath train --resume {shlex.quote(run.name)}`"
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return PolymathError(f"The disk is full. Free some space, then run {again}.")
    return PolymathError(
        f"The run failed with {type(error).__name__}: {first_line(error).rstrip('.')}. "
        f"Its worker.log has the details; {again} goes on from the last checkpoint."
    )


class _QuietHandler(logging.StreamHandler):  # type: ignore[type-arg]
    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk or a closed terminal must not bury the run's own message."""


class _WithProgress(logging.Formatter):
    """Puts a bar and the time left before each line, in a terminal and in a file alike."""

    def __init__(self, run: Run, seconds: float) -> None:
        super().__init__()
        self._seconds, self._end = seconds, time.monotonic() + seconds - run.seconds()

    def format(self, record: logging.LogRecord) -> str:
        left = max(0, round(self._end - time.monotonic()))
        bar = ("#" * round(_BAR * (1 - left / self._seconds))).ljust(_BAR, "-")
        return f"[{bar}] {left // 60}:{left % 60:02} left  {super().format(record)}"


@contextlib.contextmanager
def _logging_to(run: Run) -> Iterator[None]:
    """Progress goes to stderr and the run's log, once if they are one. Tracebacks go to the log."""
    logger = logging.getLogger("polymath")
    log = run.log_file.open("a", encoding="utf-8")
    streams = [log]
    with contextlib.suppress(OSError):
        if not os.path.sameopenfile(log.fileno(), sys.stderr.fileno()):
            streams.append(sys.stderr)  # type: ignore[arg-type]
    handlers = [_QuietHandler(stream) for stream in streams]
    if minutes := run.config().minutes:
        handlers[-1].setFormatter(_WithProgress(run, 60 * minutes))
    before = (logger.handlers, logger.level, logger.propagate)
    logger.handlers, logger.propagate = [*handlers], False
    logger.setLevel(logging.INFO)
    try:
        yield
    except Exception as error:
        logger.handlers = [handlers[0]]
        logger.error("The run failed: %s", error, exc_info=not isinstance(error, InputError))
        raise
    finally:
        logger.handlers, level, logger.propagate = before
        logger.setLevel(level)
        with contextlib.suppress(OSError):
            log.close()
