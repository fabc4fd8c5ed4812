"""Slow work on a thread of its own, so that a handler can show its progress and leave it."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait

_SECONDS_BETWEEN_FRAMES = 0.12


class Cancelled(Exception):
    """Nobody is waiting for the work any more."""


def frames(work: Callable[[Callable[[], None]], object], cancel: threading.Event) -> Iterator[None]:
    """Yield now and then until `work` ends, then raise what it raised.

    `work` is given a function to call often. That raises `Cancelled` once `cancel` is set, or once
    this iterator has been dropped because its page was closed.
    """
    dropped = threading.Event()

    def check() -> None:
        if cancel.is_set() or dropped.is_set():
            raise Cancelled

    pool = ThreadPoolExecutor(1)
    job = pool.submit(work, check)
    try:
        while not wait([job], _SECONDS_BETWEEN_FRAMES).done:
            check()
            yield
        check()
        job.result()
    finally:
        dropped.set()
        pool.shutdown(wait=False)
