"""The registry of environments: the built-in ones, and those of other installed packages."""

import logging
from importlib import import_module
from importlib.metadata import entry_points
from operator import attrgetter
from typing import Any

from polymath.core.environment import Environment
from polymath.errors import InputError, first_line

ENTRY_POINT_GROUP = "polymath.environments"

# Each is imported on first use, so that a command pays only for the one that it plays.
_MODULES = {name: f"{__name__}.{name}" for name in ("prd", "budget", "math", "sql")}
for _entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
    _MODULES.setdefault(_entry.name, _entry.value)
_UNLISTED = {"custom": f"{__name__}.custom"}  # it has no tasks until a person gives some
_LOG = logging.getLogger(__name__)


def environment_names() -> list[str]:
    return list(_MODULES)


def get_environment(name: object) -> Environment[Any]:
    modules = _UNLISTED | _MODULES
    if not isinstance(name, str) or name not in modules:
        raise InputError(f"Unknown environment {name!r:.40}. Use one of: {', '.join(_MODULES)}.")
    module, _, attribute = modules[name].partition(":")
    try:
        env = attrgetter(attribute or "ENVIRONMENT")(import_module(module))
    except Exception as error:  # another package's code may raise anything
        raise InputError(
            f"The environment {name} cannot be loaded from {module} ({first_line(error)}). "
            "Fix or uninstall its package."
        ) from error
    if not isinstance(env, Environment) or env.name != name:
        raise InputError(f"{modules[name]} must be an Environment whose name is {name!r}.")
    return env


def all_environments() -> list[Environment[Any]]:
    """Those that load. One broken package must not take the page down."""
    loaded = []
    for name in _MODULES:
        try:
            loaded.append(get_environment(name))
        except InputError as error:
            _LOG.warning("%s", error)
    return loaded
