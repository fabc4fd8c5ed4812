"""The one sampler behind the page, evaluation and training."""

import random
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from polymath.engine.caches import Cache, Logits
from polymath.engine.chat import THINKING_TEMPERATURE
from polymath.engine.hardware import alone_on, is_out_of_memory
from polymath.engine.tree import common_length
from polymath.errors import PolicyError

OnToken = Callable[[int, Sequence[int]], None]  # a row, and its tokens so far

_HEADROOM = 64  # tokens that a row needs free in the cache, to start
_REFILL_AT = (
    0.75  # of the rows still running. A refill copies the cache, so it is done for several.
)


@dataclass
class Sample:
    ids: list[int] = field(default_factory=list)  # with the stop token, if it reached one
    logprobs: list[float] = field(default_factory=list)  # at temperature 0, the model's own
    entropies: list[float] = field(default_factory=list)  # empty then, since nothing is learned


@dataclass
class Sampler:
    """Samples from the whole vocabulary, as the GRPO loss assumes: no top-k, top-p or penalty.

    It may keep the adapter's weights and a cache, so make a new one after the weights change.
    """

    cache: Cache
    stop_ids: frozenset[int]
    temperature: float = 0.0  # 0 is greedy, except for thinking
    rng: random.Random = field(default_factory=random.Random)
    capacity: int | None = None  # tokens that the cache may hold; None starts every row at once
    device: torch.device | str = "cpu"

    @torch.inference_mode()
    def sample(
        self,
        prompts: Sequence[Sequence[int]],
        limits: Sequence[int],
        on_token: OnToken | None = None,
        thinking: Collection[int] = (),
    ) -> list[Sample]:
        """Rows that do not fit the cache wait, and start as others finish.

        The rows in `thinking` are sampled even at temperature 0. Each is seeded by its prompt, so
        that its reply, like a greedy one, does not depend on its batch or on what came before.
        """
        samples = [Sample() for _ in prompts]
        seeded = {row: random.Random(str(list(prompts[row]))) for row in thinking}

        def left(row: int) -> int:
            ids = samples[row].ids
            return 0 if ids and ids[-1] in self.stop_ids else limits[row] - len(ids)

        def extend(rows: list[int], logits: Logits) -> list[int]:
            if self.temperature:
                self._choose(*logits, [samples[row] for row in rows])
            else:
                tokens = _repeatable(*logits, [seeded.get(row) for row in rows])
                logprobs = logits[0].log_softmax(dim=-1)[logits[1], tokens].tolist()
                for row, token, logprob in zip(rows, tokens, logprobs, strict=True):
                    samples[row].ids.append(token)
                    samples[row].logprobs.append(logprob)
            if on_token:
                for row in rows:
                    on_token(row, samples[row].ids)
            return [row for row in rows if left(row) > 0]

        waiting = list(range(len(prompts)))
        while waiting:
            texts = [[*prompts[row], *samples[row].ids] for row in waiting]
            count, held, room = self._admit(texts, [left(row) for row in waiting])
            fewest = _REFILL_AT * count if count < len(waiting) else 0
            place = {row: at for at, row in enumerate(waiting)}
            try:
                with alone_on(self.device):
                    rows = extend(waiting[:count], self.cache.begin(texts[:count], room))
                    while len(rows) > fewest and (room := room - self._cost(rows, count)) >= 0:
                        last = [samples[row].ids[-1] for row in rows]
                        rows = extend(rows, self.cache.advance([place[r] for r in rows], last))
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                if count == 1:
                    raise PolicyError(
                        "The device has too little memory for one conversation. "
                        "Use a smaller model or a lower token limit."
                    ) from error
                self.capacity = min(held, self.capacity or held) // 2
            waiting = [row for row in waiting if left(row) > 0]
        return samples

    def _cost(self, rows: Sequence[int], begun: int) -> int:
        """Tokens that a step adds. A padded cache grows for its finished rows too."""
        return len(rows) if self.cache.shares else begun

    def _admit(self, texts: Sequence[Sequence[int]], left: Sequence[int]) -> tuple[int, int, int]:
        """How many of the first rows to run, the most tokens that they hold, and those to come."""
        count = held = headroom = longest = 0
        for text, more in zip(texts, left, strict=True):
            longest = max(longest, len(text))
            if self.cache.shares:
                grown = held + len(text) - common_length(text, texts[count - 1] if count else ())
            else:
                grown = (count + 1) * longest
            headroom += min(more, _HEADROOM)
            if count and self.capacity is not None and grown + headroom > self.capacity:
                break
            count, held = count + 1, grown
        room = sum(left[:count]) if self.cache.shares else count * max(left[:count])
        if count > 1 and self.capacity is not None:
            room = min(room, self.capacity - held)
        return count, held + room, room

    def _choose(self, logits: Tensor, places: list[int], samples: Sequence[Sample]) -> None:
        logprobs = (logits / self.temperature).log_softmax(dim=-1)
        probabilities = logprobs.exp()
        entropies = -(probabilities * logprobs).nansum(dim=-1)
        tokens = _draw(probabilities, places, [self.rng] * len(places))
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


def _repeatable(
    logits: Tensor, places: list[int], rngs: Sequence[random.Random | None]
) -> list[int]:
    """Each row's likeliest token, or a sampled one where it has a generator."""
    best = logits.argmax(dim=-1).tolist()
    drawn: Iterator[int] = iter(())
    if sampled := [place for place, rng in zip(places, rngs, strict=True) if rng]:
        probabilities = (logits / THINKING_TEMPERATURE).softmax(dim=-1)
        drawn = iter(_draw(probabilities, sampled, [rng for rng in rngs if rng]).tolist())
    return [next(drawn) if rng else best[place] for place, rng in zip(places, rngs, strict=True)]


def _draw(probabilities: Tensor, places: list[int], rngs: Sequence[random.Random]) -> Tensor:
    # Inverting the distribution takes one random number a row; multinomial takes one a word.
    cumulative = probabilities.cumsum(dim=-1)[places]
    draws = probabilities.new_tensor([1 - rng.random() for rng in rngs])[:, None]
    return torch.searchsorted(cumulative, draws * cumulative[:, -1:])[:, 0]
