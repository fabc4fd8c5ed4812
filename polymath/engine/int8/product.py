"""A frozen weight, packed in int8. `kernels/int8.h` says how it stays close to float32."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional

from polymath.engine.int8 import library
from polymath.engine.int8.library import address, ffi

BLOCK = 32  # every width is a multiple of it
_PANEL = 64
_FLOATS_AT_ONCE = 2**21  # of a weight, so that it is never whole in float32
_TINY = 1e-30


class Int8Product:
    def __init__(self, weight: Tensor, typical: Tensor | None = None) -> None:
        """`typical` is how large each input tends to be, squared. Zeros fill a last block."""
        self.outputs, self.inputs = (_rounded_up(size, BLOCK) for size in weight.shape)
        balance = torch.ones(self.inputs) if typical is None else _balance(weight, typical)
        padded = _rounded_up(self.outputs, _PANEL)
        self._tensors = weights, steps, offsets, _ = (
            torch.zeros(padded, self.inputs, dtype=torch.int8),
            torch.zeros(padded),
            torch.zeros(padded, dtype=torch.int32),
            balance,
        )
        pointers = address(weights, "int8_t *"), address(steps), address(offsets, "int32_t *")
        self.struct = ffi.new("Product *", (self.inputs, self.outputs, *pointers, address(balance)))
        done = 0
        for rows in float_rows(weight):
            rows = functional.pad(rows, (0, self.inputs - rows.shape[1])).contiguous()
            library.load().pack(self.struct, done, len(rows), address(rows))
            done += len(rows)

    def __call__(self, x: Tensor) -> Tensor:
        kernels, rows = library.load(), len(x)
        assert x.shape[1] == self.inputs and x.dtype == torch.float32
        y = torch.empty(rows, self.outputs)
        scratch = torch.empty(kernels.product_scratch(self.struct, rows))
        kernels.multiply(self.struct, rows, address(x), address(y), address(scratch))
        return y


def float_rows(weight: Tensor) -> Iterator[Tensor]:
    for rows in weight.split(max(1, _FLOATS_AT_ONCE // weight.shape[1])):
        yield rows.contiguous().float()


def _balance(weight: Tensor, typical: Tensor) -> Tensor:
    """What to multiply each input column by, so that it is as large as its weights become."""
    weights = torch.stack([rows.square().sum(dim=0) for rows in float_rows(weight)]).sum(dim=0)
    # The floors are for a column that happens to be quiet in a few typical rows.
    above, below = (part + 0.05 * part.median() + _TINY for part in (weights, typical))
    return (above / below) ** 0.25


def _rounded_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple
