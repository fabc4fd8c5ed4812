"""A small client for OpenAI-compatible chat endpoints, in which every wait has an end."""

from __future__ import annotations

import asyncio
import contextlib
import json
import logging
import math
import random
import re
import ssl
import threading
import time
from asyncio import sleep
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz
from functools import cache
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

from polymath.errors import InputError, PolymathError
from polymath.grading import interrupts
from polymath.grading.text import encodable

_MAX_RESPONSE_BYTES = 2**20
_MAX_REPLY_TOKENS = 10**6  # a server that says more is not believed
_MAX_PAUSE_SECONDS = 5.0
_SECONDS_BETWEEN_CHECKS = 0.1
_SECONDS_BETWEEN_LINES = 15.0
_MAX_DETAIL_CHARACTERS = 160
_LOOPBACK = {"localhost", "127.0.0.1", "::1"}
_RETRIED = {"rate_limit", "server", "connection"}
_BROKEN_OFF = ("error", "abort", "insufficient_system_resource")  # as `finish_reason`
# Fields that a server may refuse, not always by name.
_EXTRAS = ("reasoning_effort", "chat_template_kwargs", "seed")
# Usual fields that some models refuse, and what to send in the place of each.
_STAND_INS = {"max_tokens": "max_completion_tokens", "temperature": None}
_LOG = logging.getLogger(__name__)


