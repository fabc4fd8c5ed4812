"""A person's reward function in TRL's form: how it is named, what it is given, and its failures."""

import ast
import contextlib
import hashlib
import inspect
import math
import os
import re
import tokenize
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from polymath.core.row_task import AnsweredRowTask, RowTask
from polymath.errors import InputError, ScoringError, first_line
from polymath.grading.child import Child
from polymath.grading.text import quoted
from polymath.rewards.forms import ANSWER, WORKING, Form
from polymath.rewards.imports import Modules

DEFAULT_SECONDS = 15.0  # for one call

# A weighted reward is squared for its group's spread, and that must fit in float32.
_LARGEST_REWARD, _LARGEST_WEIGHT = 1e12, 1e6
_MOST_CRASHES, _RECENT_CALLS = 10, 100  # each crash loads the file again

_SPEC = re.compile(r"(.+\.py)::?(\w+)(?:[=:](.+))?")
_TRAINERS_OWN = ("prompt", "completion", "prompts", "completions", "completion_ids")
_TRIAL_FORMS = (
    ANSWER,
    f"<think>\n{WORKING}\n</think>\n<answer>\n{ANSWER}\n</answer>",
    f"{WORKING} \\boxed{{{ANSWER}}}\n#### {ANSWER}",
    f'{{"answer": "{ANSWER}"}}',
    "",
)

Value = float | None | ScoringError


class Completion(NamedTuple):
    task: RowTask
    text: str
    token_ids: Sequence[int]


@dataclass(frozen=True)
class Source:
    """A function in a file. The text is read once, so that what runs is what a run keeps."""

    path: Path
    text: str
    function: str
    weight: float = 1.0

    @staticmethod
    def of(spec: str) -> "Source":
        if not (named := _SPEC.fullmatch(spec.strip())):
            raise InputError(
                f"The reward {spec!r:.80} cannot be read. Write FILE.py:FUNCTION, "
                "or FILE.py:FUNCTION=WEIGHT."
            )
        path = Path(named[1]).expanduser().absolute()
        try:
            with tokenize.open(path) as file:
                text = file.read()
        except (OSError, ValueError, SyntaxError) as error:
            why = getattr(error, "strerror", None) or first_line(error)
            raise InputError(f"Cannot read {named[1]}: {why}. Check the reward's path.") from error
        return Source(path, text, named[2], read_weight(named[3] or 1, named[2]))

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()

    def __str__(self) -> str:
        """Without the folder, which is private."""
        return f"{self.path.name}:{self.function}" + (
            f"={self.weight:g}" if self.weight != 1 else ""
        )


def read_weight(given: str | float, name: str) -> float:
    try:
        weight = float(given)
    except (TypeError, ValueError, OverflowError):
        weight = math.nan
    if not abs(weight) <= _LARGEST_WEIGHT:
        raise InputError(
            f"The weight of {name} must be a number within ±{_LARGEST_WEIGHT:,.0f}, "
            f"not {given!r:.40}."
        )
    return weight


class RewardFile:
    """The process that a file's functions share. It starts at the first call."""

    def __init__(self, source: Source, functions: Sequence[str]) -> None:
        self.source = source
        # The person's own modules, as they were first imported. A new process is given these.
        self.imports: Modules = {}
        self.on_import: Callable[[], None] = lambda: None
        greeting = {"path": str(source.path), "source": source.text, "functions": functions}
        self._child = Child("polymath.rewards.calling", {**greeting, "imports": self.imports})

    def call(self, function: str, arguments: Mapping[str, Any]) -> Any:
        message = {"function": function, "arguments": arguments}
        answer, imported = self._child.ask(message, _seconds())
        if imported:
            self.imports.update(imported)
            self.on_import()
        return answer


