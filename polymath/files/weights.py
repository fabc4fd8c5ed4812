"""Weights for a reward's components, chosen by a person and kept in a JSON file."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from polymath.core.environment import Environment
from polymath.errors import InputError
from polymath.files.json_text import parse_object
from polymath.files.text import decode, read_bytes, source_name

_MAX_WEIGHT = 1e9


def validate_weights(env: Environment[Any], weights: Mapping[str, Any]) -> dict[str, float]:
    """A weight for each of the environment's components, in its order, scaled to sum to 1."""
    if not env.weights:
        raise InputError(f"The reward of {env.name} is not a weighted sum. Leave the weights out.")
    names = ", ".join(env.weights)
    for name, value in weights.items():
        if name not in env.weights:
            raise InputError(f"{env.name} has no component {name!r:.40}. Use: {names}.")
        if (
            isinstance(value, bool)
            or not isinstance(value, int | float)
            or not 0 <= value <= _MAX_WEIGHT
        ):
            raise InputError(f"The weight of {name} must be a number from 0 to {_MAX_WEIGHT:,.0f}.")
    if missing := [name for name in env.weights if name not in weights]:
        raise InputError(f"There is no weight for {', '.join(missing)}. Give 0 to turn one off.")
    total = math.fsum(weights.values())
    if total == 0:
        raise InputError("Every weight is 0. Raise at least one.")
    if math.isclose(total, 1):  # so that saving and loading changes no digit
        total = 1.0
    return {name: weights[name] / total for name in env.weights}


def save_weights(env: Environment[Any], weights: Mapping[str, Any], path: str | Path) -> None:
    text = json.dumps(validate_weights(env, weights), indent=2)
    try:
        Path(path).write_text(text + "\n", encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another path.") from error


def read_object(path: str | Path) -> dict[str, Any]:
    source = source_name(path)
    return parse_object(decode(read_bytes(path), source), source)


def load_weights(env: Environment[Any], path: str | Path) -> dict[str, float]:
    source, weights = source_name(path), read_object(path)
    try:
        return validate_weights(env, weights)
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
