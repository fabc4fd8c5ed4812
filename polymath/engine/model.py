"""A loaded model, with or without an adapter, on whichever path suits it."""

import copy
import random
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from torch import Tensor

from polymath.engine.caches import Cache, StockCache, TreeCache
from polymath.engine.chat import ChatFormat, Transcript
from polymath.engine.decoder import Decoder, why_plain
from polymath.engine.logprobs import stock_logprobs, tree_logprobs
from polymath.engine.sampler import Sampler
from polymath.engine.tree import split_by_budget
from polymath.grading.tokens import TokenCounter

ACTIVATION_BYTES = 900_000_000  # what one backward pass may keep


class Base:
    """The frozen weights that adapters share."""

    def __init__(self, name: str, network: Any, chat: ChatFormat, counter: TokenCounter) -> None:
        self.name, self.network, self.chat, self.counter = name, network, chat, counter
        self._decoder: Decoder | None = None
        self._packing = threading.Lock()

    @property
    def decoder(self) -> Decoder:
        with self._packing:
            self._decoder = self._decoder or Decoder(self.network)
            return self._decoder

    def twin(self) -> Any:
        """New modules over the same weights, for PEFT to wrap without touching the original."""
        shared = [*self.network.parameters(), *self.network.buffers()]
        return copy.deepcopy(self.network, {id(tensor): tensor for tensor in shared})


@dataclass(frozen=True)
class Model:
    base: Base
    network: Any = field(repr=False)
    plain_reason: str | None  # None on the fast path

    @classmethod
    def of(cls, base: Base, network: Any = None) -> "Model":
        network = base.network if network is None else network
        return cls(base, network, why_plain(network))

    @property
    def path(self) -> str:
        return f"plain ({self.plain_reason})" if self.plain_reason else "fast"

    def sampler(self, temperature: float = 0.0, seed: int | str = 0) -> Sampler:
        cache: Cache
        if self.plain_reason:
            cache = StockCache(self.network)
        else:
            cache = TreeCache(self.base.decoder, self.network)
        return Sampler(cache, self.base.chat.stop_ids, temperature, random.Random(seed))

    def logprobs(
        self, transcripts: Sequence[Transcript], temperature: float = 1.0, budget: int | None = None
    ) -> Tensor:
        """One differentiable value for each of the model's own tokens, in order."""
        if self.plain_reason:
            return stock_logprobs(self.network, transcripts, temperature)
        budget = budget or self._token_budget()
        return tree_logprobs(self.base.decoder, self.network, transcripts, temperature, budget)

    def batches(self, transcripts: Sequence[Transcript], budget: int | None) -> list[list[int]]:
        """Indices of transcripts that `logprobs` can take together within a token budget."""
        sequences = [transcript.ids for transcript in transcripts]
        return split_by_budget(sequences, budget or self._token_budget(), not self.plain_reason)

    def _token_budget(self) -> int:
        config = self.network.config.get_text_config()
        inner = getattr(config, "intermediate_size", None) or 4 * config.hidden_size
        floats = config.num_hidden_layers * (10 * config.hidden_size + 4 * inner)
        if self.plain_reason:
            floats += 3 * config.vocab_size
        return int(ACTIVATION_BYTES // (4 * floats))
