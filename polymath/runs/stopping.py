"""Stop at once on SIGINT or SIGTERM, except while the weights and the logs must agree."""

import contextlib
import signal
import threading
from collections.abc import Iterator


class Stopped(BaseException):
    """Not an `Exception`, so that no library takes it for a failure of its own."""


class StopSignal:
    """It starts out held, so that a run's first files are whole. `release` arms it."""

    def __init__(self) -> None:
        self.requested = False
        self._holds = 1

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        with contextlib.ExitStack() as restore:
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM):
                    restore.callback(signal.signal, number, signal.signal(number, self._on_signal))
            yield

    def hold(self) -> None:
        self._holds += 1

    def release(self) -> None:
        self._holds -= 1
        self._raise_if_free()

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """A failure inside leaves the hold in place, since the worker is then ending anyway."""
        self.hold()
        yield
        self.release()

    def _on_signal(self, *_: object) -> None:
        self.requested = True
        self._raise_if_free()

    def _raise_if_free(self) -> None:
        if self.requested and not self._holds:
            raise Stopped
