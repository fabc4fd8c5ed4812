"""Token sequences merged on their shared prefixes."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

ROOT = -1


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

    def chains(self, nodes: range, longest: int) -> Iterator[range]:
        """The nodes in runs, where each is the child of the one before."""
        start = nodes.start
        for node in nodes[1:]:
            path = self.paths[node]
            if node - start == longest or len(path) == 1 or path[-2] != node - 1:
                yield range(start, node)
                start = node
        yield range(start, nodes.stop)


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