class ChatError(PolymathError):
    """A call that gave no text. `kind` is a word to count it under."""

    def __init__(self, kind: str, message: str, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after


@dataclass(frozen=True)
class Request:
    messages: Sequence[Mapping[str, str]]
    max_tokens: int
    thinking: bool = False
    temperature: float = 0


@dataclass
class _Memory:
    """What the calls of one client share."""

    # The fields that the model refuses, with thinking on and with it off.
    refused: dict[bool, set[str]] = field(default_factory=lambda: {True: set(), False: set()})
    said_at: float = -math.inf
    lock: threading.Lock = field(default_factory=threading.Lock)


@dataclass(frozen=True)
class ChatReply:
    text: str
    reasoning: str = ""  # where the server sends it apart
    tokens: int | None = None  # by the server's count, with the reasoning
    cut_off: bool = False


@dataclass(frozen=True)
class ChatClient:
    """Safe to share between threads. It sends `key` to `url`, and no other key anywhere."""

    model: str
    url: str = field(repr=False)  # it may hold a password or a key
    key: str = field(default="", repr=False)
    timeout: float = 20.0  # seconds for one attempt, from connecting to the last byte
    retries: int = 2
    backoff: float = 0.5  # seconds before the first retry; each later pause doubles
    longest_pause: float = _MAX_PAUSE_SECONDS  # a longer Retry-After ends the call
    _memory: _Memory = field(default_factory=_Memory, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or not self.url.isprintable() or " " in self.url:
            raise InputError("The endpoint's URL is not valid. Write it like http://HOST:PORT/v1.")
        if not (self.key.isascii() and self.key.isprintable()):
            raise InputError("The API key holds a character that no key has. Copy it again.")

    @property
    def host(self) -> str:
        """The part of the URL that is safe to show."""
        return urlsplit(self.url).netloc.rpartition("@")[2]

    @property
    def endpoint(self) -> str:
        parts = urlsplit(self.url)
        base = (
            parts.path.rstrip("/").removesuffix("/chat/completions")
            if parts.path.strip("/")
            else "/v1"
        )
        return parts._replace(path=f"{base}/chat/completions").geturl()

    def ask(self, request: Request) -> ChatReply:
        """Raises `ChatError` once the retries are spent."""
        return self.ask_all([request])[0]

    def ask_all(
        self,
        requests: Sequence[Request],
        at_once: int = 1,
        on_reply: Callable[[int, ChatReply], None] | None = None,
        on_error: Callable[[int, ChatError], None] | None = None,
    ) -> list[ChatReply]:
        """`on_reply` is called on this thread. A failure or an interrupt ends the other calls.

        With `on_error`, a failure goes there instead, and has no place in the result.
        """
        # httpx times each read alone, so only cancelling a task stops a server that drips bytes.
        turns, loop = asyncio.Semaphore(at_once), _background_loop()
        calls: dict[Future[ChatReply], int] = {}
        began = time.monotonic()
        try:
            for place, request in enumerate(requests):
                calls[asyncio.run_coroutine_threadsafe(self._ask(request, turns), loop)] = place
            waiting = set(calls)
            while waiting:
                interrupts.check()
                done, waiting = wait(waiting, _SECONDS_BETWEEN_CHECKS, FIRST_COMPLETED)
                for call in sorted(done, key=calls.__getitem__):
                    if on_error and isinstance(error := call.exception(), ChatError):
                        on_error(calls.pop(call), error)
                        continue
                    completion = call.result()
                    if on_reply:
                        on_reply(calls[call], completion)
                if waiting and (seconds := time.monotonic() - began) >= _SECONDS_BETWEEN_LINES:
                    self._say(f"{len(waiting)} of {len(calls)} still to come after {seconds:.0f} s")
            return [call.result() for call in calls]
        finally:
            for call in calls:
                call.cancel()

    def _say(self, why: str) -> None:
        """One line now and then, however many calls are waiting."""
        with self._memory.lock:
            if time.monotonic() - self._memory.said_at < _SECONDS_BETWEEN_LINES:
                return
            self._memory.said_at = time.monotonic()
        _LOG.info("Waiting for %s at %s: %s.", self.model, self.host, why)

    async def _ask(self, request: Request, turns: asyncio.Semaphore) -> ChatReply:
        async with turns:
            for attempt in range(self.retries):
                try:
                    return await self._attempt(request)
                except ChatError as error:
                    if error.kind not in _RETRIED or error.retry_after > self.longest_pause:
                        raise
                    # The jitter keeps the calls of one group from coming back together.
                    pause = self.backoff * 2**attempt * random.SystemRandom().uniform(1, 1.5)
                    pause = min(max(pause, error.retry_after), self.longest_pause)
                    if error.retry_after >= 1:
                        self._say(f"it asked for a pause of {error.retry_after:.0f} s")
                    await sleep(pause)
            return await self._attempt(request)

    async def _attempt(self, request: Request) -> ChatReply:
        """Without the fields that this model refuses."""
        body = {
            "model": self.model,
            "messages": list(request.messages),
            "max_tokens": request.max_tokens,
            "temperature": request.temperature,  # stated, since a server's default may be 1
            "stream": False,
            # Many models think unless told not to. Ollama reads the first, and vLLM the second.
            "reasoning_effort": "medium" if request.thinking else "none",
            "chat_template_kwargs": {"enable_thinking": request.thinking},
            **({"seed": 0} if request.temperature else {}),
        }
        known = self._memory.refused[request.thinking]
        refused = set(known)
        while True:
            names = {name: _STAND_INS.get(name) if name in refused else name for name in body}
            sent = {new: body[name] for name, new in names.items() if new}
            status, retry_after, content = await self._post(sent)
            if status == HTTPStatus.OK:
                known |= refused  # only now is it clear that those fields were the trouble
                return self._completion(content)
            if not (suspect := _suspect(status, content, sent)):
                raise self._refusal(status, retry_after, content)
            refused.add(suspect)

    def _completion(self, content: bytes) -> ChatReply:
        ending = _dig(content, "choices", 0, "finish_reason")
        message = _dig(content, "choices", 0, "message")
        message = message if isinstance(message, dict) else {}
        if ending in _BROKEN_OFF or (not message and _dig(content, "error")):
            why = self._detail(content) or "the service is in trouble"
            raise ChatError("server", f"{self.host} failed while it replied: {why}")
        thought = message.get("reasoning_content") or message.get("reasoning")
        thought = thought if isinstance(thought, str) else ""
        text = _tool_calls(message) or message.get("content", "" if thought else 0)
        if not isinstance(text, str | None):
            raise ChatError("unreadable", f"{self.host} sent no chat completion; check the URL")
        tokens = _dig(content, "usage", "completion_tokens")
        return ChatReply(
            encodable(text or ""),
            encodable(thought),
            tokens if type(tokens) is int and 0 < tokens < _MAX_REPLY_TOKENS else None,
            ending == "length",
        )

    async def _post(self, body: Mapping[str, Any]) -> tuple[int, str, bytes]:
        try:
            async with asyncio.timeout(self.timeout), self._opened(body, None) as response:
                content = await self._read(response)
        except TimeoutError:
            raise ChatError("timeout", f"{self.host} took over {self.timeout:g} s") from None
        return response.status_code, response.headers.get("retry-after", ""), content

    @contextlib.asynccontextmanager
    async def relay(self, body: Mapping[str, Any]) -> AsyncIterator[Any]:
        """The `httpx` response to another's request, which is changed only in its model."""
        async with self._opened({**body, "model": self.model}, self.timeout) as response:
            if response.status_code != HTTPStatus.OK:
                pause = response.headers.get("retry-after", "")
                raise self._refusal(response.status_code, pause, await self._read(response))
            yield response

    @contextlib.asynccontextmanager
    async def _opened(self, body: Mapping[str, Any], each_read: float | None) -> AsyncIterator[Any]:
        import httpx  # slow to import, and the offline judge never needs it

        headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        if self.key:
            headers["Authorization"] = f"Bearer {self.key}"
        use_proxy = urlsplit(self.url).hostname not in _LOOPBACK
        try:
            async with (
                httpx.AsyncClient(verify=_tls(), timeout=each_read, trust_env=use_proxy) as client,
                client.stream(
                    "POST", self.endpoint, content=json.dumps(body), headers=headers
                ) as response,
            ):
                yield response
        except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
            # Only the class is named: the library's message may quote the URL or a header.
            raise ChatError(
                "connection", f"{self.host} cannot be reached ({type(error).__name__})"
            ) from None

    async def _read(self, response: Any) -> bytes:
        content = bytearray()
        async for chunk in response.aiter_bytes():
            content += chunk
            if len(content) > _MAX_RESPONSE_BYTES:
                raise ChatError("unreadable", f"{self.host} sent over a megabyte")
        return bytes(content)

    def _refusal(self, status: int, retry_after: str, content: bytes) -> ChatError:
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            kind, meaning = "auth", "the key is missing or not accepted"
        elif status == HTTPStatus.PAYMENT_REQUIRED:
            kind, meaning = "credit", "the account is out of credit"
        elif status == HTTPStatus.TOO_MANY_REQUESTS:
            kind, meaning = "rate_limit", "too many requests"
        elif status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            kind, meaning = "server", "the service is in trouble"
        elif status < HTTPStatus.BAD_REQUEST:
            kind, meaning = "rejected", "redirects are not followed, so give the final URL"
        else:
            kind, meaning = "rejected", self._detail(content) or "check the URL and the model"
        if (pause := _seconds(retry_after)) > self.longest_pause:
            meaning += f", and it asks for a pause of over {self.longest_pause:g} s"
        return ChatError(kind, f"{self.host} answered {status}: {meaning}", pause)

    def _detail(self, content: bytes) -> str:
        """The server's own explanation, unless it repeats something secret."""
        paths = (("error", "message"), ("error",), ("detail",), ("choices", 0, "error", "message"))
        found = (_dig(content, *path) for path in paths)
        detail = next((text for text in found if isinstance(text, str)), "")
        parts = urlsplit(self.url)
        secrets = (self.key, parts.password, *(p.partition("=")[2] for p in parts.query.split("&")))
        if any(secret and secret in detail for secret in secrets) or not detail.isprintable():
            return ""
        return detail[:_MAX_DETAIL_CHARACTERS].rstrip(".")


def _suspect(status: int, content: bytes, sent: Mapping[str, Any]) -> str | None:
    """The field to try without, if the server may have refused one."""
    if status not in (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY):
        return None
    said = content.decode(errors="replace")
    unsupported = re.search("(?i)unsupported|not support|unrecognized|unknown", said)
    named = [name for name in (*_EXTRAS, *(_STAND_INS if unsupported else ())) if name in said]
    return next((name for name in (*named, *_EXTRAS) if name in sent), None)


def _tool_calls(message: Mapping[str, Any]) -> str:
    """As compact JSON: one call as an object, several as a list. Empty if there is none."""
    try:
        functions = [call["function"] for call in message["tool_calls"]]
        calls = [{"name": f["name"], "arguments": _parsed(f.get("arguments"))} for f in functions]
        whole = calls if len(calls) > 1 else calls[0]
        return json.dumps(whole, ensure_ascii=False, separators=(",", ":"))
    except (LookupError, TypeError, RecursionError):
        return ""


def _parsed(arguments: Any) -> Any:
    """They come as JSON in a string. What a model wrote that is not JSON stays as it is."""
    with contextlib.suppress(ValueError, TypeError, RecursionError):
        return json.loads(arguments)
    return arguments or {}


def _seconds(retry_after: str) -> float:
    """The header gives either seconds or a date."""
    if re.fullmatch(r"\d+(\.\d+)?", retry_after):
        return float(retry_after)
    with contextlib.suppress(ValueError, OverflowError):  # no calendar has that day
        if when := parsedate_tz(retry_after):
            return max(0.0, mktime_tz(when) - time.time())
    return 0.0


def _dig(content: bytes, *path: str | int) -> Any:
    """The value at `path` in a JSON document, or None."""
    try:
        value = json.loads(content)
        for step in path:
            value = value[step]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    return value


@cache
def _background_loop() -> asyncio.AbstractEventLoop:
    """A loop of our own, since the calling thread may already be running one."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="polymath-chat", daemon=True).start()
    return loop


@cache
def _tls() -> ssl.SSLContext:
    import httpx

    return httpx.create_ssl_context()  # reading the certificates takes longer than a local call
