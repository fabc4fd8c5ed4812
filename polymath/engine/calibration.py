"""Pack a model for the fastest kernels that still give its own replies."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from polymath.core.episode import Message
from polymath.engine.chat import ChatFormat
from polymath.engine.decoder import Decoder, side_paths
from polymath.engine.hardware import FLOAT32, Kernels
from polymath.engine.tree import ROOT, PrefixTree, Window

# Prose, sums and JSON, as in the tasks. It is the same for every run, so a run can resume.
_CONVERSATION = (
    Message("system", "Answer the question."),
    Message("user", "A baker sold 48 rolls at $1.25 each, and 17 were left. What did she earn?"),
    Message("assistant", 'Unsold rolls bring nothing, so 48 * 1.25 = 60.\n{"answer": "$60"}'),
)
MOST_DIVERGENCE = 0.02  # nats per token
_LOG = logging.getLogger(__name__)


@torch.no_grad()
def calibrated(
    network: Any, chat: ChatFormat, kernels: Kernels, read: Callable[[Tensor], Tensor]
) -> Decoder:
    """A model whose reply int8 would change gets float32."""
    decoder = Decoder(network, kernels, read)
    if kernels.sampling != "int8":
        return decoder
    talk = chat.encode(_CONVERSATION)
    exact = next_tokens(decoder, network, talk.ids)  # each product packs itself as it is first used
    rounded = next_tokens(decoder, network, talk.ids)
    gap = float(divergence(exact, rounded)[talk.prompt_length - 1 : -1].mean())
    if gap <= MOST_DIVERGENCE:
        return decoder
    _LOG.warning("In int8 this model is off by %.2g nats per token, so it runs in float32.", gap)
    del decoder
    return Decoder(network, FLOAT32, read)


def next_tokens(decoder: Decoder, network: Any, ids: Sequence[int]) -> Tensor:
    """The sampler's log-probabilities after each of `ids`: (tokens, vocabulary)."""
    tree = PrefixTree()
    tree.extend(ROOT, ids)
    window = Window.over(tree, range(len(ids)), len(ids), decoder.group, decoder.device)
    cache = [decoder.empty_cache(len(ids)) for _ in decoder.layers]
    return decoder.head(decoder(window, side_paths(network), cache), True).log_softmax(dim=-1)


def divergence(exact: Tensor, other: Tensor) -> Tensor:
    """Kullback-Leibler, in nats, for each row of log-probabilities."""
    return (exact.exp() * (exact - other)).sum(dim=-1)
