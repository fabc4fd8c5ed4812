"""A player behind an OpenAI-compatible chat endpoint."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any

from polymath.core.episode import Episode, Reply
from polymath.core.loop import OnText
from polymath.errors import InputError, PolicyError
from polymath.grading.chat import ChatClient, ChatError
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
        self._client = ChatClient(
            model, url, key, _TIMEOUT_SECONDS, _RETRIES, longest_pause=_LONGEST_PAUSE_SECONDS
        )
        self.name = f"{model} at {self._client.host}"
        self.counter = counter or load_counter()

    def reply(self, episodes: Sequence[Episode[Any]], on_text: OnText | None = None) -> list[Reply]:
        """`on_text` gets each reply whole, as it arrives, on the calling thread."""
        pool = ThreadPoolExecutor(_CONCURRENT_CALLS)
        try:
            places = {pool.submit(self._ask, episode): at for at, episode in enumerate(episodes)}
            for call in as_completed(places):
                text = call.result().text
                if on_text:
                    on_text(places[call], text)
            return [call.result() for call in places]
        except ChatError as error:
            raise PolicyError(
                f"{self._client.model} did not reply ({error}). "
                "Check the URL, the model's name and POLYMATH_POLICY_KEY."
            ) from None
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _ask(self, episode: Episode[Any]) -> Reply:
        turns = [said for said in episode.messages if said.content or said.role != "system"]
        messages = [{"role": said.role, "content": said.content} for said in turns]
        # One token over the limit, so that a reply which runs on is seen to overflow.
        limit = episode.limits.tokens
        got = self._client.ask(messages, limit + 1, episode.thinking)
        text, tokens = got.text, got.tokens
        if got.reasoning:
            text = f"<think>{got.reasoning}" + f"</think>{text}" * bool(text or not got.cut_off)
        if tokens and not got.cut_off and tokens - 1 in (limit, self.counter.count(text)):
            tokens -= 1  # the end token, which a local player is not charged for
        return Reply(text, tokens=tokens, cut_off=got.cut_off)
