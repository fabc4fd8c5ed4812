"""Slow work on a thread of its own, so that a handler can show its progress and leave it."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait

_SECONDS_BETWEEN_FRAMES = 0.1


class Abandoned(Exception):
    """Nobody is waiting for the work any more."""


def frames(work: Callable[[Callable[[], None]], object]) -> Iterator[None]:
    """Yield now and then until `work` ends, then raise what it raised.

    `work` is given a function to call often. It raises once this iterator has been closed.
    """
    left = threading.Event()

    def check() -> None:
        if left.is_set():
            raise Abandoned

    pool = ThreadPoolExecutor(1)
    job = pool.submit(work, check)
    try:
        while not wait([job], _SECONDS_BETWEEN_FRAMES).done:
            yield
        job.result()
    finally:
        left.set()
        pool.shutdown(wait=False)
