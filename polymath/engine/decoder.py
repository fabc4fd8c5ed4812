"""The Llama, Qwen2 and Qwen3 forward pass over a prefix tree, shared by sampling and learning.

It computes what `transformers` does. It departs only in layout: tokens are tree nodes rather than
padded rows, projections that read one input are fused, and LoRA is a side path beside packed
frozen weights.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from peft.tuners import lora
from torch import Tensor
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from polymath.engine.hardware import Kernel
from polymath.engine.matmul import FrozenLinear, Reader
from polymath.engine.tree import PrefixTree
from polymath.engine.window import Window

DEVICES = ("cpu", "cuda")
_FUSED = (
    ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    ("self_attn.o_proj",),
    ("mlp.gate_proj", "mlp.up_proj"),
    ("mlp.down_proj",),
)
_PROJECTIONS = tuple(name for names in _FUSED for name in names)

SidePath = tuple[Tensor, Tensor] | None  # (in, rank) and (rank, out), the scale folded in


def why_plain(network: Any) -> str | None:
    """Why a model, with or without an adapter, cannot take the fast path; None if it can."""
    if reason := why_unsupported(network.config, network.device.type):
        return reason
    if hasattr(network, "peft_config") and not _is_simple_lora(network):
        return "the adapter is more than LoRA on the layers' projections"
    return None


def why_unsupported(config: Any, device: str) -> str | None:
    if device not in DEVICES:
        return f"the device is {device}"
    if config.model_type not in ("llama", "qwen2", "qwen3"):
        return f"the architecture is {config.model_type}"
    if (
        config.hidden_act != "silu"
        or getattr(config, "quantization_config", None)
        or "sliding_attention" in (getattr(config, "layer_types", None) or ())
        or config.rope_parameters["rope_type"] in ("dynamic", "longrope")
    ):
        return "the model's configuration is unusual"
    return None


def _is_simple_lora(network: Any) -> bool:
    config = network.active_peft_config
    if config.peft_type != "LORA" or config.bias != "none" or config.lora_bias:
        return False
    extras = (
        "modules_to_save",
        "trainable_token_indices",
        "layer_replication",
        "target_parameters",
    )
    # These initialisations rewrite the frozen weights, which are packed without the adapter.
    rewrites_base = str(config.init_lora_weights) not in ("True", "False", "gaussian")
    return not (rewrites_base or any(getattr(config, extra) for extra in extras)) and all(
        name.endswith(_PROJECTIONS) and not module.lora_variant
        for name, module in network.named_modules()
        if isinstance(module, lora.LoraLayer)
    )


@dataclass(frozen=True)
class Lora:
    a: Tensor  # (rank, in)
    b: Tensor  # (out, rank)
    scale: float
    start: int  # where its outputs begin among those of the fused projections


def loras_of(network: Any) -> list[list[list[Lora]]]:
    """By layer, then as in `_FUSED`."""
    layers = network.get_decoder().layers
    return [[_loras(map(layer.get_submodule, names)) for names in _FUSED] for layer in layers]


def _loras(projections: Iterable[Any]) -> list[Lora]:
    found, start = [], 0
    for projection in projections:
        if isinstance(projection, lora.LoraLayer):
            (name,) = projection.active_adapters
            a: Any = projection.lora_A[name].weight
            b: Any = projection.lora_B[name].weight
            found.append(Lora(a, b, projection.scaling[name], start))
        start += projection.out_features
    return found


def _side_path(loras: Sequence[Lora], outputs: int) -> SidePath:
    if not loras:
        return None
    ups = [
        functional.pad(one.b.T * one.scale, (one.start, outputs - one.start - len(one.b)))
        for one in loras
    ]
    return torch.cat([one.a for one in loras]).T, torch.cat(ups)


@dataclass(frozen=True)
class Layer:
    attention_norm: Tensor
    mlp_norm: Tensor
    head_norms: Tensor | None  # Qwen3's, for each query head and then each key head
    linears: tuple[FrozenLinear, ...]


class Decoder:
    """A base model's frozen weights, packed once and shared by all of its adapters."""

    def __init__(
        self,
        network: Any,
        kernel: Kernel = "float32",
        read: Reader = Tensor.detach,
        linear: type[FrozenLinear] = FrozenLinear,
    ) -> None:
        body, config = network.get_decoder(), network.config
        self.kernel = kernel
        self.device: torch.device = network.device
        self.hidden_size: int = config.hidden_size
        self.heads: int = config.num_attention_heads
        self.key_heads: int = config.num_key_value_heads
        self.head_width: int = body.layers[0].self_attn.head_dim
        self.group = self.heads // self.key_heads
        self.head = self._exact_head = linear([network.lm_head], kernel, read)
        if kernel != "float32":
            self._exact_head = linear([network.lm_head], "float32", read)
        self.head_weight: Tensor = network.lm_head.weight.detach()
        self.layers = [
            Layer(
                layer.input_layernorm.weight.detach().float(),
                layer.post_attention_layernorm.weight.detach().float(),
                self._head_norms(layer.self_attn),
                tuple(
                    linear([layer.get_submodule(name) for name in names], kernel, read)
                    for names in _FUSED
                ),
            )
            for layer in body.layers
        ]
        self.embeddings = body.embed_tokens.weight.detach()
        self.final_norm = body.norm.weight.detach().float()
        self._rotary = body.rotary_emb
        self.epsilon: float = config.rms_norm_eps

    def _head_norms(self, attention: Any) -> Tensor | None:
        if not hasattr(attention, "q_norm"):
            return None
        norms = [attention.q_norm.weight] * self.heads + [attention.k_norm.weight] * self.key_heads
        return torch.stack(norms).detach().float()

    def empty_cache(self, nodes: int, dtype: torch.dtype = torch.float32) -> Tensor:
        """One layer's."""
        shape = (nodes, 2, self.key_heads, self.head_width)
        return torch.empty(shape, dtype=dtype, device=self.device)

    @property
    def linears(self) -> list[FrozenLinear]:
        return [*(linear for layer in self.layers for linear in layer.linears), self.head]

    def adapter(self, network: Any) -> Any:
        """The network's adapter as it is now, laid out for `__call__`. Gradients flow back."""
        return [
            [_side_path(one, linear.outputs) for one, linear in zip(*pair, strict=True)]
            for pair in zip(loras_of(network), (one.linears for one in self.layers), strict=True)
        ]

    def __call__(
        self,
        tree: PrefixTree,
        nodes: range,
        adapter: Any,
        cache: Sequence[Tensor] | None = None,
        recompute: bool = False,
    ) -> Tensor:
        """The last hidden state of each of these nodes: (nodes, hidden).

        `cache` has each layer's (all nodes, 2, key heads, width), and gains these nodes' keys and
        values. Without one, the nodes are the whole tree. With `recompute`, only each layer's
        input is kept for the backward pass.
        """
        window, half = Window.over(tree, nodes, self.group, self.device), self.head_width // 2
        x, (cos, sin) = self.embeddings[window.tokens].float(), self.rotation(window.positions)
        sin = torch.cat((-sin[:, :half], sin[:, half:]), dim=-1)  # signed, so that a roll rotates
        step = partial(checkpoint, self._layer, use_reentrant=False) if recompute else self._layer
        for depth, (layer, side) in enumerate(zip(self.layers, adapter, strict=True)):
            memory = cache[depth][: nodes.stop] if cache else None
            x = step(x, layer, side, window, (cos[:, None], sin[:, None]), memory)
        return self._norm(x, self.final_norm)

    def logits(self, hidden: Tensor) -> Tensor:
        """For sampling."""
        return self.head(hidden)

    def softmax(self, hidden: Tensor, mean: bool) -> tuple[Tensor, Tensor | None]:
        """For learning: the logits' log-sum-exp and, if asked, the mean word vector under it.

        A likely token's gradient is its own vector less that mean, which rounding would lose.
        """
        logits = self._exact_head.forward(hidden)
        peak = logits.amax(dim=-1, keepdim=True)
        weights = logits.sub_(peak).exp_()
        mass = weights.sum(dim=-1, keepdim=True)
        return (peak + mass.log())[:, 0], self._exact_head.backward(
            weights
        ) / mass if mean else None

    def rotation(self, positions: Tensor) -> tuple[Tensor, Tensor]:
        """Cosines and sines: (nodes, width)."""
        cos, sin = self._rotary(self.final_norm, positions[None])
        return cos[0], sin[0]

    def _layer(
        self,
        x: Tensor,
        layer: Layer,
        side: Sequence[SidePath],
        window: Window,
        rotation: tuple[Tensor, Tensor],
        memory: Tensor | None,
    ) -> Tensor:
        (qkv, out, gate_up, down), (cos, sin) = layer.linears, rotation
        nodes = x.shape[0]
        heads = _project(self._norm(x, layer.attention_norm), qkv, side[0])
        turning, value = heads.view(nodes, -1, self.head_width).split_with_sizes(
            (self.heads + self.key_heads, self.key_heads), dim=1
        )
        if layer.head_norms is not None:
            turning = self._norm(turning, None) * layer.head_norms
        turned = torch.addcmul(turning * cos, turning.roll(self.head_width // 2, -1), sin)
        query, key = turned.split_with_sizes((self.heads, self.key_heads), dim=1)
        if memory is None:
            memory = torch.stack((key, value), dim=1)
        else:
            torch.stack((key, value), dim=1, out=memory[-nodes:])
        x = x + _project(window.attend(query, memory), out, side[1])
        mixed = _project(self._norm(x, layer.mlp_norm), gate_up, side[2])
        gate, up = mixed.chunk(2, dim=1)
        return x + _project(functional.silu(gate) * up, down, side[3])

    def _norm(self, x: Tensor, weight: Tensor | None) -> Tensor:
        return torch.rms_norm(x, x.shape[-1:], weight, self.epsilon)


def _project(x: Tensor, linear: FrozenLinear, side: SidePath) -> Tensor:
    y = linear(x)
    return y if side is None else y.addmm_(x @ side[0], side[1])
