"""Where a worker's messages go: all to its log, and to the terminal as lines or as one bar."""

import contextlib
import logging
import os
import sys
import time
from collections.abc import Iterator

from rich.console import Console
from rich.live import Live
from rich.text import Text

from polymath.errors import InputError
from polymath.runs.folder import Run

STEP = logging.INFO - 1  # the level of a line for each step, which a bar stands in for
_BAR = 20  # characters


class _QuietHandler(logging.StreamHandler):  # type: ignore[type-arg]
    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk or a closed terminal must not bury the run's own message."""


class _Bar(_QuietHandler):
    """The time left, the `stage` and the latest validation `figure`, as records' extras name them.

    A terminal redraws it in place. Anything else gets a line when one of those two changes.
    """

    def __init__(self, run: Run, seconds: float) -> None:
        super().__init__(sys.stderr)
        self._seconds, self._end = seconds, time.monotonic() + seconds - run.seconds()
        self._stage, self._figure = "Starting", ""
        console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        self.live = Live(
            console=console,
            get_renderable=lambda: Text(self._line(), no_wrap=True, overflow="ellipsis"),
            refresh_per_second=1,
            transient=True,
            redirect_stdout=False,
        )

    def _line(self) -> str:
        left = max(0, round(self._end - time.monotonic()))
        bar = ("#" * round(_BAR * (1 - left / self._seconds))).ljust(_BAR, "-")
        parts = f"[{bar}] {left // 60}:{left % 60:02} left", self._figure, self._stage
        return "  ".join(filter(None, parts))

    def emit(self, record: logging.LogRecord) -> None:
        shown = self._stage, self._figure
        self._stage = getattr(record, "stage", self._stage)
        self._figure = getattr(record, "figure", self._figure)
        with contextlib.suppress(OSError, ValueError):
            if record.levelno > logging.INFO:
                self.live.console.print(record.getMessage(), soft_wrap=True)
            elif shown != (self._stage, self._figure) and not self.live.is_started:
                print(self._line(), file=self.stream, flush=True)


@contextlib.contextmanager
def logging_to(run: Run) -> Iterator[None]:
    """Progress goes to stderr and the run's log, once if they are one. Tracebacks go to the log."""
    logger = logging.getLogger("polymath")
    log = run.log_file.open("a", encoding="utf-8")
    handlers: list[logging.Handler] = [_QuietHandler(log)]
    before = (logger.handlers, logger.level, logger.propagate)
    with contextlib.ExitStack() as shown:
        if not _is_stderr(log.fileno()):
            minutes = run.config().minutes
            handlers.append(_Bar(run, 60 * minutes) if minutes else _QuietHandler(sys.stderr))
        if isinstance(bar := handlers[-1], _Bar) and bar.live.console.is_interactive:
            shown.enter_context(bar.live)
        logger.handlers, logger.propagate = [*handlers], False
        logger.setLevel(STEP)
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


def _is_stderr(file: int) -> bool:
    try:
        return os.path.sameopenfile(file, sys.stderr.fileno())
    except OSError:
        return False
