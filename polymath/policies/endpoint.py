"""A player behind an OpenAI-compatible chat endpoint."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from polymath.core.episode import Episode, Reply
from polymath.core.loop import OnText
from polymath.engine.chat import THINKING_TEMPERATURE
from polymath.errors import InputError, PolicyError
from polymath.grading.chat import ChatClient, ChatError, ChatReply, Request
from polymath.grading.tokens import TokenCounter, load_counter

_CONCURRENT_CALLS = 8
_TIMEOUT_SECONDS = 120.0
_RETRIES = 3
_LONGEST_PAUSE_SECONDS = 300.0


class EndpointPolicy:
    """`openai:MODEL@URL`. Tokens are the server's own count, or else that of `counter`."""

    def __init__(self, model: str, url: str, counter: TokenCounter | None = None) -> None:
        if not model.strip():
            raise InputError("The endpoint's model is missing. Write openai:MODEL@URL.")
        key = os.environ.get("POLYMATH_POLICY_KEY", "").strip()
        self.client = ChatClient(
            model, url, key, _TIMEOUT_SECONDS, _RETRIES, longest_pause=_LONGEST_PAUSE_SECONDS
        )
        self.name = f"{model} at {self.client.host}"
        self.counter = counter or load_counter()

    def reply(self, episodes: Sequence[Episode[Any]], on_text: OnText | None = None) -> list[Reply]:
        """`on_text` gets each reply whole, as it arrives, on the calling thread."""

        def relay(place: int, got: ChatReply) -> None:
            if on_text:
                on_text(place, _reply(got).text)

        try:
            completions = self.client.ask_all([*map(_request, episodes)], _CONCURRENT_CALLS, relay)
        except ChatError as error:
            raise self._failure(error) from None
        return [_reply(got) for got in completions]

    def reply_each(
        self, episodes: Sequence[Episode[Any]], on_reply: Callable[[int, Reply | PolicyError], None]
    ) -> None:
        """A call that fails leaves the others running, unless the key or account is at fault."""

        def on_error(place: int, error: ChatError) -> None:
            if error.kind in ("auth", "credit"):
                raise self._failure(error)
            on_reply(place, self._failure(error))

        requests = [*map(_request, episodes)]
        self.client.ask_all(
            requests, _CONCURRENT_CALLS, lambda place, got: on_reply(place, _reply(got)), on_error
        )

    def _failure(self, error: ChatError) -> PolicyError:
        return PolicyError(
            f"{self.client.model} did not reply ({error}). "
            "Check the URL, the model's name and POLYMATH_POLICY_KEY."
        )


def _request(episode: Episode[Any]) -> Request:
    turns = [said for said in episode.messages if said.content or said.role != "system"]
    messages = [{"role": said.role, "content": said.content} for said in turns]
    temperature = THINKING_TEMPERATURE if episode.thinking else 0
    # One token over the limit, so that a reply which runs on is seen to overflow.
    return Request(messages, episode.limits.tokens + 1, episode.thinking, temperature)


def _reply(got: ChatReply) -> Reply:
    text, tokens = got.text, got.tokens
    if got.reasoning:
        closed = text or not got.cut_off
        text = f"<think>{got.reasoning}</think>{text}" if closed else f"<think>{got.reasoning}"
    if tokens and not got.cut_off:
        # Servers count the end token, which a local player is not charged for.
        tokens = max(tokens - 1, 1 if text else 0)
    return Reply(text, tokens=tokens, cut_off=got.cut_off)
