"""Give a function the arguments that its signature asks for: a batch as TRL does, or one reply."""

import inspect
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

# What libraries call these things, for a parameter that no column is named after.
_REPLY = ("solution_str", "completion", "response", "reply", "prediction", "predict_str", "output")
_KEY = ("ground_truth", "answer", "solution", "gold", "reference", "label", "target", "expected")
_ROW = ("entry", "extra_info", "info", "row", "example", "sample", "item")
_ASKED = ("prompt", "question")
_BESIDE_A_REPLY = ("data_source", *_ROW, *_ASKED, "ground_truth", "gold", "reference", "expected")
_BATCH = {"completions", "prompts", "completion_ids"}


class Lacking(Exception):
    """Names a parameter for which there is no value."""


@dataclass(frozen=True)
class Batch:
    """Each list has an item for each reply."""

    completions: list[Any]
    completion_ids: list[list[int]]
    prompts: list[Any]
    rows: list[Mapping[str, Any]]  # the file's columns
    keys: list[str | None]  # the answers, as the file spells them
    state: Mapping[str, Any]  # of the trainer


def reply_parameter(function: Callable[..., Any]) -> str | None:
    """None for a function in TRL's form."""
    named = _named(function)
    shows_one = named.keys() & {*_REPLY, "entry"}
    if _BATCH & named.keys() or (_takes_any(function) and not shows_one):
        return None
    known = (name for name in _REPLY if name in named)
    others = (name for name in named if name not in _BESIDE_A_REPLY)
    return next(known, None) or next(others, None)


def for_a_batch(function: Callable[..., Any], batch: Batch) -> dict[str, Any]:
    names = dict.fromkeys(name for row in batch.rows for name in row)
    given: dict[str, Any] = {
        **{
            n: [row.get(n) for row in batch.rows]
            for n in names
            if n not in ("prompt", "completion")
        },
        "prompts": batch.prompts,
        "completions": batch.completions,
        "completion_ids": batch.completion_ids,
        "trainer_state": SimpleNamespace(**batch.state),
        **dict.fromkeys(("log_metric", "log_extra"), lambda *_, **__: None),
    }
    named = _named(function)
    for name in (name for name in named if name not in given and _is_required(named[name])):
        if name not in _KEY or not any(batch.keys):
            raise Lacking(name)
        given[name] = batch.keys
    return given if _takes_any(function) else {name: given[name] for name in named if name in given}


def for_each_reply(function: Callable[..., Any], batch: Batch) -> Iterator[dict[str, Any]]:
    named, reply = _named(function), reply_parameter(function)
    others = [name for name in named if name != reply]
    # In `f(said, truth)`, a name that means nothing can only be the answer's.
    unknown = [name for name in others if _is_required(named[name])]
    for text, prompt, row, key in zip(
        batch.completions, batch.prompts, batch.rows, batch.keys, strict=True
    ):
        answer = {"answer": key} if key is not None else {}
        known: dict[str, Any] = {"data_source": "", **dict.fromkeys(_ASKED, prompt)}
        known |= {name: {"question": prompt, **answer, **row} for name in _ROW}
        nested = {k: v for cell in row.values() if isinstance(cell, dict) for k, v in cell.items()}
        cells = {**nested, **row}
        given = {name: cells[name] for name in others if name in cells}
        given |= {name: known[name] for name in others if name in known and name not in row}
        for name in (name for name in others if name not in given):
            if key is not None and (name in _KEY or unknown == [name]):
                given[name] = _as_in_the_file(key, cells)
            elif _is_required(named[name]):
                raise Lacking(name)
        yield {str(reply): text, **given}


def _as_in_the_file(key: str, cells: Mapping[str, Any]) -> Any:
    """A list or an object stays one."""
    whole = (cell for cell in cells.values() if isinstance(cell, list | dict))
    return next((cell for cell in whole if json.dumps(cell, ensure_ascii=False) == key), key)


def _named(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    wanted = inspect.signature(function).parameters.items()
    return {name: p for name, p in wanted if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}


def _takes_any(function: Callable[..., Any]) -> bool:
    return any(
        one.kind is one.VAR_KEYWORD for one in inspect.signature(function).parameters.values()
    )


def _is_required(parameter: inspect.Parameter) -> bool:
    return parameter.default is parameter.empty
