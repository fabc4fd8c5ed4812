"""A person's reward function: how it is named, what it is given, and its failures."""

import hashlib
import math
import os
import re
import tokenize
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from polymath.core.row_task import AnsweredRowTask, RowTask
from polymath.errors import InputError, ScoringError, first_line
from polymath.grading.child import Child
from polymath.grading.text import quoted
from polymath.rewards.clues import Clues
from polymath.rewards.forms import ANSWER, WORKING, Form
from polymath.rewards.imports import Modules
from polymath.rewards.signatures import Batch

DEFAULT_SECONDS = 15.0  # for one call

# A weighted reward is squared for its group's spread, and that must fit in float32.
_LARGEST_REWARD, _LARGEST_WEIGHT = 1e12, 1e6
_MOST_CRASHES, _RECENT_CALLS = 10, 100  # each crash loads the file again

_NAME = r"[^\W\d]\w*(?:\.[^\W\d]\w*)*"
_SPEC = re.compile(rf"(.+\.py|{_NAME})::?({_NAME})(?:[=:](.+))?")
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
    """A function in a file or a module. Its text is read once, so what runs is what is kept."""

    path: Path
    text: str
    function: str
    weight: float = 1.0

    @staticmethod
    def of(spec: str) -> "Source":
        if not (named := _SPEC.fullmatch(spec.strip())):
            raise InputError(
                f"The reward {spec!r:.80} cannot be read. Write FILE.py:FUNCTION or "
                "MODULE:FUNCTION, and =WEIGHT after it if it has one."
            )
        weight = read_weight(named[3] or 1, named[2])
        if not named[1].endswith(".py"):  # in this folder, or installed
            return Source(Path.cwd() / named[1], f"import {named[1]} as module\n", named[2], weight)
        path = Path(named[1]).expanduser().absolute()
        try:
            with tokenize.open(path) as file:
                text = file.read()
        except (OSError, ValueError, SyntaxError) as error:
            why = getattr(error, "strerror", None) or first_line(error)
            raise InputError(f"Cannot read {named[1]}: {why}. Check the reward's path.") from error
        return Source(path, text, named[2], weight)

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
        greeting: dict[str, object] = {
            "path": str(source.path),
            "source": source.text,
            "functions": functions,
        }
        greeting["imports"] = self.imports
        self._child = Child("polymath.rewards.calling", greeting, quiet=True)

    def call(self, function: str, batch: Batch, wants_clues: bool) -> Any:
        message = {"function": function, "batch": vars(batch), "wants_clues": wants_clues}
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
        self._clues: Clues | None = None
        self._crashed: deque[bool] = deque(maxlen=_RECENT_CALLS)

    def clues(self, first: Completion, terms: Mapping[str, Any]) -> Clues:
        if self._clues is None:
            self([first], terms)
            found = self._ask(_trials(first), bool(self._reads_chat), terms, wants_clues=True)
            self._clues = Clues(**found) if "strings" in found else Clues()
        return self._clues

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

        def fit(chat: bool) -> tuple[bool, int, int]:
            answers = [self._ask([trial], chat, terms) for trial in _trials(first)]
            values = [repr(answer["values"]) for answer in answers if "values" in answer]
            return bool(values), len(set(values)), len(values)

        as_text, as_chat = fit(False), fit(True)
        if as_text != as_chat:
            return as_chat > as_text
        found = self._ask([first], False, terms, wants_clues=True)
        if found.get("scores_one"):  # the libraries that call these give them text
            return False
        return _chat_of(first.task) is not None or "content" in found.get("strings", ())

    def _ask(
        self,
        batch: Sequence[Completion],
        chat: bool,
        terms: Mapping[str, Any],
        wants_clues: bool = False,
    ) -> Any:
        given = _batch(batch, chat, terms)
        if callable(self._target):
            from polymath.rewards import calling  # brings asyncio, which is slow to import

            answer = calling.answer(self._target, given, wants_clues)
        else:
            source, file = self._target
            try:
                answer = file.call(source.function, given, wants_clues)
                self._crashed.append(False)
            except ChildProcessError as error:
                raise InputError(f"The reward in {source.path.name} {error}.") from None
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
                f"column. They have {', '.join(batch[0].task.columns):.300}."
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


def _trials(first: Completion) -> list[Completion]:
    task = first.task
    answer = Form().answer_to(task) if isinstance(task, AnsweredRowTask) else "1"
    return [first, *(first._replace(text=Form(form).write(answer)) for form in _TRIAL_FORMS)]


def in_processes(sources: Sequence[Source]) -> list[tuple[Source, RewardFile]]:
    files = {
        source.path: RewardFile(source, [s.function for s in sources if s.path == source.path])
        for source in sources
    }
    return [(source, files[source.path]) for source in sources]


def _batch(completions: Sequence[Completion], chat: bool, terms: Mapping[str, Any]) -> Batch:
    return Batch(
        completions=[
            [{"role": "assistant", "content": one.text}] if chat else one.text
            for one in completions
        ],
        completion_ids=[list(one.token_ids) for one in completions],
        prompts=[_prompt(one.task, chat, terms["system"]) for one in completions],
        rows=[dict(one.task.columns) for one in completions],
        keys=[one.task.cell or None for one in completions],
        state=terms["state"],
    )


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
