"""Let Ctrl-C reach the threads that wait on a server. Python raises it only in the main one."""

import contextlib
import signal
import threading
from collections.abc import Iterator

_pressed = threading.Event()


def check() -> None:
    if _pressed.is_set():
        raise KeyboardInterrupt


@contextlib.contextmanager
def reaching_threads() -> Iterator[None]:
    """For a program that Ctrl-C ends: from the key press on, `check` raises in every thread."""
    usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not usual or threading.current_thread() is not threading.main_thread():
        yield
        return

    def press(*_: object) -> None:
        _pressed.set()
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, press)
    try:
        yield
    finally:
        if signal.getsignal(signal.SIGINT) is press:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        _pressed.clear()
