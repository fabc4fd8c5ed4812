"""A loaded model, with or without an adapter, on whichever path suits it."""

import copy
import random
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from polymath.core.task import Precision
from polymath.engine import hardware
from polymath.engine.caches import Cache, StockCache, TreeCache
from polymath.engine.calibration import calibrated
from polymath.engine.chat import ChatFormat, Transcript
from polymath.engine.decoder import Decoder, why_plain
from polymath.engine.hardware import ACTIVATION_BYTES, CACHE_BYTES, Kernel
from polymath.engine.logprobs import stock_logprobs, tree_logprobs
from polymath.engine.matmul import Reader
from polymath.engine.sampler import Sampler
from polymath.engine.tree import split_by_budget
from polymath.errors import PolymathError
from polymath.grading.tokens import TokenCounter

_FEWEST_TOKENS = 16  # in a backward pass
_SEVERAL_EPISODES = 384  # tokens
_LARGE_CACHE = 25_000  # numbers a token, from which they are kept in 16 bits


class Base:
    """The frozen weights that adapters share."""

    def __init__(
        self,
        name: str,
        network: Any,
        chat: ChatFormat,
        counter: TokenCounter,
        precision: Precision = "exact",
        kernel: Kernel = "float32",
        read: Reader = Tensor.detach,
    ) -> None:
        self.name, self.network, self.chat, self.counter = name, network, chat, counter
        self.precision = precision
        self.most_tokens: int | None = None  # in a backward pass, once memory has run out
        self._kernel, self._read = kernel, read
        self._decoder: Decoder | None = None
        self._packing = threading.Lock()

    @property
    def decoder(self) -> Decoder:
        with self._packing:
            if self._decoder is None:
                self._decoder = calibrated(self.network, self.chat, self._kernel, self._read)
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
        if base.precision == "exact" and network.device.type != "cpu":
            return cls(base, network, f"the device is {network.device.type}")
        return cls(base, network, why_plain(network))

    @cached_property
    def learned(self) -> list[Tensor]:
        """The adapter's weights. Finding them takes a twentieth of a small model's step."""
        return [weight for weight in self.network.parameters() if weight.requires_grad]

    @property
    def path(self) -> str:
        return f"plain ({self.plain_reason})" if self.plain_reason else "fast"

    @property
    def kernel(self) -> Kernel:
        if not self.plain_reason:
            return self.base.decoder.kernel
        return "float32" if self.network.dtype == torch.float32 else "bfloat16"

    def sampler(self, temperature: float = 0.0, seed: int | str = 0) -> Sampler:
        device = self.network.device
        cache: Cache
        if self.plain_reason:
            cache = StockCache(self.network)
        else:
            cache = TreeCache(self.base.decoder, self.network, self._cache_dtype())
        capacity = None
        if self.base.precision != "exact":
            capacity = hardware.spendable_bytes(device, CACHE_BYTES) // self.cache_bytes()
        rng = random.Random(seed)
        return Sampler(cache, self.base.chat.stop_ids, temperature, rng, capacity, device)

    def cache_bytes(self) -> int:
        """For each token of a conversation that is being played."""
        hidden: int = self.network.config.get_text_config().hidden_size
        return self._cache_dtype().itemsize * self._cached_numbers() + 4 * hidden

    def _cached_numbers(self) -> int:
        config = self.network.config.get_text_config()
        heads = config.num_attention_heads
        width = getattr(config, "head_dim", None) or config.hidden_size // heads
        key_heads = getattr(config, "num_key_value_heads", None) or heads
        return int(2 * config.num_hidden_layers * key_heads * width)

    def _cache_dtype(self) -> torch.dtype:
        if self.plain_reason:
            dtype: torch.dtype = self.network.dtype
            return dtype
        large = self.kernel == "bfloat16" and self._cached_numbers() > _LARGE_CACHE
        return torch.float16 if large or self.kernel == "int8" else torch.float32

    def logprobs(
        self, transcripts: Sequence[Transcript], temperature: float = 1.0, budget: int | None = None
    ) -> Tensor:
        """One differentiable value for each of the model's own tokens, in order."""
        budget = self._token_budget(budget)
        if self.plain_reason:
            return stock_logprobs(self.network, transcripts, temperature, budget)
        return tree_logprobs(self.base.decoder, self.network, transcripts, temperature, budget)

    def batches(self, transcripts: Sequence[Transcript], budget: int | None) -> list[list[int]]:
        """Indices of transcripts that `logprobs` can take together within a token budget."""
        sequences = [transcript.ids for transcript in transcripts]
        return split_by_budget(sequences, self._token_budget(budget), not self.plain_reason)

    def accumulate(
        self,
        transcripts: Sequence[Transcript],
        budget: int | None,
        backward: Callable[[list[int]], float],
    ) -> float:
        """The sum of `backward` over the batches. If memory runs out, it retries with smaller."""
        while True:
            tried = self._token_budget(budget)
            try:
                return sum(map(backward, self.batches(transcripts, budget)), 0.0)
            except RuntimeError as error:
                if not hardware.is_out_of_memory(error):
                    raise
                if tried <= _FEWEST_TOKENS:
                    raise PolymathError(
                        "The device has too little memory to learn from one episode. "
                        "Use a smaller model or a lower token limit."
                    ) from error
            self.network.zero_grad()
            self.base.most_tokens = tried // 2

    def _token_budget(self, given: int | None = None) -> int:
        config = self.network.config.get_text_config()
        inner = getattr(config, "intermediate_size", None) or 4 * config.hidden_size
        floats = config.num_hidden_layers * (10 * config.hidden_size + 4 * inner)
        if self.plain_reason:
            floats += 3 * config.vocab_size
        elif self.kernel == "int8":
            floats //= 2  # it recomputes its norms and SwiGLU
        spendable = hardware.spendable_bytes(self.network.device, ACTIVATION_BYTES)
        budget = max(_FEWEST_TOKENS, int(spendable // (4 * floats)))
        if self.network.device.type == "cpu" and self.kernel != "float32":
            # Smaller weights leave room for more, and a pass of one episode shares no prompt.
            budget = max(budget, min(2 * budget, _SEVERAL_EPISODES))
        budget = given or budget
        return min(budget, self.base.most_tokens or budget)
