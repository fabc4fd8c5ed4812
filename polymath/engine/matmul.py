"""Products with a frozen weight, packed once for the kernel that was chosen.

The CPU's float32 kernels are private PyTorch operators that some builds lack, so each is tried on
the weight itself and the next is taken if it fails.
"""

import warnings
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from polymath.engine.hardware import Kernel

Product = Callable[[Tensor], Tensor]
Reader = Callable[[Tensor], Tensor]  # from a network's weight to its values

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
    probe = torch.linspace(-1, 1, weight.shape[1])[None]
    for kernel in KERNELS:
        try:
            with warnings.catch_warnings(action="ignore"):
                product = kernel(weight)
                if product and torch.allclose(product(probe), probe @ weight.T, 1e-3, 1e-3):
                    return product
        except (AttributeError, RuntimeError):
            continue
    return _stock(weight)


def _stock(weight: Tensor) -> Product:
    return lambda x: functional.linear(x.to(weight.dtype), weight).float()


class FrozenLinear:
    """Several linear layers that read one input, as one product.

    Each direction is packed on first use, since a model that only plays never goes backward.
    """

    def __init__(
        self,
        layers: Sequence[torch.nn.Linear],
        kernel: Kernel = "float32",
        read: Reader = Tensor.detach,
    ) -> None:
        self._weights = [layer.weight for layer in layers]
        self._kernel, self._read = kernel, read
        self.outputs = sum(layer.out_features for layer in layers)
        biases = [layer.bias.detach().float() for layer in layers if layer.bias is not None]
        self.bias = torch.cat(biases) if biases else None

    def forward(self, x: Tensor) -> Tensor:
        return self._forward(x)

    @cached_property
    def _forward(self) -> Product:
        return self._product(torch.detach)

    @cached_property
    def backward(self) -> Product:
        return self._product(torch.t)

    @torch.inference_mode(False)
    def _product(self, turn: Callable[[Tensor], Tensor]) -> Product:
        if self._kernel == "float32" and self._weights[0].is_cpu:
            return _pack(turn(self.joined()).contiguous().float())
        return _stock(turn(self._widened if self._kernel == "float32" else self._held))

    @cached_property
    def _held(self) -> Tensor:
        """One copy for both directions."""
        whole = self.joined()
        if whole.is_cpu:
            return whole.bfloat16()
        parts = whole.split([len(weight) for weight in self._weights])
        for weight, part in zip(self._weights, parts, strict=True):
            weight.data = part  # or the device would hold it twice
        return whole

    @cached_property
    def _widened(self) -> Tensor:
        return self._held.float()

    def joined(self) -> Tensor:
        parts = [self._read(weight) for weight in self._weights]
        return torch.cat(parts) if len(parts) > 1 else parts[0]

    def __call__(self, x: Tensor) -> Tensor:
        y = _product(x, self) if x.requires_grad else self.forward(x)
        return y if self.bias is None else y + self.bias


class _FrozenProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, linear: FrozenLinear) -> Tensor:
        ctx.linear = linear
        return linear.forward(x)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.linear.backward(gradient.contiguous()), None


_product: Callable[[Tensor, FrozenLinear], Tensor] = _FrozenProduct.apply
