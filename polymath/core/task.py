"""A task, and the terms on which it is played."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from polymath.errors import InputError
from polymath.grading.judge import Judge, KeywordJudge
from polymath.grading.key import UNHASHED, AnswerKey
from polymath.grading.tokens import TokenCounter, load_counter

Difficulty = Literal["easy", "medium", "hard"]
Split = Literal["train", "validation", "test"]
Rules = Literal["strict", "classic"]
ReplyFormat = Literal["task", "plain"]  # the environment's own, or the bare answer
# Of a row that is in a published test set, is an earlier run's, or was answered by a teacher.
Provenance = Literal["test", "earlier", "taught"]
# Of a model's arithmetic. "auto" is the fastest that the processor has, and "exact" is float32.
Precision = Literal["auto", "exact"]

DIFFICULTIES: tuple[Difficulty, ...] = get_args(Difficulty)
SPLITS: tuple[Split, ...] = get_args(Split)
RULES: tuple[Rules, ...] = get_args(Rules)
REPLY_FORMATS: tuple[ReplyFormat, ...] = get_args(ReplyFormat)
PRECISIONS: tuple[Precision, ...] = get_args(Precision)

MAX_TOKEN_LIMIT = 4096
MAX_TURN_LIMIT = 64


@dataclass(frozen=True, kw_only=True)
class Task:
    """What anyone may see of a task. An environment's subclass adds what is hidden."""

    id: str
    question: str
    difficulty: Difficulty = "easy"
    # Tasks with one topic (a fact and its rewordings) stay on one side of a split.
    topic: str = ""
    category: str = field(default="", metadata=UNHASHED)  # a user's own, to break results down by
    # The turns of one chat stay on one side of a split too.
    chat: str = field(default="", metadata=UNHASHED, repr=False, compare=False)
    # Shared by the tasks that a split kept together. Intervals count them as less than several.
    cluster: str = field(default="", metadata=UNHASHED, repr=False, compare=False)
    # How its row reaches the answer, where a column says. Only training reads it.
    working: str = field(default="", metadata=UNHASHED, repr=False, compare=False)
    provenance: tuple[Provenance, ...] = field(
        default=(), metadata=UNHASHED, repr=False, compare=False
    )


def has_key(task: Task) -> bool:
    return isinstance(getattr(task, "key", None), AnswerKey)


def key_of(task: Task) -> AnswerKey:
    if not isinstance(key := getattr(task, "key", None), AnswerKey):
        raise InputError(f"The task {task.id} has no answer key. Make it with Question.of.")
    return key


@dataclass(frozen=True)
class Limits:
    tokens: int  # a reply
    turns: int = 1


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How an episode is scored. A limit left as None is the task's own."""

    rules: Rules = "strict"
    counter: TokenCounter = field(default_factory=load_counter)
    judge: Judge = field(default_factory=KeywordJudge)
    token_limit: int | None = None
    turn_limit: int | None = None
    weights: Mapping[str, float] | None = None  # in place of the environment's
    length_weight: float | None = None  # the most that a right episode loses, as a share
    instructions: str | None = None  # in place of the environment's system prompt
    thinking: bool | None = None  # in place of the environment's
    examples: Sequence[tuple[str, str]] = ()  # questions and replies, shown as earlier turns
    progress: tuple[int, int] = (0, 1)  # training steps, done and planned, for a reward that asks

    def __post_init__(self) -> None:
        if self.rules not in RULES:
            raise InputError(f"Unknown rules {self.rules!r:.40}. Use strict or classic.")
        _check_limit("token limit", self.token_limit, MAX_TOKEN_LIMIT)
        _check_limit("turn limit", self.turn_limit, MAX_TURN_LIMIT)


def _check_limit(name: str, value: object, most: int) -> None:
    if value is not None and not (type(value) is int and 1 <= value <= most):
        raise InputError(f"The {name} must be a whole number from 1 to {most}.")
