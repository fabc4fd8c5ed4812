"""Several processes on one run. The leader has the folder, the games and the optimiser.

It broadcasts a request, every process does its share, and the results are gathered or summed.
Only tensors and JSON travel, so nothing that a peer sends can run as code.
"""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any, TypeVar

import safetensors.torch
import torch
from peft import get_peft_model_state_dict
from torch import distributed

from polymath.core.episode import Episode
from polymath.engine.model import Model
from polymath.engine.sampler import OnToken, Sample, Sampler
from polymath.errors import PolymathError
from polymath.policies.local import LocalPolicy
from polymath.runs.storage import Row
from polymath.training.checkpoints import Tensors

Item = TypeVar("Item")


class PeerLost(PolymathError):
    """Another process has ended."""


def size() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def my_share(items: Sequence[Item]) -> Sequence[Item]:
    """Neighbours stay together, since they may share a prompt."""
    return items[len(items) * rank() // size() : len(items) * (rank() + 1) // size()]


def request(task: str, tensors: Tensors | None = None, **arguments: Any) -> None:
    """Have every helper call its method `task`. The leader must then do its own share."""
    if size() > 1:
        _broadcast(json.dumps([task, arguments]).encode())
        _broadcast(safetensors.torch.save(_portable(tensors or {})))


def next_request() -> tuple[str, Row]:
    """For a helper: a task and its arguments, with any tensors under `tensors`."""
    task, arguments = json.loads(_broadcast())
    if tensors := safetensors.torch.load(_broadcast()):
        arguments["tensors"] = tensors
    return task, arguments


def gather(value: Any) -> list[Any]:
    """Every process's JSON value, in the order of their ranks."""
    text = json.dumps(value).encode()
    length = torch.tensor(len(text))
    _collective(distributed.all_reduce, length, distributed.ReduceOp.MAX)
    own = torch.frombuffer(bytearray(text.ljust(int(length))), dtype=torch.uint8)
    parts = [torch.empty_like(own) for _ in range(size())]
    _collective(distributed.all_gather, parts, own)
    return [json.loads(part.numpy().tobytes()) for part in parts]


def sum_gradients(model: Model, loss: float) -> float:
    """Add up every process's gradient and loss."""
    if size() == 1:
        return loss
    weights = [weight for weight in model.network.parameters() if weight.requires_grad]
    gradients = [torch.zeros_like(w) if w.grad is None else w.grad for w in weights]
    totals = torch.tensor([loss, *(weight.grad is not None for weight in weights)])
    flat = torch.cat([gradient.flatten().cpu() for gradient in gradients])
    for tensor in (totals, flat):
        _collective(distributed.all_reduce, tensor)
    parts = flat.split([weight.numel() for weight in weights])
    for weight, part, used in zip(weights, parts, totals[1:], strict=True):
        if used:  # Adam skips a weight that has no gradient
            weight.grad = part.view_as(weight).to(weight, copy=True)
    return float(totals[0])


def send_adapter(model: Model) -> None:
    """The helpers play and learn with this model until the next is sent."""
    if size() > 1:
        request("take_adapter", _adapter(model))
        check_adapters_match(model)


def check_adapters_match(model: Model) -> None:
    digest = hashlib.sha256(safetensors.torch.save(_portable(_adapter(model)))).hexdigest()
    if len(set(gather(digest))) > 1:
        raise PolymathError("The processes hold different weights. Give each the same model.")


def policy(name: str, model: Model, temperature: float = 0.0, seed: str = "") -> LocalPolicy:
    """One that samples on every process, until the next is made or a gradient is shared."""
    kind = LocalPolicy if size() == 1 else TeamPolicy
    return kind(name, model, temperature, seed)


def sample_share(
    sampler: Sampler, shares: Sequence[Row], on_token: OnToken | None = None
) -> list[list[Sample]]:
    """`shares` has each process's arguments for its sampler."""
    own = sampler.sample(**shares[rank()], on_token=on_token)
    return [[Sample(**one) for one in part] for part in gather([*map(asdict, own)])]


class TeamPolicy(LocalPolicy):
    """Deals tasks out among the processes. A task stays on one, which keeps its cache."""

    def __init__(self, name: str, model: Model, temperature: float, seed: str) -> None:
        super().__init__(name, model, temperature, seed)
        self.processes = size()
        self._owners: dict[str, int] = {}
        send_adapter(model)
        request("begin_sampling", temperature=temperature, seed=seed)

    def forget_last_batch(self) -> None:
        super().forget_last_batch()
        self._owners.clear()
        if self.refills:
            request("clear_cache")

    def _sample(
        self,
        episodes: Sequence[Episode[Any]],
        prompts: Sequence[Sequence[int]],
        limits: Sequence[int],
        on_token: OnToken | None,
    ) -> list[Sample]:
        dealt: list[list[int]] = [[] for _ in range(self.processes)]
        for row, episode in enumerate(episodes):
            owner = self._owners.setdefault(episode.task.id, len(self._owners) % self.processes)
            dealt[owner].append(row)
        shares = [
            {
                "prompts": [prompts[row] for row in rows],
                "limits": [limits[row] for row in rows],
                "thinking": self._thinking_rows([episodes[row] for row in rows]),
            }
            for rows in dealt
        ]
        request("sample", shares=shares)
        relay = (lambda place, ids: on_token(dealt[0][place], ids)) if on_token else None
        parts = [*map(iter, sample_share(self._sampler, shares, relay))]
        return [next(parts[self._owners[episode.task.id]]) for episode in episodes]


def _adapter(model: Model) -> Tensors:
    """Empty for the base model."""
    if model.network is model.base.network:
        return {}
    return dict(get_peft_model_state_dict(model.network, save_embedding_layers=False))


def _portable(tensors: Tensors) -> Tensors:
    """safetensors takes no views, and no two names for one tensor."""
    return {name: one.detach().cpu().contiguous().clone() for name, one in tensors.items()}


def _broadcast(data: bytes = b"") -> bytes:
    """The leader's `data`."""
    length = torch.tensor(len(data))
    _collective(distributed.broadcast, length, 0)
    buffer = bytearray(data or int(length))
    _collective(distributed.broadcast, torch.frombuffer(buffer, dtype=torch.uint8), 0)
    return bytes(buffer)


def _collective(operation: Callable[..., object], *given: Any) -> None:
    try:
        operation(*given)
    except RuntimeError as error:
        raise PeerLost(
            "A helper process was lost. Its output has the cause; resume the run to go on."
        ) from error
