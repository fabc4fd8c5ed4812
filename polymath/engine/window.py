"""Attention over a prefix tree in PyTorch: masks that keep its branches apart."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from polymath.engine.tree import PrefixTree

_BLOCK = 64  # queries
# While decoding, masking the whole tree beats gathering the rows' paths until it is this many
# times as large as a path.
_GATHER_RATIO = 4
# A CPU gathers this many cached numbers at once. More would not stay in the processor's cache,
# and the allocator would ask the system for new pages in every layer.
_GATHERED = 2**20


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
    def over(cls, tree: PrefixTree, nodes: range, group: int, device: torch.device) -> "Window":
        """`group` is the number of query heads that share a key head."""
        paths = tree.paths[nodes.start : nodes.stop]
        blocks = -(-len(paths) // _block(tree, nodes))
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
    # CUDA's kernels refuse or misread a float16 cache beside a float32 mask.
    memory = memory.float().view(len(query), -1, *memory.shape[1:])
    key, value = memory.permute(2, 0, 3, 1, 4).unbind()
    return functional.scaled_dot_product_attention(query, key, value, mask)


def _block(tree: PrefixTree, nodes: range) -> int:
    paths = (tree.paths[node] for node in nodes)
    if not all(len(path) > 1 and path[-2] < nodes.start for path in paths):
        return _BLOCK
    depth = len(tree.paths[nodes[-1]])  # each node is the next token of a row
    sharing = max(1, len(nodes) * depth // nodes.stop)  # rows that read the average node
    return sharing if nodes.stop > _GATHER_RATIO * depth else len(nodes)
