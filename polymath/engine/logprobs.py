"""Differentiable log-probabilities of the tokens that carry a loss, and of no others."""

import contextlib
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from polymath.engine.chat import Transcript
from polymath.engine.decoder import Decoder
from polymath.engine.tree import ROOT, PrefixTree

_LOGITS_AT_ONCE = 2**22  # 16 MB of float32


def tree_logprobs(
    decoder: Decoder,
    network: Any,
    transcripts: Sequence[Transcript],
    temperature: float,
    budget: int,
) -> Tensor:
    """One value for each of the model's own tokens, transcript after transcript.

    A tree of over `budget` tokens, as one long episode can be, is recomputed layer by layer.
    """
    tree = PrefixTree()
    before, targets = [], []
    for transcript in transcripts:
        scored = np.flatnonzero(transcript.mask)
        before.append(tree.paths[tree.extend(ROOT, transcript.ids[: scored[-1]])][scored - 1])
        targets.append(np.asarray(transcript.ids)[scored])
    indices = (*np.unique(np.concatenate(before), return_inverse=True), np.concatenate(targets))
    nodes, places, chosen = (torch.from_numpy(part).to(decoder.device) for part in indices)
    adapter = decoder.adapter(network)
    hidden = decoder(tree, range(len(tree)), adapter, recompute=len(tree) > budget)
    hidden = hidden.index_select(0, nodes) / temperature
    words = decoder.head_weight[chosen].float()
    rows = max(1, _LOGITS_AT_ONCE // len(decoder.head_weight)) * (1 if hidden.is_cpu else 16)
    totals: Tensor = _LogTotal.apply(hidden, decoder, rows)  # type: ignore[no-untyped-call]
    return (hidden.index_select(0, places) * words).sum(dim=-1) - totals.index_select(0, places)


class _LogTotal(torch.autograd.Function):
    """The log-sum-exp of the logits, a few rows at a time.

    Its gradient is the mean word vector under the softmax, so that is kept and the logits are not.
    """

    @staticmethod
    def forward(ctx: Any, hidden: Tensor, decoder: Decoder, rows: int) -> Tensor:
        parts = [decoder.softmax(part, ctx.needs_input_grad[0]) for part in hidden.split(rows)]
        if means := [mean for _, mean in parts if mean is not None]:
            ctx.save_for_backward(torch.cat(means))
        return torch.cat([total for total, _ in parts])

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        (means,) = ctx.saved_tensors
        return gradient[:, None] * means, None, None


def stock_logprobs(
    network: Any, transcripts: Sequence[Transcript], temperature: float, budget: int | None = None
) -> Tensor:
    """The same values through the model's own forward pass, on rows padded at the end."""

    def padded(rows: Sequence[Sequence[int]]) -> Tensor:
        width = max(map(len, rows))
        full = [[*row, *[0] * (width - len(row))] for row in rows]
        return torch.tensor(full, device=network.device)

    ids = padded([transcript.ids for transcript in transcripts])
    present = padded([[1] * len(transcript.ids) for transcript in transcripts])
    first = min(transcript.prompt_length for transcript in transcripts)
    scored = padded([transcript.mask for transcript in transcripts])[:, first:].bool()
    kept = ids.shape[1] - first + 1
    with _recomputing(network) if budget and ids.numel() > budget else contextlib.nullcontext():
        output = network(
            input_ids=ids, attention_mask=present, use_cache=False, logits_to_keep=kept
        )
    logits = output.logits[:, -kept:-1][scored].float() / temperature
    return -torch.nn.functional.cross_entropy(logits, ids[:, first:][scored], reduction="none")


@contextlib.contextmanager
def _recomputing(network: Any) -> Iterator[None]:
    """The library's own switch works only in training mode, which would also turn dropout on."""
    layers = [m for m in network.modules() if type(m).__name__ in network._no_split_modules]
    for layer in layers:
        layer.forward = partial(checkpoint, layer.forward, use_reentrant=False)
    try:
        yield
    finally:
        for layer in layers:
            del layer.forward
