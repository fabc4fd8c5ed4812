"""The one sampler behind the page, evaluation and training."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from polymath.engine.caches import Cache

OnToken = Callable[[int, Sequence[int]], None]  # a row, and its tokens so far


@dataclass
class Sample:
    ids: list[int] = field(default_factory=list)  # with the stop token, if it reached one
    # Both are left empty by greedy decoding, which has no need of a softmax.
    logprobs: list[float] = field(default_factory=list)
    entropies: list[float] = field(default_factory=list)


@dataclass
class Sampler:
    """Samples from the whole vocabulary, as the GRPO loss assumes: no top-k, top-p or penalty.

    It may keep the adapter's weights and a cache, so make a new one after the weights change.
    """

    cache: Cache
    stop_ids: frozenset[int]
    temperature: float = 0.0  # 0 is greedy
    rng: random.Random = field(default_factory=random.Random)

    @torch.inference_mode()
    def sample(
        self,
        prompts: Sequence[Sequence[int]],
        limits: Sequence[int],
        on_token: OnToken | None = None,
    ) -> list[Sample]:
        if not prompts:
            return []
        samples = [Sample() for _ in prompts]
        rows = list(range(len(prompts)))
        logits, places = self.cache.begin(prompts, sum(limits))
        while True:
            self._choose(logits, places, [samples[row] for row in rows])
            if on_token:
                for row in rows:
                    on_token(row, samples[row].ids)
            rows = [
                row
                for row in rows
                if samples[row].ids[-1] not in self.stop_ids and len(samples[row].ids) < limits[row]
            ]
            if not rows:
                return samples
            logits, places = self.cache.advance(rows, [samples[row].ids[-1] for row in rows])

    def _choose(self, logits: Tensor, places: list[int], samples: Sequence[Sample]) -> None:
        if self.temperature == 0:
            best = logits.argmax(dim=-1).tolist()
            for sample, place in zip(samples, places, strict=True):
                sample.ids.append(best[place])
            return
        logprobs = (logits / self.temperature).log_softmax(dim=-1)
        probabilities = logprobs.exp()
        entropies = -(probabilities * logprobs).nansum(dim=-1)
        # Inverting the distribution takes one random number a row; multinomial takes one a word.
        cumulative = probabilities.cumsum(dim=-1)[places]
        draws = logits.new_tensor([1 - self.rng.random() for _ in places])[:, None]
        tokens = torch.searchsorted(cumulative, draws * cumulative[:, -1:])[:, 0]
        chosen = zip(
            tokens.tolist(),
            logprobs[places, tokens].tolist(),
            entropies[places].tolist(),
            strict=True,
        )
        for sample, (token, logprob, entropy) in zip(samples, chosen, strict=True):
            sample.ids.append(token)
            sample.logprobs.append(logprob)
            sample.entropies.append(entropy)
