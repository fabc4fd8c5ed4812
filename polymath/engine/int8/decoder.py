"""`Decoder`, with each layer as one call of compiled code, forward and backward."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from polymath.engine.decoder import Decoder, Layer, Lora, loras_of
from polymath.engine.int8 import library
from polymath.engine.int8.library import address, ffi
from polymath.engine.int8.product import BLOCK, Int8Product
from polymath.engine.matmul import FrozenLinear, Reader
from polymath.engine.tree import PrefixTree

_LINEARS = ("qkv", "out", "gate_up", "down")
_MOST_IN_A_GROUP = 48  # CHAIN_QUERIES, which cannot be read before compiling


def fits(config: Any) -> bool:
    """Whether the kernels take a model of this shape."""
    heads = config.num_attention_heads
    width = getattr(config, "head_dim", None) or config.hidden_size // heads
    whole = not any(size % BLOCK for size in (config.hidden_size, config.intermediate_size, width))
    return whole and heads // config.num_key_value_heads <= _MOST_IN_A_GROUP


class _Packed:
    """A linear's two directions. A model that only plays never packs the second."""

    def __init__(self, linear: FrozenLinear, typical: Tensor) -> None:
        self.bias, self._linear = linear.bias, linear
        self.forward = Int8Product(linear.joined(), typical)

    @cached_property
    def backward(self) -> Int8Product:
        return Int8Product(self._linear.joined().T)


class Int8Decoder(Decoder):
    def __init__(self, network: Any, read: Reader, typical: Sequence[Tensor]) -> None:
        """`typical` has, for each of `linears`, how large its inputs tend to be, squared."""
        super().__init__(network, "float32", read)
        self.kernel = "int8"
        packed = [_Packed(*pair) for pair in zip(self.linears, typical, strict=True)]
        self._head = packed.pop()
        self._packed = [packed[at : at + 4] for at in range(0, len(packed), 4)]

    def adapter(self, network: Any) -> list["_AdaptedLayer"]:
        parts = zip(self.layers, self._packed, loras_of(network), strict=True)
        return [_AdaptedLayer(self, *part) for part in parts]

    def __call__(
        self,
        tree: PrefixTree,
        nodes: range,
        adapter: Any,
        cache: Sequence[Tensor] | None = None,
        recompute: bool = False,
    ) -> Tensor:
        window = _Window(self, tree, nodes)
        x = self.embeddings[tree.tokens[nodes.start : nodes.stop]].float()
        if cache:
            x = _sample(x, adapter, window, cache)
        else:
            step = partial(checkpoint, _learn, use_reentrant=False) if recompute else _learn
            for layer in adapter:
                x = step(x, layer, window, *layer.weights)
        return self._norm(x, self.final_norm)

    def logits(self, hidden: Tensor) -> Tensor:
        return self._head.forward(hidden)[:, : len(self.head_weight)]

    def softmax(self, hidden: Tensor, mean: bool) -> tuple[Tensor, Tensor | None]:
        """Int8 finds the likely tokens and sums the rest. The likely ones are then done exactly."""
        kernels, rest = library.load(), self._head.forward(hidden)
        likely = torch.empty(len(hidden), kernels.LIKELY, dtype=torch.long)
        peak, mass = torch.empty(2, len(hidden), 1)
        outputs = address(likely, "int64_t *"), address(peak), address(mass)
        kernels.split_likely(address(rest), *rest.shape, len(self.head_weight), *outputs)
        words = self.head_weight[likely].float()
        exact = (words * hidden[:, None]).sum(dim=-1)
        total = torch.cat((exact, peak + mass.log()), dim=1).logsumexp(dim=1, keepdim=True)
        if not mean:
            return total[:, 0], None
        of_likely = ((exact - total).exp()[..., None] * words).sum(dim=1)
        return total[:, 0], of_likely + self._head.backward(rest) * (peak - total).exp()


