"""`Decoder`'s forward pass for a single new token in int8, which is what a visitor watches.

On one row, a small model spends more time calling PyTorch's operators than in them. NumPy's calls
cost a quarter as much. A test holds the two passes equal.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from polymath.engine.decoder import Decoder, SidePath, SidePaths
from polymath.engine.int8 import Int8Product, Row
from polymath.engine.matmul import FrozenLinear


class OneRow:
    def __init__(self, decoder: Decoder, sides: SidePaths) -> None:
        self._decoder = decoder
        self._layers = [
            (
                layer.attention_norm.numpy(),
                layer.mlp_norm.numpy(),
                None if layer.head_norms is None else layer.head_norms.numpy(),
                [_projection(*pair) for pair in zip(layer.linears, side, strict=True)],
            )
            for layer, side in zip(decoder.layers, sides, strict=True)
        ]

    def __call__(self, token: int, path: NDArray[np.int32], cache: Sequence[Tensor]) -> Tensor:
        """The last hidden state of the node that ends `path`, which is the cache's last."""
        decoder = self._decoder
        heads, key_heads, width = decoder.heads, decoder.key_heads, decoder.head_width
        x = decoder.embeddings[token].float().numpy()
        cos, sin = (part[0].numpy() for part in decoder.rotation(torch.tensor([len(path) - 1])))
        rolled = np.roll(np.arange(width), width // 2)
        for layer, store in zip(self._layers, cache, strict=True):
            attention_norm, mlp_norm, head_norms, (qkv, out, gate_up, down) = layer
            projected = qkv(self._norm(x, attention_norm)).reshape(-1, width)
            turning = projected[:-key_heads]
            if head_norms is not None:
                squares = np.square(turning).mean(axis=1, keepdims=True)
                turning = turning * head_norms / np.sqrt(squares + decoder.epsilon)
            projected[:-key_heads] = turning * cos + turning.take(rolled, axis=1) * sin
            memory = store.numpy()
            memory[path[-1]] = projected[heads:].reshape(2, key_heads, width)
            memory = memory[: len(path)] if len(path) > path[-1] else memory[path]
            x = x + out(_attend(projected[:heads].reshape(key_heads, -1, width), memory))
            gate, up = gate_up(self._norm(x, mlp_norm)).reshape(2, -1)
            half = gate * 0.5  # silu, in a form that cannot overflow
            x += down((np.tanh(half) * half + half) * up)
        return torch.from_numpy(self._norm(x, decoder.final_norm.numpy()))

    def _norm(self, x: Row, weight: Row) -> Row:
        return x * weight / math.sqrt(float(x.dot(x)) / len(x) + self._decoder.epsilon)


def _attend(query: Row, memory: Row) -> Row:
    """(key heads, group, width) against (nodes, 2, key heads, width)."""
    if memory.dtype != np.float32:  # NumPy widens one number at a time
        memory = torch.from_numpy(memory).float().numpy()
    scores = (query / math.sqrt(query.shape[-1])) @ memory[:, 0].transpose(1, 2, 0)
    weights = np.exp(scores - np.maximum.reduce(scores, axis=2, keepdims=True))
    mixed: Row = weights @ memory[:, 1].swapaxes(0, 1)
    mixed /= np.add.reduce(weights, axis=2, keepdims=True)
    return mixed


def _projection(linear: FrozenLinear, side: SidePath) -> Callable[[Row], Row]:
    assert isinstance(linear.sample, Int8Product)
    product = linear.sample.row
    bias = None if linear.bias is None else linear.bias.numpy()
    lora = side and [part.numpy() for part in side]

    def project(x: Row) -> Row:
        y = product(x)
        if bias is not None:
            y += bias
        if lora:
            y += x.ravel().dot(lora[0]).dot(lora[1])
        return y

    return project
