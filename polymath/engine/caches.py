"""Two ways to get next-token logits for rows that grow: over a prefix tree, or the stock way."""

from collections.abc import Sequence
from typing import Any, Protocol

import torch
from torch import Tensor

from polymath.engine.decoder import Decoder
from polymath.engine.tree import ROOT, PrefixTree

Logits = tuple[Tensor, list[int]]  # distinct rows of logits, and which of them each row has

_PREFILL_NODES = 512  # at once, which bounds the memory of a long prompt
_LOOP_TOKENS = range(16, 256)  # the length of a turn that a conversation may be stuck on


class Cache(Protocol):
    shares: bool  # whether a prefix that rows have in common is held once

    def begin(self, prompts: Sequence[Sequence[int]], room: int) -> Logits:
        """Start one row a prompt, with room for `room` more tokens in all."""

    def advance(self, rows: Sequence[int], tokens: Sequence[int]) -> Logits:
        """Add a token to each of the rows that go on."""

    def clear(self) -> None:
        """Carry nothing over to the next start."""


class TreeCache:
    """Computes each distinct prefix once: across a group, across rows that agree, across turns."""

    shares = True

    def __init__(self, decoder: Decoder, network: Any, dtype: torch.dtype = torch.float32) -> None:
        self._decoder = decoder
        with torch.no_grad():
            self._adapter = decoder.adapter(network)
        self._tree = PrefixTree()
        self._tips: list[int] = []
        # For each node: every layer's keys and values, then the last hidden state.
        layer = decoder.empty_cache(0, dtype)
        hidden = torch.empty(0, decoder.hidden_size, device=decoder.device)
        self._stores = [*[layer] * len(decoder.layers), hidden]
        self.computed = 0  # nodes, since it was made

    def begin(self, prompts: Sequence[Sequence[int]], room: int) -> Logits:
        # Only what the new prompts start with is carried over, so the cache never accumulates.
        old, tree = self._tree, PrefixTree()
        carried: dict[int, None] = {}
        for prompt in prompts:
            known = old.known_prefix(prompt)
            tree.extend(ROOT, prompt[: len(known)])
            carried.update(dict.fromkeys(known))
        self._tips = [tree.extend(ROOT, prompt) for prompt in prompts]
        # Reading tokens is cheaper than sampling them, and a wrong guess is merely never visited.
        for tip, prompt in zip(self._tips, prompts, strict=True):
            tree.extend(tip, _repeated_ending(prompt))
        sources = torch.tensor(list(carried), dtype=torch.long, device=self._decoder.device)
        self._tree = PrefixTree()  # until every store has moved
        for place, before in enumerate(self._stores):  # one at a time, so that none is held twice
            after = self._stores[place] = before.new_empty(len(tree) + room, *before.shape[1:])
            torch.index_select(before, 0, sources, out=after[: len(carried)])
        self._tree = tree
        for start in range(len(carried), len(tree), _PREFILL_NODES):
            self._compute(range(start, min(start + _PREFILL_NODES, len(tree))))
        return self._logits(self._tips)

    def advance(self, rows: Sequence[int], tokens: Sequence[int]) -> Logits:
        tree, start = self._tree, len(self._tree)
        for row, token in zip(rows, tokens, strict=True):
            self._tips[row] = tree.extend(self._tips[row], (token,))
        if fresh := range(start, len(tree)):
            self._compute(fresh)
        return self._logits([self._tips[row] for row in rows])

    def clear(self) -> None:
        self._tree = PrefixTree()

    def _compute(self, nodes: range) -> None:
        *memory, hidden = self._stores
        try:
            states = self._decoder(self._tree, nodes, self._adapter, memory)
            hidden[nodes.start : nodes.stop] = states
        except BaseException:
            self._tree = PrefixTree()  # it holds nodes that were never computed
            raise
        self.computed += len(nodes)

    def _logits(self, tips: Sequence[int]) -> Logits:
        places = {tip: place for place, tip in enumerate(dict.fromkeys(tips))}
        logits = self._decoder.logits(self._stores[-1][list(places)])
        return logits, [places[tip] for tip in tips]


def _repeated_ending(prompt: Sequence[int]) -> Sequence[int]:
    """What the prompt has just said twice, if anything. An untrained model will say it again."""
    endings = (prompt[-length:] for length in _LOOP_TOKENS if 2 * length <= len(prompt))
    return next((end for end in endings if end == prompt[-2 * len(end) : -len(end)]), ())


class StockCache:
    """Any causal model on any device, through its own forward pass and key-value cache."""

    shares = False

    def __init__(self, network: Any) -> None:
        self._network = network
        self._mask = torch.empty(0)
        self._past: Any = None

    def begin(self, prompts: Sequence[Sequence[int]], room: int) -> Logits:
        width, device = max(map(len, prompts)), self._network.device
        ids = [[0] * (width - len(prompt)) + list(prompt) for prompt in prompts]
        mask = [[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in prompts]
        self._mask, self._past = torch.tensor(mask, device=device), None
        return self._forward(torch.tensor(ids, device=device)), list(range(len(prompts)))

    def advance(self, rows: Sequence[int], tokens: Sequence[int]) -> Logits:
        # Finished rows ride along, since not every architecture's cache can drop a row.
        ids = self._mask.new_zeros(len(self._mask), 1)
        ids[list(rows), 0] = ids.new_tensor(tokens)
        self._mask = torch.cat((self._mask, torch.ones_like(ids)), dim=1)
        return self._forward(ids)[list(rows)], list(range(len(rows)))

    def clear(self) -> None:
        self._past = None

    def _forward(self, ids: Tensor) -> Tensor:
        positions = (self._mask.cumsum(dim=1) - 1).clamp(min=0)
        output = self._network(
            input_ids=ids,
            attention_mask=self._mask,
            position_ids=positions[:, -ids.shape[1] :],
            cache=self._past,
            use_cache=True,
            logits_to_keep=1,
        )
        self._past = output.cache
        logits: Tensor = output.logits[:, -1].float()
        return logits