class _AdaptedLayer:
    """A layer as the kernels read it, with an adapter's weights as they are now."""

    def __init__(
        self,
        decoder: Decoder,
        layer: Layer,
        packed: Sequence[_Packed],
        loras: Sequence[Sequence[Lora]],
    ) -> None:
        kernels, inner = library.load(), packed[-1].forward.inputs
        sizes = decoder.hidden_size, inner, decoder.heads, decoder.key_heads, decoder.head_width
        norms = map(address, (layer.attention_norm, layer.mlp_norm, layer.head_norms))
        self.struct = ffi.new("Layer *", (*sizes, decoder.epsilon, *norms))
        self.weights: list[Tensor] = []  # each adapter's A, then its B
        self._packed, self._held, self._loras = packed, list[Tensor](), list[Any]()
        for name, products, adapters in zip(_LINEARS, packed, loras, strict=True):
            linear = getattr(self.struct, name)
            linear.forward, linear.bias = products.forward.struct, address(products.bias)
            linear.adapters = len(adapters)
            for at, lora in enumerate(adapters):
                a, b = lora.a.float().contiguous(), lora.b.float().contiguous()
                width, rank = b.shape
                up = torch.empty(rank, width)
                kernels.transpose(address(b), width, rank, lora.scale, address(up))
                linear.lora[at] = (rank, lora.start, width, lora.scale, address(a), address(up))
                self.weights += a, b
                self._held.append(up)
                self._loras.append(linear.lora[at])

    def new_gradients(self) -> list[Tensor]:
        """Readies the layer for a backward pass, which will write these."""
        for name, products in zip(_LINEARS, self._packed, strict=True):
            getattr(self.struct, name).backward = products.backward.struct
        gradients = [torch.empty_like(weight) for weight in self.weights]
        for lora, a, b in zip(self._loras, gradients[::2], gradients[1::2], strict=True):
            lora.down_gradient, lora.up_gradient = address(a), address(b)
        return gradients


class _Window:
    """The nodes to compute, as the kernels read them, and the memory that all layers work in."""

    def __init__(self, decoder: Decoder, tree: PrefixTree, nodes: range) -> None:
        self.kernels, self.decoder = library.load(), decoder
        chains, paths, offset = [], [], 0
        for chain in tree.chains(nodes, self.kernels.CHAIN_QUERIES // decoder.group):
            paths.append(tree.paths[chain[-1]])
            chains.append((chain.start - nodes.start, len(chain), offset, len(paths[-1])))
            offset += len(paths[-1])
        positions = torch.tensor([len(tree.paths[node]) - 1 for node in nodes])
        self._held = (
            ffi.new("Chain[]", chains),
            torch.from_numpy(np.concatenate(paths)),
            *decoder.rotation(positions),
        )
        listed, joined, cos, sin = self._held
        pointers = listed, address(joined, "int32_t *"), address(cos), address(sin)
        self.struct = ffi.new("Window *", (nodes.start, len(nodes), len(chains), *pointers))
        self._scratch = torch.empty(0)

    def scratch(self, layer: _AdaptedLayer, backward: bool) -> Any:
        size = self.kernels.layer_scratch(layer.struct, self.struct.rows, backward)
        if size > self._scratch.numel():
            self._scratch = torch.empty(size)
        return address(self._scratch)

    def forward(
        self, layer: _AdaptedLayer, x: Tensor, y: Tensor, cache: Tensor, kept: Tensor
    ) -> None:
        assert cache.dtype == torch.float16 and len(cache) >= self.struct.first_node + len(x)
        tensors = map(address, (x, y, cache, kept))
        self.kernels.layer_forward(layer.struct, self.struct, *tensors, self.scratch(layer, False))

    def kept(self, layers: Sequence[_AdaptedLayer]) -> Tensor:
        """Room for what any one of these layers keeps for its backward pass."""
        rows = self.struct.rows
        return torch.empty(max(self.kernels.layer_kept(layer.struct, rows) for layer in layers))


def _sample(
    x: Tensor, layers: Sequence[_AdaptedLayer], window: _Window, cache: Sequence[Tensor]
) -> Tensor:
    kept = window.kept(layers)
    for layer, memory in zip(layers, cache, strict=True):
        window.forward(layer, x, x, memory, kept)
    return x


class _LearnedLayer(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, layer: _AdaptedLayer, window: _Window, *weights: Tensor
    ) -> Tensor:
        y, kept = torch.empty_like(x), window.kept([layer])
        cache = window.decoder.empty_cache(len(x), torch.float16)
        window.forward(layer, x, y, cache, kept)
        ctx.layer, ctx.window = layer, window
        ctx.save_for_backward(x, cache, kept)
        return y

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        layer, window, (x, cache, kept) = ctx.layer, ctx.window, ctx.saved_tensors
        dy, dx, gradients = gradient.contiguous(), torch.empty_like(x), layer.new_gradients()
        tensors = map(address, (x, dy, dx, cache, kept))
        window.kernels.layer_backward(
            layer.struct, window.struct, *tensors, window.scratch(layer, True)
        )
        return dx, None, None, *gradients


_learn: Any = _LearnedLayer.apply
