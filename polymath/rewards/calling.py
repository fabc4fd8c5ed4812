"""Call a person's function on a batch. Run as a module, it serves one file's functions."""

import asyncio
import contextlib
import inspect
import io
import math
import sys
import traceback
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from polymath.errors import first_line
from polymath.grading.child import serve
from polymath.rewards.clues import clues_of
from polymath.rewards.imports import Modules, RecordingFinder
from polymath.rewards.loading import NoSuchFunction, function_in, load
from polymath.rewards.scripts import TrainsOnLoad
from polymath.rewards.signatures import Batch, Lacking, for_a_batch, for_each_reply, reply_parameter

_SCORE_KEYS = ("score", "reward", "overall")


def answer(function: Callable[..., Any], batch: Batch, wants_clues: bool) -> dict[str, Any]:
    """What it prints is no part of any report."""
    with contextlib.redirect_stdout(io.StringIO()):
        if wants_clues:
            return asdict(clues_of(function, lambda: _call(function, batch)))
        return _call(function, batch)


def _call(function: Callable[..., Any], batch: Batch) -> dict[str, Any]:
    """Its `values`, or else what it `raised`, wrongly `returned`, or `needs`."""
    try:
        if reply_parameter(function) is None:
            result = _result(function, for_a_batch(function, batch))
        else:
            result = [_score_in(_result(function, one)) for one in for_each_reply(function, batch)]
        return _values(result, len(batch.completions))
    except Lacking as lacking:
        return {"needs": str(lacking)}
    except (Exception, SystemExit, asyncio.CancelledError) as error:  # whatever a person's code can
        return {"raised": _described(error)}


def _result(function: Callable[..., Any], arguments: Mapping[str, Any]) -> Any:
    result = function(**arguments)
    if inspect.iscoroutine(result):
        result = _runner().run(result)
    return list(result) if inspect.isgenerator(result) else result


def _score_in(result: Any) -> Any:
    """One reply's result may hold other figures too."""
    if isinstance(result, Mapping):
        return next((result[name] for name in _SCORE_KEYS if name in result), result)
    return result[0] if isinstance(result, tuple) and result else result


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
    stack = traceback.extract_tb(error.__traceback__)
    frames = [frame for frame in stack if Path(frame.filename).parent != Path(__file__).parent]
    own = [frame for frame in frames if "asyncio" not in frame.filename]
    line = f" at line {[f for f in own if f.filename == own[0].filename][-1].lineno}" if own else ""
    return f"{type(error).__name__}{line} ({first_line(error, 160)})"


class _File:
    def __init__(self) -> None:
        self._functions: dict[str, Callable[..., Any]] = {}
        self._finder: RecordingFinder | None = None

    def answer(self, message: Mapping[str, Any]) -> object:
        if self._finder is None:
            return self._load(**message)
        function, batch = self._functions[message["function"]], Batch(**message["batch"])
        return [answer(function, batch, message["wants_clues"]), self._finder.take_new()]

    def _load(self, path: str, source: str, functions: list[str], imports: Modules) -> str | None:
        self._finder = RecordingFinder(imports)
        sys.meta_path.insert(0, self._finder)
        try:
            module = load(Path(path), source, functions, self._finder)
            self._functions = {name: function_in(module, name) for name in functions}
        except (TrainsOnLoad, NoSuchFunction) as error:
            return str(error) if isinstance(error, NoSuchFunction) else f"cannot be loaded: {error}"
        except (Exception, SystemExit) as error:
            absent = error.name if isinstance(error, ModuleNotFoundError) else None
            if not path.endswith(".py") and f"{Path(path).name}.".startswith(f"{absent}."):
                return f"cannot be loaded: there is no module {absent}. Check its name"
            return f"raised {_described(error)}. Fix it"
        return None


if __name__ == "__main__":
    serve(_File().answer)
