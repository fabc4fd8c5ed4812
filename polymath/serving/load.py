"""Bound the work that requests make, so that the server goes on answering.

Scoring is Python, and each thread that scores slows every other. So long texts take turns.
"""

import threading
from collections.abc import Callable
from typing import TypeVar

import anyio

from polymath.errors import InputError, PolymathError

LONG = 2_000  # characters, from which a text waits its turn
VISITOR_CHARACTERS = 100_000  # far more than the highest token limit holds
LONG_TEXTS = threading.Lock()

_Result = TypeVar("_Result")


class Busy(PolymathError):
    pass


class Lane:
    """Requests wait here without holding a thread, and are refused once the queue is full."""

    def __init__(self, at_once: int, most_waiting: int) -> None:
        self._limiter = anyio.CapacityLimiter(at_once)
        self._room = at_once + most_waiting

    async def run(self, work: Callable[[], _Result]) -> _Result:
        if not self._room:
            raise Busy("The server has too many requests waiting. Try again in a few seconds.")
        self._room -= 1
        try:
            return await anyio.to_thread.run_sync(work, limiter=self._limiter)
        finally:
            self._room += 1


def check_visitors_text(characters: int) -> None:
    if characters > VISITOR_CHARACTERS:
        raise InputError(
            f"A visitor may send {VISITOR_CHARACTERS:,} characters at a time. Shorten the text."
        )
