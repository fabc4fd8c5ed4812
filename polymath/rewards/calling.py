"""Call a function as TRL's GRPOTrainer does. Run as a module, it serves one file's functions."""

import ast
import asyncio
import inspect
import math
import sys
import traceback
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

from polymath.errors import first_line
from polymath.grading.child import serve
from polymath.rewards.imports import Modules, RecordingFinder
from polymath.rewards.scripts import TrainsOnLoad, without_training


def call(function: Callable[..., Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Its `values`, or else what it `raised`, wrongly `returned`, or `needs`."""
    given = {
        **arguments,
        "trainer_state": SimpleNamespace(**arguments["trainer_state"]),
        **dict.fromkeys(("log_metric", "log_extra"), lambda *_, **__: None),
    }
    wanted = inspect.signature(function).parameters.values()
    named = [one for one in wanted if one.kind not in (one.VAR_KEYWORD, one.VAR_POSITIONAL)]
    if lacking := [p.name for p in named if p.default is p.empty and p.name not in given]:
        return {"needs": lacking[0]}
    if all(one.kind is not one.VAR_KEYWORD for one in wanted):
        given = {one.name: given[one.name] for one in named if one.name in given}
    try:
        result = function(**given)
        if inspect.iscoroutine(result):
            result = _runner().run(result)
        result = list(result) if inspect.isgenerator(result) else result
        return _values(result, len(arguments["completions"]))
    except (
        Exception,
        SystemExit,
        asyncio.CancelledError,
    ) as error:  # a person's code may raise any
        return {"raised": _described(error)}


def _values(result: Any, count: int) -> dict[str, Any]:
    result = result.tolist() if hasattr(result, "tolist") else result  # an array or a tensor
    if result is None:
        return {"values": [None] * count}
    if not isinstance(result, list | tuple):
        return {"returned": f"{result!r:.40}, not a list of numbers,"}
    if len(result) != count:
        return {"returned": f"a list of {len(result)} for {count} completions"}
    values = []
    for one in result:
        try:
            values.append(_number(one))
        except (TypeError, ValueError, RuntimeError):  # an array's or a tensor's refusal too
            return {"returned": f"{one!r:.40}, which is not a number,"}
    return {"values": values}


def _number(value: Any) -> float | None:
    """NaN is None, as it is to TRL."""
    if value is None:
        return None
    if not hasattr(value, "__float__"):  # `float` would read a string
        raise TypeError
    try:
        number = float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf
    return None if math.isnan(number) else number


@cache
def _runner() -> asyncio.Runner:
    """One loop for every call, since a client that a function keeps is tied to its loop."""
    return asyncio.Runner()


def _described(error: BaseException) -> str:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename != __file__]
    own = [frame for frame in frames if "asyncio" not in frame.filename]
    line = f" at line {[f for f in own if f.filename == own[0].filename][-1].lineno}" if own else ""
    return f"{type(error).__name__}{line} ({first_line(error, 160)})"


class _File:
    def __init__(self) -> None:
        self._module = sys.modules["_reward_file"] = ModuleType("_reward_file")
        self._finder: RecordingFinder | None = None

    def answer(self, message: Mapping[str, Any]) -> object:
        if self._finder is None:
            return self._load(**message)
        answer = call(getattr(self._module, message["function"]), message["arguments"])
        return [answer, self._finder.take_new()]

    def _load(self, path: str, source: str, functions: list[str], imports: Modules) -> str | None:
        module, self._finder = self._module, RecordingFinder(imports)
        module.__file__, sys.argv = path, [path]
        sys.path.insert(0, str(Path(path).parent))
        sys.meta_path.insert(0, self._finder)
        try:
            whole = ast.parse(source, path)
            exec(compile(without_training(whole, functions), path, "exec"), vars(module))
        except TrainsOnLoad as error:
            return f"cannot be loaded: {error}"
        except (Exception, SystemExit) as error:
            return f"raised {_described(error)}. Fix it"
        own = [node.name for node in whole.body if hasattr(node, "name")]
        missing = [name for name in functions if not callable(getattr(module, name, None))]
        return f"has no function {missing[0]}, only {', '.join(own) or 'none'}" if missing else None


if __name__ == "__main__":
    serve(_File().answer)
