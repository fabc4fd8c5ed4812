"""A model on this machine as a player."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

from polymath.core.environment import Environment
from polymath.core.episode import Episode, Reply
from polymath.core.loop import OnText
from polymath.engine.model import Model
from polymath.engine.sampler import OnToken, Sample
from polymath.errors import PolicyError

_SECONDS_BETWEEN_LINES = 20.0
_LOG = logging.getLogger(__name__)


class LocalPolicy:
    """Plays with the weights as they are when it is made, and keeps its cache between turns."""

    def __init__(
        self, name: str, model: Model, temperature: float = 0.0, seed: int | str = 0
    ) -> None:
        self.name = name
        self.model = model
        self.counter = model.base.counter
        # An environment as this model was prompted in training.
        self.prompted: Callable[[Environment[Any]], Environment[Any]] = lambda env: env
        self._sampler = model.sampler(temperature, seed)
        # Such a sampler starts rows as memory frees up, so it may be given many at once.
        self.refills = model.base.precision != "exact"
        self._sampling = threading.Lock()
        self._entropy_sum = 0.0
        self.tokens_sampled = 0
        self._silent_seconds = 0.0  # of sampling since the last progress line, over any turns

    @property
    def mean_entropy(self) -> float:
        """Over every token sampled so far, in nats. Zero at temperature 0."""
        return self._entropy_sum / max(self.tokens_sampled, 1)

    def forget_last_batch(self) -> None:
        """Rounding would make replies depend on what is cached, which a resumed run has lost."""
        if self.refills:
            with self._sampling:
                self._sampler.cache.clear()

    def reply(self, episodes: Sequence[Episode[Any]], on_text: OnText | None = None) -> list[Reply]:
        chat = self.model.base.chat
        prompts = [chat.transcript(episode).ids for episode in episodes]
        # One more than the limit: room for the stop token, or the proof of an overflow.
        limits = [episode.limits.tokens + 1 for episode in episodes]
        self._check_context(max(len(p) + n for p, n in zip(prompts, limits, strict=True)))
        with self._sampling:
            samples = self._sample(episodes, prompts, limits, self._reporter(limits, on_text))
            self._entropy_sum += sum(sum(sample.entropies) for sample in samples)
            self.tokens_sampled += sum(len(sample.ids) for sample in samples)
        return [
            Reply(chat.reply(one.ids, episode.thinking), tuple(one.ids), tuple(one.logprobs))
            for one, episode in zip(samples, episodes, strict=True)
        ]

    def _sample(
        self,
        episodes: Sequence[Episode[Any]],
        prompts: Sequence[Sequence[int]],
        limits: Sequence[int],
        on_token: OnToken | None,
    ) -> list[Sample]:
        return self._sampler.sample(prompts, limits, on_token, self._thinking_rows(episodes))

    def _thinking_rows(self, episodes: Sequence[Episode[Any]]) -> list[int]:
        can_think = self.model.base.chat.can_think
        return [row for row, episode in enumerate(episodes) if can_think and episode.thinking]

    def _reporter(self, limits: Sequence[int], on_text: OnText | None) -> OnToken:
        """Passes each reply on as it grows, and logs how far a long batch has come."""
        chat = self.model.base.chat
        streamed = on_text is not None and len(limits) == 1  # a line would break into the reply
        ended, tokens, last = 0, 0, time.monotonic()

        def report(row: int, ids: Sequence[int]) -> None:
            nonlocal ended, tokens, last
            if on_text:
                on_text(row, chat.decode(ids))
            tokens += 1
            ended += ids[-1] in chat.stop_ids or len(ids) >= limits[row]
            now = time.monotonic()
            self._silent_seconds, last = self._silent_seconds + now - last, now
            if self._silent_seconds >= _SECONDS_BETWEEN_LINES and not streamed:
                self._silent_seconds = 0.0
                line = "%s has finished %d of this batch's %d replies (%d tokens so far)."
                _LOG.info(line, self.name, ended, len(limits), tokens)

        return report

    def _check_context(self, tokens: int) -> None:
        config = self.model.network.config.get_text_config()
        context = getattr(config, "max_position_embeddings", None)
        if context and tokens > context:
            raise PolicyError(
                f"This conversation needs {tokens:,} tokens and {self.name} reads "
                f"{context:,}. Shorten the question or lower the token and turn limits."
            )
