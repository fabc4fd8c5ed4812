"""Products with a frozen weight, packed once for the CPU's fastest exact kernel.

The kernels are private PyTorch operators that some builds lack, so each is tried on the weight
itself and the next is taken if it fails. All of them multiply and add in float32.
"""

import warnings
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

Product = Callable[[Tensor], Tensor]

# Half of float16's smallest step. Weights published in 16 bits are always this close.
_FLOAT16_ERROR = 2.0**-25


def _fbgemm(weight: Tensor) -> Product | None:
    """Keeps the weight in float16, which halves the memory traffic that bounds decoding."""
    if any((rows.half().float() - rows).abs().max() > _FLOAT16_ERROR for rows in weight.split(512)):
        return None
    packed = torch.ops.quantized.linear_prepack_fp16(weight, None)
    # The operator's Python wrapper searches its arguments at each call, four calls a layer.
    multiply = torch.ops.quantized.linear_dynamic_fp16.op
    return lambda x: multiply(x, packed)


def _onednn(weight: Tensor) -> Product:
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, 16)
    multiply = torch.ops.mkldnn._linear_pointwise.default
    return lambda x: multiply(x, packed, None, "none", [], "")


KERNELS: tuple[Callable[[Tensor], Product | None], ...] = (_fbgemm, _onednn)


def _pack(weight: Tensor) -> Product:
    weight = weight.contiguous()
    probe = torch.linspace(-1, 1, weight.shape[1])[None]
    for kernel in KERNELS:
        try:
            with warnings.catch_warnings(action="ignore"):
                product = kernel(weight)
                if product and torch.allclose(product(probe), probe @ weight.T, 1e-3, 1e-3):
                    return product
        except (AttributeError, RuntimeError):
            continue
    return lambda x: functional.linear(x, weight)


class FrozenLinear:
    """Several linear layers that read one input, as one product."""

    def __init__(self, layers: Sequence[torch.nn.Linear]) -> None:
        self._weights = [layer.weight.detach() for layer in layers]
        biases = [layer.bias.detach() for layer in layers if layer.bias is not None]
        self._bias = torch.cat(biases) if biases else None
        self.forward = _pack(self._joined())

    @cached_property
    def backward(self) -> Product:
        """Packed on first use, since a model that only plays never needs it."""
        return _pack(self._joined().T)

    def _joined(self) -> Tensor:
        return torch.cat(self._weights) if len(self._weights) > 1 else self._weights[0]

    def __call__(self, x: Tensor) -> Tensor:
        y: Tensor = _product(x, self) if x.requires_grad else self.forward(x)
        return y if self._bias is None else y + self._bias


class _FrozenProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, linear: FrozenLinear) -> Tensor:
        ctx.linear = linear
        return linear.forward(x)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.linear.backward(gradient.contiguous()), None


_product: Callable[[Tensor, FrozenLinear], Tensor] = _FrozenProduct.apply