class Function:
    """A file's function runs in a process of its own, and a callable in this one."""

    def __init__(self, name: str, target: tuple[Source, RewardFile] | Callable[..., Any]) -> None:
        self.name, self._target = name, target
        self.file = None if callable(target) else target[1]
        self._reads_chat: bool | None = None
        self._crashed: deque[bool] = deque(maxlen=_RECENT_CALLS)

    @cached_property
    def text(self) -> str:
        """Its source, and that of the helpers and constants that it uses."""
        if not callable(self._target):
            return _reached(self._target[0].text, self._target[0].function)
        with contextlib.suppress(OSError, TypeError):
            module = inspect.getsource(inspect.getmodule(self._target) or self._target)
            return _reached(module, self.name) or inspect.getsource(self._target)
        return ""

    def __call__(self, batch: Sequence[Completion], terms: Mapping[str, Any]) -> list[Value]:
        """A row's failure is its value. A hang or many crashes are raised: they would go on."""
        if self._reads_chat is None:
            self._reads_chat = self._prefers_chat(batch[0], terms)
        answer = self._ask(batch, self._reads_chat, terms)
        if "values" in answer:
            return [self._checked(*pair) for pair in zip(batch, answer["values"], strict=True)]
        if len(batch) > 1 and "returned" not in answer:  # to find the row
            values = [value for one in batch for value in self([one], terms)]
            if "hung" in answer or any(isinstance(value, ScoringError) for value in values):
                return values
        fault = next(f"{how} {what}" for how, what in answer.items())
        return [self._failure(fault, batch[0], len(batch))] * len(batch)

    def _prefers_chat(self, first: Completion, terms: Mapping[str, Any]) -> bool:
        """It reads the shape on which it fails less, and whose replies it can tell apart."""
        task = first.task
        answer = Form().answer_to(task) if isinstance(task, AnsweredRowTask) else "1"
        trials = [first, *(first._replace(text=Form(f).write(answer)) for f in _TRIAL_FORMS)]

        def fit(chat: bool) -> tuple[bool, int, int]:
            answers = [self._ask([trial], chat, terms) for trial in trials]
            values = [repr(answer["values"]) for answer in answers if "values" in answer]
            return bool(values), len(set(values)), len(values)

        likely = _chat_of(task) is not None or bool(re.search("""["']content["']""", self.text))
        return max((likely, not likely), key=fit)

    def _ask(self, batch: Sequence[Completion], chat: bool, terms: Mapping[str, Any]) -> Any:
        arguments = _arguments(batch, chat, terms)
        if callable(self._target):
            from polymath.rewards.calling import call  # brings asyncio, which is slow to import

            answer = call(self._target, arguments)
        else:
            source, file = self._target
            try:
                answer = file.call(source.function, arguments)
                self._crashed.append(False)
            except ChildProcessError as error:
                raise InputError(f"The reward file {source.path.name} {error}.") from None
            except EOFError as error:
                self._crashed.append(True)
                if (crashes := sum(self._crashed)) < _MOST_CRASHES:
                    return {"crashed and": error}
                failure = self._failure(f"crashed and {error}", batch[0], len(batch))
                raise ScoringError(
                    f"{failure} It has done so in {crashes} of its last {len(self._crashed)} "
                    "calls. Make it return None for a reply that it cannot score."
                ) from None
            except TimeoutError as error:
                if len(batch) > 1:
                    return {"hung": error}
                more = " If it is only slow, raise POLYMATH_REWARD_TIMEOUT."
                raise ScoringError(
                    f"{self._failure(f'hung: it {error}', batch[0])}{more}"
                ) from None
        if "needs" in answer:
            raise InputError(
                f"The reward {self.name} takes {answer['needs']!r}, and the tasks have no such "
                f"column. They have {', '.join(batch[0].task.columns):.300}. A function in TRL's "
                "form takes `completions` and the columns, each as a list."
            )
        return answer

    def _checked(self, completion: Completion, value: float | None) -> Value:
        if value is None or abs(value) <= _LARGEST_REWARD:
            return value
        fault = f"returned {value:g}, which is too large to learn from (over {_LARGEST_REWARD:g}),"
        return self._failure(fault, completion)

    def _failure(self, fault: str, first: Completion, count: int = 1) -> ScoringError:
        where = f"the batch that starts at {first.task.name}" if count > 1 else first.task.name
        return ScoringError(f"The reward {self.name} {fault} on {where}, for {quoted(first.text)}.")


def in_processes(sources: Sequence[Source]) -> list[tuple[Source, RewardFile]]:
    files = {
        source.path: RewardFile(source, [s.function for s in sources if s.path == source.path])
        for source in sources
    }
    return [(source, files[source.path]) for source in sources]


def _reached(source: str, name: str) -> str:
    """The top-level statements that define a name, and the names that those use."""
    try:
        statements = ast.parse(source).body
    except SyntaxError:  # loading the file will say so
        return ""
    defining = {
        getattr(target, "name", None) or getattr(target, "id", None): statement
        for statement in statements
        for target in getattr(statement, "targets", [getattr(statement, "target", statement)])
    }
    names, texts = [name], []
    for one in names:
        if statement := defining.pop(one, None):
            texts.append(ast.get_source_segment(source, statement) or "")
            names += (node.id for node in ast.walk(statement) if isinstance(node, ast.Name))
    return "\n".join(texts)


def _arguments(batch: Sequence[Completion], chat: bool, terms: Mapping[str, Any]) -> dict[str, Any]:
    names = dict.fromkeys(n for one in batch for n in one.task.columns if n not in _TRAINERS_OWN)
    return {
        **{name: [one.task.columns.get(name) for one in batch] for name in names},
        "prompts": [_prompt(one.task, chat, terms["system"]) for one in batch],
        "completions": [
            [{"role": "assistant", "content": one.text}] if chat else one.text for one in batch
        ],
        "completion_ids": [list(one.token_ids) for one in batch],
        "trainer_state": terms["state"],
    }


def _prompt(task: RowTask, chat: bool, system: str | None) -> object:
    if not chat:
        return task.question
    opening = [{"role": "system", "content": system}] if system else []
    return _chat_of(task) or [*opening, {"role": "user", "content": task.question}]


def _chat_of(task: RowTask) -> list[Any] | None:
    prompt = task.columns.get("prompt")
    return prompt if isinstance(prompt, list) else None


def _seconds() -> float:
    given = os.environ.get("POLYMATH_REWARD_TIMEOUT", "").strip() or str(DEFAULT_SECONDS)
    if not re.fullmatch(r"\d{1,6}(?:\.\d+)?", given) or not float(given):
        raise InputError("POLYMATH_REWARD_TIMEOUT must be a number of seconds, over 0.")
    return float(given)
