"""A checkpoint is one safetensors file that holds all that a run needs to go on.

There is no random state in it: every draw is seeded by the run's seed and the step's number.
"""

import contextlib
import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from polymath.core.curriculum import Progress
from polymath.errors import first_line
from polymath.runs.storage import Row, replace_file

KEPT = 2  # so that a damaged one leaves another

_DAMAGE = (safetensors.SafetensorError, KeyError, ValueError)

Tensors = dict[str, Tensor]


@dataclass(frozen=True)
class RunState:
    """How far a run has come."""

    warmup: int = 0  # steps done
    decay: float = 1.0  # the share of its peak rate that the warm-up has come down to
    steps: int = 0  # of the run's method, after the warm-up
    validations: int = 0
    validated: int | None = None  # the step that was last validated
    curriculum: Progress = field(default_factory=Progress)
    tightening: Progress = field(default_factory=Progress)
    best: Row | None = None  # the best line of validation.jsonl
    term_changes: int = 0  # as run.json counted them when `best` was chosen


@dataclass(frozen=True)
class Checkpoint:
    state: RunState
    weights: Tensors
    optimiser: Tensors
    best_weights: Tensors


def save(folder: Path, checkpoint: Checkpoint) -> None:
    state = checkpoint.state
    tensors = {
        f"{part}/{name}": tensor.detach().cpu().contiguous()
        for part in ("weights", "optimiser", "best_weights")
        for name, tensor in getattr(checkpoint, part).items()
    }
    tensors["place/json"] = _as_tensor(json.dumps(asdict(state)).encode())
    tensors["digest/sha256"] = _as_tensor(_digest(tensors))
    name = f"step-{state.warmup + state.steps:06}.safetensors"
    replace_file(folder / name, safetensors.torch.save(tensors))
    for old in _files(folder)[KEPT:]:
        old.unlink()


def load_latest(folder: Path) -> tuple[Checkpoint | None, list[str]]:
    """The newest sound checkpoint, and a sentence on each damaged one, which is set aside."""
    damage: list[str] = []
    for path in _files(folder):
        data = path.read_bytes()
        try:
            return _parse(data), damage
        except _DAMAGE as error:
            damage.append(f"Checkpoint {path.name} was damaged ({first_line(error, 80)}).")
            path.replace(path.with_suffix(".damaged"))
    return None, damage


def any_sound(folder: Path) -> bool:
    for path in _files(folder):
        with contextlib.suppress(*_DAMAGE):
            return bool(_parse(path.read_bytes()))
    return False


def _parse(data: bytes) -> Checkpoint:
    tensors = safetensors.torch.load(data)
    if tensors.pop("digest/sha256").numpy().tobytes() != _digest(tensors):
        raise ValueError("its checksum does not match")
    state: dict[str, Any] = json.loads(tensors["place/json"].numpy().tobytes())
    for ladder in ("curriculum", "tightening"):
        state[ladder] = Progress(state[ladder]["phase"], tuple(state[ladder]["recent"]))

    def part(prefix: str) -> Tensors:
        return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}

    return Checkpoint(
        RunState(**state), part("weights/"), part("optimiser/"), part("best_weights/")
    )


def _files(folder: Path) -> list[Path]:
    return sorted(folder.glob("step-*.safetensors"), reverse=True)


def _digest(tensors: Mapping[str, Tensor]) -> bytes:
    digest = hashlib.sha256()
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name}{tensor.dtype}{list(tensor.shape)}".encode())
        digest.update(tensor.reshape(-1).view(torch.uint8).numpy().data)
    return digest.digest()


def _as_tensor(data: bytes) -> Tensor:
    return torch.frombuffer(bytearray(data), dtype=torch.uint8)
