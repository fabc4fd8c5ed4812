"""Wrong answers that differ from a structured key in one place. Each is wrong by how it is made."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import combinations
from operator import methodcaller
from typing import Any

from polymath.grading.key import AnswerKey, Kind
from polymath.grading.text import encodable
from polymath.grading.whole import item_set, json_value
from polymath.grading.whole.fence import unfenced
from polymath.grading.whole.json_value import Path

_STRANGER = "Zanzibar"
_OPPOSITES = {">": "<", ">=": "<", "<=": ">", "<": ">", "=": "!=", "==": "!=", "!=": "=", "<>": "="}
_OPPOSITES |= {"+": "-", "-": "+", "&&": "||", "||": "&&", "and": "or", "or": "and"}
_OPPOSITES |= {"asc": "desc", "desc": "asc", "min": "max", "max": "min"}
_OPERATOR = re.compile(
    r"[<>=!]=|<>|&&|\|\||[<>=]|(?<= )[-+](?= )|\b(?:and|or|asc|desc|min|max)\b", re.I
)
_LITERAL = re.compile(r"(?<![\w.])\d{1,15}\b|(?<=')[^'\n]++(?='(?!\w))")
_WORD = re.compile(r"\w+")
_MOST_PLACES = 30


def changed(key: AnswerKey) -> Iterator[str]:
    if key.kind is Kind.JSON:
        value = _value(key)
        for path, leaf in _leaves(value):
            tools = [name for name in key.options if name != leaf] if leaf in key.options else []
            for other in tools[:1] or _others(leaf):
                yield _edited(key, {path: other})
    elif key.kind is Kind.SET:
        items = _items(key)
        for place in range(len(items)):
            yield item_set.written([*items[:place], _stranger(key), *items[place + 1 :]])
    elif key.kind.is_whole:
        text = bare(key)
        for found in _places(key, text):
            other = str(int(found[0]) + 5) if found[0].isdecimal() else f"{found[0]}x"
            yield text[: found.start()] + other + text[found.end() :]


def swapped(key: AnswerKey) -> Iterator[str]:
    if key.kind is Kind.JSON:
        value = _value(key)
        for (first, one), (second, other) in combinations(_leaves(value), 2):
            if one != other:
                yield _edited(key, {first: other, second: one})
    elif key.kind in (Kind.SQL, Kind.EXACT):
        text = bare(key)
        for one, other in combinations(_places(key, text), 2):
            if one[0] != other[0]:
                between = text[one.end() : other.start()]
                yield f"{text[: one.start()]}{other[0]}{between}{one[0]}{text[other.end() :]}"


def missing(key: AnswerKey) -> Iterator[str]:
    if key.kind is Kind.JSON:
        value = _value(key)
        for path in filter(None, _paths(value)):
            yield _at(key, path[:-1], methodcaller("pop", path[-1]))
    elif key.kind is Kind.SET:
        items = _items(key)
        yield from (item_set.written(items[:at] + items[at + 1 :]) for at in range(len(items)))
    elif key.kind is Kind.SQL:
        if clause := re.search(r"\s(?:where|group by|order by|limit)\s", bare(key), re.IGNORECASE):
            yield bare(key)[: clause.start()]
    elif key.kind is Kind.EXACT:
        text = bare(key)
        yield from (text[: word.start()] + text[word.end() :] for word in _places(key, text))


def added(key: AnswerKey) -> Iterator[str]:
    if key.kind is Kind.JSON:
        value = _value(key)

        def grow(holder: Any) -> None:
            if json_value.tools_called(holder) and isinstance(holder, dict):
                return  # a field beside a call's name and arguments is never run
            if isinstance(holder, dict):
                holder[f"{max(holder, default='')}_too"] = _STRANGER
            elif isinstance(holder, list):
                holder.append(holder[-1] if holder else _STRANGER)

        whole = _written(key, value)
        yield from (text for path in _paths(value) if (text := _at(key, path, grow)) != whole)
        yield f"[{whole},{next(changed(key))}]"
    elif key.kind is Kind.SET:
        yield item_set.written([*_items(key), _stranger(key)])
    elif key.kind is Kind.SQL:
        yield f"{bare(key).rstrip('; ')} LIMIT 7"
    elif key.kind is Kind.EXACT:
        yield f"{bare(key)} {_STRANGER}"


def other_operator(key: AnswerKey) -> Iterator[str]:
    text = bare(key) if key.kind in (Kind.SQL, Kind.EXACT) else ""
    for found in _OPERATOR.finditer(text):
        yield text[: found.start()] + _OPPOSITES[found[0].lower()] + text[found.end() :]


def _value(key: AnswerKey) -> Any:
    return json_value.parse(key.answer[0])


def _items(key: AnswerKey) -> list[str]:
    return [*{item.casefold(): item for item in item_set.items_in(key.answer[0])}.values()]


def bare(key: AnswerKey) -> str:
    """The key's text without SQL comments, in which a change would be none."""
    text = unfenced(key.answer[0])
    return re.sub(r"(?m)--[^'\n]*$|(?s:/\*.*?\*/)", "", text) if key.kind is Kind.SQL else text


def _places(key: AnswerKey, text: str) -> list[re.Match[str]]:
    return [*(_LITERAL if key.kind is Kind.SQL else _WORD).finditer(text)][-_MOST_PLACES:]


def _stranger(key: AnswerKey) -> str:
    own = {item.casefold() for item in _items(key)}
    return next(name for name in (*key.options, _STRANGER, "Quartz") if name.casefold() not in own)


def _others(leaf: Any) -> list[Any]:
    if isinstance(leaf, bool):
        return [not leaf, int(leaf)]
    if isinstance(leaf, int | float):
        return [2 * abs(leaf) + 1, str(leaf)]
    return [f"{leaf}x"] if isinstance(leaf, str) else [_STRANGER]


def _leaves(value: Any) -> list[tuple[Path, Any]]:
    """The deepest, where there are too many to try all."""
    return sorted(json_value.leaves(value), key=lambda leaf: -len(leaf[0]))[:_MOST_PLACES]


def _paths(value: Any) -> list[Path]:
    """To those leaves, and to all that holds them."""
    starts = (path[:end] for path, _ in _leaves(value) for end in range(len(path) + 1))
    return [*dict.fromkeys(starts)]


def _edited(key: AnswerKey, leaves: dict[Path, Any]) -> str:
    root = [_value(key)]
    for path, leaf in leaves.items():
        *steps, last = (0, *path)
        _follow(root, steps)[last] = leaf
    return _written(key, root[0])


def _at(key: AnswerKey, path: Path, change: Callable[[Any], object]) -> str:
    value = _value(key)
    change(_follow(value, path))
    return _written(key, value)


def _written(key: AnswerKey, value: Any) -> str:
    """Spaced as the key is, since a reward may read it as text."""
    if '": ' not in key.answer[0]:
        return json_value.compact(value)
    return encodable(json.dumps(value, ensure_ascii=False))


def _follow(value: Any, steps: Any) -> Any:
    for step in steps:
        value = value[step]
    return value
