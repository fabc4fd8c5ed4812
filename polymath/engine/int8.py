"""A product in 8-bit integers that stays close to float32.

A few of a language model's activations are hundreds of times the rest, and one scale for a row
would round the rest away. So inputs and weights are first balanced column by column, and then
mixed by one Hadamard rotation. Neither changes the exact product.
"""

import math
import warnings
from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from polymath.engine.hardware import has_vnni

Row = NDArray[np.float32]

ROWS_AT_ONCE = 1024  # of a weight, so that it is never whole in float32
_BLOCK = 32  # columns that are mixed together
# Steps on each side of zero. Without VNNI, two products of an unsigned input and a weight are
# summed in 16 bits, which 2 * 180 * 90 just fits.
_LEVELS = 127 if has_vnni() else 90
_TINY = 1e-30


class Int8Product:
    def __init__(self, weight: Tensor, inputs: Tensor | None = None) -> None:
        """`inputs` are typical rows, by which the columns are balanced."""
        width = weight.shape[1]
        self._block = math.gcd(_BLOCK, width)
        self._rotation = _hadamard(self._block)
        self._balanced = inputs is not None
        self._balance = torch.ones(width) if inputs is None else _balance(weight, inputs)
        self._arrays = self._balance.view(-1, self._block).numpy(), self._rotation.numpy()
        self._packed = _pack(weight, self._balance, self._rotation)
        self._multiply: Callable[[Tensor, float, int, object], Tensor]
        self._multiply = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32.op

    def __call__(self, x: Tensor) -> Tensor:
        x = x * self._balance if self._balanced else x
        x = torch.mm(x.reshape(-1, self._block), self._rotation).view(x.shape)
        # The kernel has one scale for all rows, so they are brought to one size first.
        sizes = x.abs().amax(dim=1, keepdim=True).clamp_(min=_TINY)
        return self._multiply(x.div_(sizes), 1 / _LEVELS, _LEVELS, self._packed).mul_(sizes)

    def row(self, x: Row) -> Row:
        """The same for one row, as an array."""
        balance, rotation = self._arrays
        x = (x.reshape(balance.shape) * balance).dot(rotation).reshape(1, -1)
        step = max(abs(x.item(np.abs(x).argmax())), _TINY) / _LEVELS
        y: Row = self._multiply(torch.from_numpy(x), step, _LEVELS, self._packed).numpy()[0]
        return y


@cache
def _hadamard(size: int) -> Tensor:
    if size == 1:
        return torch.ones(1, 1)
    return torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]) / math.sqrt(2), _hadamard(size // 2))


def _balance(weight: Tensor, inputs: Tensor) -> Tensor:
    """What to multiply each input column by, so that it is as large as its weights become."""
    weights = sum(rows.float().square().sum(dim=0) for rows in weight.split(ROWS_AT_ONCE))
    seen = functional.normalize(inputs).square().sum(dim=0)
    # The floors are for a column that happens to be quiet in these few rows.
    above, below = (
        part + 0.05 * part.median() + _TINY for part in (torch.as_tensor(weights), seen)
    )
    return (above / below) ** 0.25


def _pack(weight: Tensor, balance: Tensor, rotation: Tensor) -> object:
    whole, steps = torch.empty(weight.shape, dtype=torch.int8), []
    for rows, place in zip(weight.split(ROWS_AT_ONCE), whole.split(ROWS_AT_ONCE), strict=True):
        rows = ((rows / balance).reshape(-1, len(rotation)) @ rotation).view(rows.shape)
        steps.append(rows.abs().amax(dim=1).clamp_(min=_TINY) / _LEVELS)
        place.copy_(rows.div_(steps[-1][:, None]).round_())
    zeros = torch.zeros(len(whole), dtype=torch.long)
    with warnings.catch_warnings(action="ignore"):  # that quantized tensors are deprecated
        quantized = torch._make_per_channel_quantized_tensor(whole, torch.cat(steps), zeros, 0)
        return torch.ops.quantized.linear_prepack(quantized, None)
