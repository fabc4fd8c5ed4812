"""The registry of environments. Each is one folder that defines `ENVIRONMENT`."""

from importlib import import_module
from typing import Any

from polymath.core.environment import Environment
from polymath.errors import InputError

# Imported on first use, so that a command pays only for the environment that it plays.
_MODULES = {
    "prd": "polymath.envs.prd",
    "budget": "polymath.envs.budget",
    "math": "polymath.envs.math",
    "sql": "polymath.envs.sql",
}


def environment_names() -> list[str]:
    return list(_MODULES)


def get_environment(name: object) -> Environment[Any]:
    if not isinstance(name, str) or name not in _MODULES:
        raise InputError(f"Unknown environment {name!r:.40}. Use one of: {', '.join(_MODULES)}.")
    env: Environment[Any] = import_module(_MODULES[name]).ENVIRONMENT
    return env
