"""Bound the work that requests make, so that the server goes on answering.

Scoring is Python, and each thread that scores slows every other. So long texts take turns.
"""

import asyncio
import threading
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import anyio
from starlette.requests import Request

from polymath.errors import InputError, PolymathError

LONG = 2_000  # characters, from which a text waits its turn
VISITOR_CHARACTERS = 100_000  # far more than the highest token limit holds
LONG_TEXTS = threading.Lock()
# JSON may spend six bytes on a character, and a million characters of answer must fit.
MAX_BODY_BYTES = 8 * 2**20
_BUSY = "The server has too many requests waiting. Try again in a few seconds."

_Item = TypeVar("_Item")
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
            raise Busy(_BUSY)
        self._room -= 1
        try:
            return await anyio.to_thread.run_sync(work, limiter=self._limiter)
        finally:
            self._room += 1


class Batches(Generic[_Item, _Result]):
    """Requests that arrive while a batch is being worked on make up the next one."""

    def __init__(
        self, work: Callable[[Sequence[_Item]], list[_Result]], at_once: int, most_waiting: int
    ) -> None:
        self._work, self._at_once = work, at_once
        self._waiting: list[tuple[_Item, asyncio.Future[_Result]]] = []
        self._most_waiting = most_waiting
        self._worker: asyncio.Task[None] | None = None

    async def run(self, item: _Item) -> _Result:
        if len(self._waiting) >= self._most_waiting:
            raise Busy(_BUSY)
        result: asyncio.Future[_Result] = asyncio.Future()
        self._waiting.append((item, result))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work_off())
        return await result

    async def _work_off(self) -> None:
        while batch := self._waiting[: self._at_once]:
            del self._waiting[: len(batch)]
            items = [item for item, _ in batch]
            done = asyncio.ensure_future(anyio.to_thread.run_sync(self._work, items))
            await asyncio.wait([done])
            for place, (_, result) in enumerate(batch):
                if result.cancelled():
                    continue
                if error := done.exception():
                    result.set_exception(error)
                else:
                    result.set_result(done.result()[place])


async def read_body(request: Request) -> bytes | None:
    """None as soon as the body is known to be too large."""
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and float(declared) > MAX_BODY_BYTES:
        return None
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            return None
    return bytes(body)


def check_visitors_text(characters: int) -> None:
    if characters > VISITOR_CHARACTERS:
        raise InputError(
            f"A visitor may send {VISITOR_CHARACTERS:,} characters at a time. Shorten the text."
        )
