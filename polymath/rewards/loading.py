"""Run a reward's file as Python would import it, and find the named functions in it."""

import ast
import importlib
import inspect
import linecache
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from polymath.rewards.imports import RecordingFinder
from polymath.rewards.scripts import without_training


class NoSuchFunction(Exception):
    """Says which functions there are."""


def load(path: Path, source: str, functions: Sequence[str], finder: RecordingFinder) -> ModuleType:
    """A path that is no .py file stands for a module, which `source` imports as `module`."""
    sys.argv = [str(path)]
    # So that `inspect` shows the text that runs, and not a later edit.
    linecache.cache[str(path)] = (len(source), None, source.splitlines(True), str(path))
    tree = without_training(ast.parse(source, path), [name.partition(".")[0] for name in functions])
    packages = _packages(path, tree, finder)
    sys.path.insert(0, str((packages[-1] if packages else path).parent))
    sys.path.append(str(path.parent))  # last, so that a package's own modules hide no library
    names = [folder.name for folder in reversed(packages)]
    if names and _imports_from(names[0], tree):  # or else a heavy package need not be loaded
        name = ".".join(names if path.stem == "__init__" else [*names, path.stem])
        finder.provide(name, str(path), tree)
        return importlib.import_module(name)
    module = sys.modules["_reward_file"] = ModuleType("_reward_file")
    module.__file__ = str(path)
    exec(compile(tree, path, "exec"), vars(module))
    return module if path.suffix == ".py" else vars(module)["module"]


def _packages(path: Path, tree: ast.Module, finder: RecordingFinder) -> list[Path]:
    """The folders that hold the file, from the inside. A relative import makes one a package."""
    levels = (node.level for node in ast.walk(tree) if isinstance(node, ast.ImportFrom))
    depth, folders = max(levels, default=0), path.parents[:-1] if path.suffix == ".py" else ()
    for marker in (folder / "__init__.py" for folder in folders[depth:]):
        if not (marker.is_file() or finder.has(marker)):
            break
        depth += 1
    return [*folders[:depth]]


def _imports_from(package: str, tree: ast.Module) -> bool:
    modules = []
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            modules.append(package if node.level else node.module or "")
        elif isinstance(node, ast.Import):
            modules += (alias.name for alias in node.names)
    return any(module.partition(".")[0] == package for module in modules)


def function_in(module: ModuleType, name: str) -> Callable[..., Any]:
    """A function, `Class.method`, or a method that only one of the module's classes has."""
    own = {n: v for n, v in vars(module).items() if getattr(v, "__module__", 0) == module.__name__}
    holder_name, _, last = name.rpartition(".")
    holder = getattr(module, holder_name, None) if holder_name else module
    classes = [one for one in own.values() if isinstance(one, type) and hasattr(one, name)]
    if not hasattr(module, name) and len(classes) == 1:
        holder = classes[0]
    elif not hasattr(module, name) and classes:
        names = " or ".join(f"{one.__name__}.{name}" for one in classes)
        raise NoSuchFunction(f"has several of {name}. Name one: {names:.300}")
    if isinstance(holder, type) and type(inspect.getattr_static(holder, last, 0)) is FunctionType:
        holder = _instance(holder)
    found = getattr(holder, last, None)
    if not callable(found):
        names = ", ".join(name for name, value in own.items() if callable(value))
        raise NoSuchFunction(f"has no function {name}, only {names or 'none':.300}")
    function: Callable[..., Any] = _instance(found) if isinstance(found, type) else found
    return function


def _instance(kind: type) -> Any:
    """A parameter with no default gets its own class's defaults, as a data set's config does."""
    wanted = inspect.signature(kind, eval_str=True).parameters.values()
    needed = (p for p in wanted if p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD)
    return kind(**{p.name: p.annotation() for p in needed if p.annotation is not p.empty})
