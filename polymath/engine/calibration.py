"""Pack a model for the fastest kernels that still give its own replies."""

import logging
from collections.abc import Sequence
from typing import Any, cast

import torch
from torch import Tensor
from torch.nn import functional

from polymath.core.episode import Message
from polymath.engine.chat import ChatFormat
from polymath.engine.decoder import Decoder
from polymath.engine.hardware import Kernel
from polymath.engine.int8 import library
from polymath.engine.int8.decoder import Int8Decoder, fits
from polymath.engine.int8.library import Int8Error
from polymath.engine.int8.product import float_rows
from polymath.engine.matmul import FrozenLinear, Reader
from polymath.engine.tree import ROOT, PrefixTree

# Prose, sums and JSON, as in the tasks. It is the same for every run, so a run can resume.
# One token can be off by a hundred times the usual, so the reply is long enough to outweigh it.
_CONVERSATION = (
    Message("system", "Answer the question."),
    Message("user", "A baker sold 48 rolls at $1.25 each, and 17 were left. What did she earn?"),
    Message(
        "assistant",
        "She is paid only for the rolls that she sold. The ones that were left on the shelf at the "
        "end of the day bring nothing, so they play no part in the sum. Each roll costs a dollar "
        "and a quarter, which gives 48 * 1.25 = 60. As a check, four rolls cost five dollars, and "
        "there are twelve such groups. To find her profit, we would also need to know what she "
        'paid for flour, butter and rent.\n{"answer": "$60"}',
    ),
)
MOST_DIVERGENCE = 0.02  # nats per token
_LOG = logging.getLogger(__name__)


class _Measuring(FrozenLinear):
    """Multiplies in float32 and keeps no weight, but notes how large each input tends to be."""

    typical: Tensor

    def forward(self, x: Tensor) -> Tensor:
        self.typical = functional.normalize(x).square().sum(dim=0)
        return torch.cat([x @ rows.T for rows in float_rows(self.joined())], dim=1)


@torch.no_grad()
def calibrated(network: Any, chat: ChatFormat, kernel: Kernel, read: Reader) -> Decoder:
    """A model that cannot run in int8, or whose reply that would change, gets float32."""
    if kernel != "int8":
        return Decoder(network, kernel, read)
    try:
        return _in_int8(network, chat, read)
    except Int8Error as error:
        _LOG.warning("%s, so it runs in float32.", error)
    return Decoder(network, "float32", read)


def _in_int8(network: Any, chat: ChatFormat, read: Reader) -> Decoder:
    if not fits(network.config):
        raise Int8Error("This model has a shape that the int8 kernels do not take")
    library.load()
    talk, measuring = chat.encode(_CONVERSATION), Decoder(network, "float32", read, _Measuring)
    exact = next_tokens(measuring, network, talk.ids)
    typical = [linear.typical for linear in cast(list[_Measuring], measuring.linears)]
    decoder = Int8Decoder(network, read, typical)
    rounded = next_tokens(decoder, network, talk.ids)
    gap = float(divergence(exact, rounded)[talk.prompt_length - 1 : -1].mean())
    if not gap <= MOST_DIVERGENCE:
        raise Int8Error(f"In int8 this model is off by {gap:.2g} nats per token")
    return decoder


def next_tokens(decoder: Decoder, network: Any, ids: Sequence[int]) -> Tensor:
    """The sampler's log-probabilities after each of `ids`: (tokens, vocabulary)."""
    tree = PrefixTree()
    tree.extend(ROOT, ids)
    dtype = torch.float16 if decoder.kernel == "int8" else torch.float32
    cache = [decoder.empty_cache(len(ids), dtype) for _ in decoder.layers]
    hidden = decoder(tree, range(len(ids)), decoder.adapter(network), cache)
    return decoder.logits(hidden).log_softmax(dim=-1)


def divergence(exact: Tensor, other: Tensor) -> Tensor:
    """Kullback-Leibler, in nats, for each row of log-probabilities."""
    return (exact.exp() * (exact - other)).sum(dim=-1)
