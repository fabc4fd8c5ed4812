"""Defaults for a process that will run a model. Call `prepare` before PyTorch is imported."""

import os

_DEFAULTS = {
    # OpenMP's threads spin for milliseconds between operations. When the page and a worker share
    # two cores, each then spends its time waiting for a thread that the other keeps off a core.
    "GOMP_SPINCOUNT": "5000",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "TRL_EXPERIMENTAL_SILENCE": "1",
}


def prepare() -> None:
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)
