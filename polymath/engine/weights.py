"""Read a frozen weight from its file, and keep nothing of it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from safetensors import safe_open
from torch import Tensor


class WeightFiles:
    """A network's own tensors map these files. Reading them would keep each page in memory."""

    def __init__(self, network: Any, files: Iterable[Path]) -> None:
        named = dict(network.named_parameters(remove_duplicate=False))
        self._places: dict[int, tuple[Path, str]] = {}
        for file in files:
            with safe_open(file, "pt") as held:
                self._places |= {id(named[key]): (file, key) for key in named.keys() & held.keys()}

    def read(self, weight: Tensor) -> Tensor:
        if id(weight) not in self._places:  # `transformers` renamed it
            return weight.detach()
        file, key = self._places[id(weight)]
        with safe_open(file, "pt") as held:
            tensor: Tensor = held.get_tensor(key)
        return tensor
