"""What a function shows of the reply that it wants: its texts, its patterns and its payments."""

import ast
import contextlib
import inspect
import re
import sys
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from types import CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

from polymath.rewards.signatures import reply_parameter

_MOST_OBJECTS, _MOST_ITEMS, _LONGEST = 2000, 50, 2000
_NOT_THE_ROW = {"self", "completions", "completion_ids", "trainer_state"}


@dataclass
class Clues:
    strings: list[str] = field(default_factory=list)  # its own, and its helpers' and constants'
    patterns: list[str] = field(default_factory=list)  # regular expressions
    scores_one: bool = False  # reply in a call
    reads_row: bool = True  # whether it looks at the prompt or any column
    promised: float = 0.0  # the largest payment that is written in it


def clues_of(function: Callable[..., Any], trial: Callable[[], object]) -> Clues:
    """`trial` calls it, which shows the patterns that it builds as it runs."""
    own = _function_in(function)
    home = _package(getattr(own, "__globals__", {}))
    found = [*_reachable(function, home), *_patterns_used(trial, home)]
    texts = [one.pattern if isinstance(one, re.Pattern) else one for one in found]
    kept = {text: type(one) for text, one in zip(texts, found, strict=True) if _is_a_clue(text)}
    clues = Clues(
        [text for text, kind in kept.items() if kind is not re.Pattern],
        [text for text, kind in kept.items() if kind is re.Pattern],
        scores_one=reply_parameter(function) is not None,
    )
    with contextlib.suppress(OSError, TypeError, SyntaxError):  # it has no source of its own
        tree = ast.parse(textwrap.dedent(inspect.getsource(own)))
        used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        given = inspect.signature(own).parameters
        clues.reads_row = bool(used & given.keys() - _NOT_THE_ROW - {reply_parameter(function)})
        values = own.__globals__ | {name: one.default for name, one in given.items()}
        clues.promised = max(_payments(tree, values), default=0.0)
    return clues


def _is_a_clue(text: object) -> bool:
    return isinstance(text, str) and 0 < len(text) <= _LONGEST


def _function_in(one: Any) -> Any:
    one = inspect.unwrap(one)
    if isinstance(one, partial | MethodType):
        return _function_in(one.func if isinstance(one, partial) else one.__func__)
    return one if inspect.isroutine(one) else type(one).__call__


def _package(namespace: dict[str, Any]) -> str:
    """An installed package's name. All of a person's own files count as one, with no name."""
    name = str(namespace.get("__name__", "")).partition(".")[0]
    installed = "-packages" in str(namespace.get("__file__")) or name in sys.stdlib_module_names
    return name if installed else ""


def _reachable(function: object, home: str) -> Iterator[str | re.Pattern[Any]]:
    queue, seen = [function], set[int]()
    for one in queue:
        if id(one) in seen or len(seen) >= _MOST_OBJECTS:
            continue
        seen.add(id(one))
        if isinstance(one, str | re.Pattern):
            yield one
        elif isinstance(one, list | tuple | dict | frozenset | set):
            items = [*one, *one.values()] if isinstance(one, dict) else [*one]
            in_order = sorted(items, key=str) if isinstance(one, frozenset | set) else items
            queue += in_order if len(one) <= _MOST_ITEMS else ()
        elif isinstance(one, partial):
            queue += (one.func, one.args, one.keywords)
        elif isinstance(one, MethodType):
            queue += (one.__func__, *_attributes(one.__self__, one.__func__))
        elif isinstance(one, FunctionType):
            queue += _used_by(one) if _package(one.__globals__) == home else ()
            queue.append(getattr(one, "__wrapped__", None))
        elif callable(one) and not isinstance(one, type):
            queue += (getattr(one, "__wrapped__", None), *_attributes(one, _function_in(one)))
            queue.append(_function_in(one))


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in (one for one in code.co_consts if isinstance(one, CodeType)):
        yield from _codes(inner)


def _names(function: Any) -> list[str]:
    codes = _codes(function.__code__) if isinstance(function, FunctionType) else ()
    return [name for code in codes for name in code.co_names]


def _attributes(holder: object, user: object) -> list[object]:
    found = (inspect.getattr_static(holder, name, None) for name in _names(user))
    methods = (one for one in found if one is not None)
    return [MethodType(one, holder) if isinstance(one, FunctionType) else one for one in methods]


def _used_by(function: FunctionType) -> Iterator[object]:
    yield from (one for code in _codes(function.__code__) for one in code.co_consts)
    yield from (function.__defaults__, function.__kwdefaults__)
    with contextlib.suppress(ValueError):  # a cell that is still empty
        yield from (cell.cell_contents for cell in function.__closure__ or ())
    names = _names(function)
    for value in (function.__globals__[name] for name in names if name in function.__globals__):
        if not isinstance(value, ModuleType | type):
            yield value
        elif value.__name__ == "json":
            yield "json"
        else:
            yield from (vars(value)[name] for name in names if name in vars(value))


def _patterns_used(trial: Callable[[], object], home: str) -> list[re.Pattern[Any]]:
    used: dict[re.Pattern[Any], None] = {}

    def watch(frame: FrameType, event: str, called: Any) -> None:
        if event == "c_call" and isinstance(pattern := getattr(called, "__self__", 0), re.Pattern):
            caller = frame.f_back if frame.f_globals is vars(re) else frame
            if caller and _package(caller.f_globals) == home:
                used[pattern] = None

    before = sys.getprofile()
    sys.setprofile(watch)
    try:
        trial()
    finally:
        sys.setprofile(before)
    return [*used]


def _payments(tree: ast.AST, values: dict[str, Any]) -> Iterator[float]:
    """The numbers that it returns, adds or appends. None where it goes on to scale its sum."""
    paid: list[ast.expr | None] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.BinOp | ast.AugAssign) and isinstance(node.op, ast.Div):
            return
        if isinstance(node, ast.Return | ast.AugAssign | ast.Lambda):
            subtracts = isinstance(node, ast.AugAssign) and not isinstance(node.op, ast.Add)
            paid += () if subtracts else [node.body if isinstance(node, ast.Lambda) else node.value]
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "append":
            paid += node.args
    for part in paid:
        if isinstance(part, ast.IfExp):
            paid += (part.body, part.orelse)
        elif isinstance(part, ast.ListComp):
            paid.append(part.elt)
        elif isinstance(part, ast.BinOp) and isinstance(part.op, ast.Add | ast.Mult):
            paid += (part.left, part.right)
        elif isinstance(part, ast.Constant | ast.Name):
            value = part.value if isinstance(part, ast.Constant) else values.get(part.id)
            if isinstance(value, float):
                yield value
