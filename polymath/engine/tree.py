"""Token sequences merged on their shared prefixes, and the attention that keeps them apart."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from polymath.engine import hardware

ROOT = -1
# A CPU gathers this many cached numbers at once. More would not stay in the processor's cache,
# and the allocator would ask the system for new pages in every layer.
_GATHERED = 2**20


class PrefixTree:
    """Each node is one token in one context. A parent's number is lower than its children's."""

    def __init__(self) -> None:
        self.tokens: list[int] = []
        self.paths: list[NDArray[np.int32]] = []  # a node's ancestors, then the node
        self.children: dict[tuple[int, int], int] = {}

    def __len__(self) -> int:
        return len(self.tokens)

    def extend(self, node: int, tokens: Iterable[int]) -> int:
        """Walk down from `node`, adding what is missing, and return the last node."""
        for token in tokens:
            child = self.children.setdefault((node, token), len(self.tokens))
            if child == len(self.tokens):
                own = np.array([child], dtype=np.int32)
                self.tokens.append(token)
                self.paths.append(own if node == ROOT else np.concatenate((self.paths[node], own)))
            node = child
        return node

    def known_prefix(self, tokens: Iterable[int]) -> list[int]:
        """The nodes of the longest start of `tokens` that the tree holds."""
        nodes: list[int] = []
        for token in tokens:
            child = self.children.get((nodes[-1] if nodes else ROOT, token))
            if child is None:
                break
            nodes.append(child)
        return nodes


@dataclass(frozen=True)
class Window:
    """A run of nodes to compute. Each block of them attends only to the nodes on its own paths."""

    tokens: Tensor  # (nodes,)
    positions: Tensor  # (nodes,)
    keys: Tensor | None  # (blocks * keys,) nodes to gather, or None for all up to the run's end
    mask: Tensor  # (blocks, 1, queries * group, keys), added to the scores
    queries: int
    lengths: list[int]  # how many of its gathered keys each block needs; the rest are padding

    @classmethod
    def over(
        cls,
        tree: PrefixTree,
        nodes: range,
        block: int,
        group: int,
        device: torch.device | str = "cpu",
    ) -> "Window":
        """`group` is the number of query heads that share a key head."""
        paths = tree.paths[nodes.start : nodes.stop]
        blocks = -(-len(paths) // block)
        queries = -(-len(paths) // blocks)
        visible = np.zeros((blocks * queries, nodes.stop), dtype=bool)
        for row, path in enumerate(paths):
            visible[row, path] = True
        visible[len(paths) :, paths[-1]] = True  # padding must see something, or it makes NaN
        seen = visible.reshape(blocks, queries, -1)
        needed = seen.any(axis=1)
        lengths = needed.sum(axis=1).tolist()
        width = max(lengths)
        keys = None
        if blocks > 1 or width < nodes.stop // 2:
            order = np.argsort(~needed, axis=1, kind="stable")[:, :width]
            seen = np.take_along_axis(seen, order[:, None], axis=2)
            keys = torch.from_numpy(order.reshape(-1)).to(device)
        mask = np.where(seen, np.float32(0), np.float32("-inf")).repeat(group, axis=1)
        return cls(
            tokens=torch.tensor(tree.tokens[nodes.start : nodes.stop], device=device),
            positions=torch.tensor([len(path) - 1 for path in paths], device=device),
            keys=keys,
            mask=torch.from_numpy(mask)[:, None].to(device),
            queries=queries,
            lengths=lengths,
        )

    def attend(self, query: Tensor, memory: Tensor) -> Tensor:
        """(nodes, heads, width) against (all nodes, 2, key heads, width): keys, then values."""
        nodes, heads, width = query.shape
        blocks, key_heads = self.mask.shape[0], memory.shape[2]
        if padding := blocks * self.queries - nodes:
            query = functional.pad(query, (0, 0, 0, 0, 0, padding))
        # Heads that share keys go through as extra queries, so the keys are read once.
        query = query.view(blocks, self.queries, key_heads, -1, width).transpose(1, 2).flatten(2, 3)
        pieces = [_attend(query[at], memory, keys, mask) for at, keys, mask in self._pieces(memory)]
        mixed: Tensor = torch.cat(pieces) if len(pieces) > 1 else pieces[0]
        mixed = mixed.unflatten(2, (self.queries, -1)).transpose(1, 2).reshape(-1, heads * width)
        return mixed[:nodes] if padding else mixed

    def _pieces(self, memory: Tensor) -> Iterator[tuple[slice, Tensor | None, Tensor]]:
        """Blocks to attend at once, with their keys and mask, padded only to their own longest."""
        blocks, *_, keys = self.mask.shape
        at_once = max(1, _GATHERED // (keys * memory.shape[1:].numel()))
        if self.keys is None or at_once >= blocks or memory.requires_grad or not memory.is_cpu:
            yield slice(None), self.keys, self.mask
            return
        gathered = self.keys.view(blocks, -1)
        for start in range(0, blocks, at_once):
            at = slice(start, start + at_once)
            longest = max(self.lengths[at])
            yield at, gathered[at, :longest].flatten(), self.mask[at, ..., :longest]


def _attend(query: Tensor, memory: Tensor, keys: Tensor | None, mask: Tensor) -> Tensor:
    if keys is not None:
        memory = memory.index_select(0, keys)
    # Widening a float16 cache costs as much as attending to it. The sums are float32 either way.
    # Only a CPU's kernel takes float16 with a float32 mask: CUDA's refuse or misread the pair.
    half = memory.dtype == torch.float16 and memory.is_cpu and hardware.has_float16()
    dtype = torch.float16 if half else torch.float32
    memory = memory.to(dtype).view(len(query), -1, *memory.shape[1:])
    key, value = memory.permute(2, 0, 3, 1, 4).unbind()
    return functional.scaled_dot_product_attention(query.to(dtype), key, value, mask).float()


def split_by_budget(
    sequences: Sequence[Sequence[int]], budget: int, share: bool
) -> list[list[int]]:
    """Batch the sequences' indices so that a batch computes at most `budget` tokens.

    With `share`, a common prefix counts once; without, padding counts. A sequence longer than the
    budget is a batch of its own.
    """
    order = sorted(range(len(sequences)), key=lambda row: list(sequences[row]))
    batches: list[list[int]] = []
    size = 0
    for row in order:
        if batches:
            batch = batches[-1]
            if share:
                size += len(sequences[row]) - common_length(sequences[batch[-1]], sequences[row])
            else:
                size = (len(batch) + 1) * max(len(sequences[r]) for r in (*batch, row))
            if size <= budget:
                batch.append(row)
                continue
        batches.append([row])
        size = len(sequences[row])
    return batches


def common_length(first: Sequence[int], second: Sequence[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(first), len(second)))
