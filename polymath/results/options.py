"""What a model that was not trained on a file must be told: its tools, labels or fields."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any
from weakref import WeakKeyDictionary

from polymath.core.environment import Environment
from polymath.core.question import Question
from polymath.core.tools import HOW_TO_CALL
from polymath.grading.key import AnswerKey, Kind
from polymath.grading.whole import json_value

# Between a system prompt and the options. An export's chat template leaves out all that follows.
HEADING = "\n\nHow to reply here:\n"
_MOST_FIELDS = 60
_KEYS_READ = 2000
_known: WeakKeyDictionary[Environment[Any], str] = WeakKeyDictionary()


def options_of(env: Environment[Any]) -> str:
    """Empty where there are none, or where the prompt or the questions list them already."""
    if env not in _known:
        asks = isinstance(next(env.all_tasks(), None), Question)
        tasks = [t for t in env.tasks("train") if isinstance(t, Question)] if asks else []
        _known[env] = "\n".join(_lines(tasks, env.briefing or env.instructions))
    return _known[env]


def _lines(tasks: Sequence[Question], instructions: str) -> Iterator[str]:
    for tools in sorted({task.key.tools for task in tasks} - {""}):
        yield HOW_TO_CALL + tools
    closed = {(t.key.kind, t.key.options): t for t in tasks if t.key.kind in (Kind.LABEL, Kind.SET)}
    for (kind, labels), task in sorted(closed.items()):
        if not _are_in(labels, f"{instructions} {task.question}"):
            how = "one of" if kind is Kind.LABEL else "all that apply of"
            which = f"For {task.category}, name" if len(closed) > 1 and task.category else "Name"
            yield f"{which} {how} these labels: {'; '.join(labels)}"
    untold = [
        task
        for task in tasks[:_KEYS_READ]
        if task.key.kind is Kind.JSON and not task.key.tools and HOW_TO_CALL not in task.question
    ]
    if untold:
        yield from _shapes([task.key for task in untold], f"{instructions} {untold[0].question}")


def _shapes(keys: Sequence[AnswerKey], prompt: str) -> Iterator[str]:
    """Where a file declares no tools or fields, its answers show them."""
    arguments: defaultdict[str, dict[str, None]] = defaultdict(dict)
    fields: dict[str, None] = {}
    for value in (json_value.parse(key.answer[0]) for key in keys):
        if not json_value.tools_called(value):
            fields |= dict.fromkeys(json_value.field_names(value))
            continue
        for call in value if isinstance(value, list) else [value]:
            arguments[call["name"]] |= dict.fromkeys(json_value.field_names(call))
    if not _are_in([*arguments], prompt):
        declared = [{"name": name, "arguments": [*names]} for name, names in arguments.items()]
        yield HOW_TO_CALL + json_value.compact(declared)
    if not _are_in([*fields], prompt):
        listed = ", ".join([*fields][:_MOST_FIELDS])
        is_list = keys[0].answer[0].startswith("[")
        shape = "a JSON list alone, of objects" if is_list else "a JSON object alone,"
        yield f"Reply with {shape} with any of these fields: {listed}"


def _are_in(names: Sequence[str], prompt: str) -> bool:
    return all(name.casefold() in prompt.casefold() for name in names)
