"""A small client for OpenAI-compatible chat endpoints, in which every wait has an end."""

from __future__ import annotations

import asyncio
import json
import random
import re
import ssl
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz
from functools import cache
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

from polymath.errors import InputError, PolymathError
from polymath.grading.text import encodable

_MAX_RESPONSE_BYTES = 2**20
_MAX_PAUSE_SECONDS = 5.0
_MAX_DETAIL_CHARACTERS = 160
_LOOPBACK = {"localhost", "127.0.0.1", "::1"}
_RETRIED = {"rate_limit", "server", "connection"}
# Parts of a request that some models refuse, and what to send in the place of each.
_OPTIONAL = {
    "max_tokens": "max_completion_tokens",
    "temperature": None,
    "chat_template_kwargs": None,
}


class ChatError(PolymathError):
    """A call that gave no text. `kind` is a word to count it under."""

    def __init__(self, kind: str, message: str, retry_after: float = 0.0, said: str = "") -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after
        self.unwanted = next((name for name in _OPTIONAL if name in said), None)


@dataclass(frozen=True)
class Completion:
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
    _unwanted: set[str] = field(default_factory=set, init=False, repr=False, compare=False)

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

    def complete(self, messages: Sequence[Mapping[str, str]], max_tokens: int) -> str:
        return self.ask(messages, max_tokens).text

    def ask(
        self, messages: Sequence[Mapping[str, str]], max_tokens: int, thinking: bool = False
    ) -> Completion:
        """The model's greedy reply. Raises `ChatError` once the retries are spent."""
        body = {
            "model": self.model,
            "messages": list(messages),
            "max_tokens": max_tokens,
            "temperature": 0,
            "stream": False,
            **({"chat_template_kwargs": {"enable_thinking": True}} if thinking else {}),
        }
        for attempt in range(self.retries):
            try:
                return self._attempt(body)
            except ChatError as error:
                if error.kind not in _RETRIED or error.retry_after > self.longest_pause:
                    raise
                # The jitter keeps the calls of one group from coming back together.
                pause = self.backoff * 2**attempt * random.SystemRandom().uniform(1, 1.5)
                time.sleep(min(max(pause, error.retry_after), self.longest_pause))
        return self._attempt(body)

    def _attempt(self, body: Mapping[str, Any]) -> Completion:
        """Without the parts that this model has refused."""
        while True:
            names = {name: _OPTIONAL[name] if name in self._unwanted else name for name in body}
            sent = {new: body[name] for name, new in names.items() if new}
            try:
                return self._send(sent)
            except ChatError as error:
                if error.unwanted not in sent:
                    raise
                self._unwanted.add(error.unwanted)

    def _send(self, body: Mapping[str, Any]) -> Completion:
        # httpx times each read alone, so only cancelling a task stops a server that drips bytes.
        status, retry_after, content = asyncio.run_coroutine_threadsafe(
            self._post(body), _background_loop()
        ).result()
        if status != HTTPStatus.OK:
            raise self._refusal(status, retry_after, content)
        message = _dig(content, "choices", 0, "message")
        message = message if isinstance(message, dict) else {}
        thought = message.get("reasoning_content") or message.get("reasoning")
        thought = thought if isinstance(thought, str) else ""
        if not isinstance(text := message.get("content", "" if thought else 0), str | None):
            raise ChatError("unreadable", f"{self.host} sent no chat completion; check the URL")
        tokens = _dig(content, "usage", "completion_tokens")
        return Completion(
            encodable(text or ""),
            encodable(thought),
            tokens if type(tokens) is int and tokens > 0 else None,
            _dig(content, "choices", 0, "finish_reason") == "length",
        )

    async def _post(self, body: Mapping[str, Any]) -> tuple[int, str, bytes]:
        import httpx  # slow to import, and the offline judge never needs it

        headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        if self.key:
            headers["Authorization"] = f"Bearer {self.key}"
        use_proxy = urlsplit(self.url).hostname not in _LOOPBACK
        content = bytearray()
        try:
            async with (
                httpx.AsyncClient(verify=_tls(), timeout=None, trust_env=use_proxy) as client,
                asyncio.timeout(self.timeout),
                client.stream(
                    "POST", self.endpoint, content=json.dumps(body), headers=headers
                ) as response,
            ):
                async for chunk in response.aiter_bytes():
                    content += chunk
                    if len(content) > _MAX_RESPONSE_BYTES:
                        raise ChatError("unreadable", f"{self.host} sent over a megabyte")
        except TimeoutError:
            raise ChatError("timeout", f"{self.host} took over {self.timeout:g} s") from None
        except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
            # Only the class is named: the library's message may quote the URL or a header.
            raise ChatError(
                "connection", f"{self.host} cannot be reached ({type(error).__name__})"
            ) from None
        return response.status_code, response.headers.get("retry-after", ""), bytes(content)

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
        said = content.decode(errors="replace") if kind == "rejected" else ""
        refused = (
            said if re.search("(?i)unsupported|not support|unrecognized|unknown", said) else ""
        )
        message = f"{self.host} answered {status}: {meaning}"
        return ChatError(kind, message, _seconds(retry_after), refused)

    def _detail(self, content: bytes) -> str:
        """The server's own explanation, unless it repeats something secret."""
        found = (_dig(content, *path) for path in (("error", "message"), ("error",), ("detail",)))
        detail = next((text for text in found if isinstance(text, str)), "")
        parts = urlsplit(self.url)
        secrets = (self.key, parts.password, *(p.partition("=")[2] for p in parts.query.split("&")))
        if any(secret and secret in detail for secret in secrets) or not detail.isprintable():
            return ""
        return detail[:_MAX_DETAIL_CHARACTERS].rstrip(".")


def _seconds(retry_after: str) -> float:
    """The header gives either seconds or a date."""
    if re.fullmatch(r"\d+(\.\d+)?", retry_after):
        return float(retry_after)
    when = parsedate_tz(retry_after)
    return max(0.0, mktime_tz(when) - time.time()) if when else 0.0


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
