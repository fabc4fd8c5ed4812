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


class EndpointPolicy:
    """`openai:MODEL@URL`. Its tokenizer is unknown, so the bundled one counts unless told."""

    def __init__(self, model: str, url: str, counter: TokenCounter | None = None) -> None:
        if not model.strip():
            raise InputError("The endpoint's model is missing. Write openai:MODEL@URL.")
        key = os.environ.get("POLYMATH_POLICY_KEY", "").strip()
        self._client = ChatClient(model, url, key, _TIMEOUT_SECONDS)
        self.name = f"{model} at {self._client.host}"
        self.counter = counter or load_counter()

    def reply(self, episodes: Sequence[Episode[Any]], on_text: OnText | None = None) -> list[Reply]:
        """`on_text` gets each reply whole, as it arrives, on the calling thread."""
        pool = ThreadPoolExecutor(_CONCURRENT_CALLS)
        try:
            places = {pool.submit(self._ask, episode): at for at, episode in enumerate(episodes)}
            for call in as_completed(places):
                text = call.result()
                if on_text:
                    on_text(places[call], text)
            return [Reply(call.result()) for call in places]
        except ChatError as error:
            raise PolicyError(
                f"{self._client.model} did not reply ({error}). "
                "Check the URL, the model's name and POLYMATH_POLICY_KEY."
            ) from None
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _ask(self, episode: Episode[Any]) -> str:
        messages = [{"role": said.role, "content": said.content} for said in episode.messages]
        # One token over the limit, so that a reply which runs on is seen to overflow.
        return self._client.complete(messages, episode.limits.tokens + 1)
