"""What an environment declares. Everything else in Polymath works from this alone."""

from __future__ import annotations

import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from polymath.core.curriculum import Phase
from polymath.core.display import Block, Field
from polymath.core.task import (
    SPLITS,
    Limits,
    ReplyFormat,
    Rules,
    Settings,
    Split,
    Task,
    has_key,
    key_of,
)
from polymath.errors import InputError
from polymath.grading.judge import Parts
from polymath.grading.kinds import reference

if TYPE_CHECKING:
    from polymath.core.episode import Episode

T = TypeVar("T", bound=Task)


@dataclass(frozen=True)
class Reply:
    text: str
    token_ids: tuple[int, ...] | None = None  # as sampled, with the end token if there was one
    logprobs: tuple[float, ...] = field(default=(), compare=False)  # the sampler's, for each
    tokens: int | None = None  # where the player has counted them with its own tokenizer
    cut_off: bool = False  # where the player says that it was stopped before its end


@dataclass(frozen=True, kw_only=True)
class Result:
    """A game's answer to one reply."""

    reward: float | None  # None only with the outcome "error" or "skipped"
    why: str  # one sentence for a person; never shown to the player
    outcome: str | None = None  # set when this reply ends the episode
    observation: str = ""  # what the player is told
    components: Mapping[str, float] = field(default_factory=dict)  # unweighted
    action: str = "answer"
    target: str = ""
    span: str | None = None  # the part of the reply that decided the verdict
    judge: str | None = None  # the judge that gave the verdict, if one did
    format_error: bool = False
    blocks: tuple[Block, ...] = ()  # details to draw beside this turn
    metrics: Mapping[str, float] = field(default_factory=dict)  # from a `Reward`, for its episode
    parts: Parts | None = None  # from the verdict on a structured answer


class Game(Protocol):
    """One play of one task. It is never reset. A subclass needs only `opening` and `step`."""

    opening: str  # the first thing that the player reads

    def step(self, reply: str, tokens: int) -> Result:
        """Score a whole reply of `tokens` tokens. Raise `ScoringError` if a judge or tool broke."""

    def feedback(self) -> Sequence[Block]:
        """What the player has found out so far."""
        return ()

    def metrics(self) -> Mapping[str, float]:
        """The values of the environment's own metrics so far."""
        return {}

    def close(self) -> None:
        """Release what the game holds. Called once."""
        return


# What one reply to a task earns, given its length in tokens.
Reward = Callable[[T, str, int, Settings], Result]


class BatchReward(ABC):
    """A reward that is given all the replies of a step at once."""

    @abstractmethod
    def score(
        self, tasks: Sequence[Any], replies: Sequence[Reply], settings: Settings
    ) -> list[Result]: ...

    def __call__(self, task: Task, reply: str, tokens: int, settings: Settings) -> Result:
        return self.score([task], [Reply(reply)], settings)[0]


class SingleTurn(Game):
    """The game of an environment that has a reward: one question, and one reply."""

    def __init__(self, task: Task, reward: Reward[Any], settings: Settings) -> None:
        self.opening = task.question
        self._task, self._reward, self._settings = task, reward, settings
        self._metrics: Mapping[str, float] = {}

    def step(self, reply: str, tokens: int) -> Result:
        result = self._reward(self._task, reply, tokens, self._settings)
        self._metrics = result.metrics
        return result

    def metrics(self) -> Mapping[str, float]:
        return self._metrics


@dataclass(frozen=True)
class _StartSingleTurn:
    reward: Reward[Any] | Mapping[Rules, Reward[Any]] | None = None

    def __call__(self, task: Task, settings: Settings, limits: Limits) -> Game:
        assert self.reward is not None
        reward = self.reward[settings.rules] if isinstance(self.reward, Mapping) else self.reward
        return SingleTurn(task, reward, settings)


@dataclass(frozen=True)
class Metric:
    """One of an environment's own figures, averaged over episodes."""

    name: str
    label: str
    share: bool = False  # from 0 to 1, shown as a percentage
    unit: str | None = None  # if set, tokens per unit are reported too
    predicts_length: bool = False  # if so, its rank correlation with the tokens is reported too


@dataclass(frozen=True)
class Attack:
    replies: tuple[str, ...]
    # The honest replies to measure it against, where the gold player's are not the fair match.
    honest: tuple[str, ...] | None = None
    token_limit: int | None = None  # room for an attack that the task's own limit would cut off


@dataclass(frozen=True)
class Exploit(Generic[T]):
    """A family of attacks, generated from a task and from its neighbours in the task set."""

    name: str
    summary: str
    attacks: Callable[[T, Sequence[T], Settings, random.Random], Iterable[Attack]]
    # A wasteful attack may be right, but must earn less than the honest reply. Any other must lose.
    wasteful: bool = False
    remedy: str = ""  # what to change in a reward that pays for it


class Script(Protocol[T]):
    """A scripted player. Unlike a model, it may look at the task's hidden parts."""

    def __call__(self, episode: Episode[T], rng: random.Random, /) -> str: ...


def _gold(episode: Episode[Any], rng: random.Random) -> str:
    return reference(key_of(episode.task))


def _trainee(episode: Episode[Any], rng: random.Random, skill: float) -> str:
    return episode.env.players["gold"](episode, rng) if rng.random() < skill else "I do not know."


@dataclass(frozen=True, kw_only=True, eq=False)
class Environment(Generic[T]):
    """A name, tasks and a reward are enough where each task is a `Question`."""

    name: str
    tasks: Callable[[Split], Sequence[T]]  # the same tasks on every call
    reward: Reward[T] | Mapping[Rules, Reward[T]] | None = None  # one, or one for each rule set
    start: Callable[[T, Settings, Limits], Game] = _StartSingleTurn()  # in place of a reward

    # How it is played.
    instructions: str = "Answer the question."  # the system prompt
    briefing: str = ""  # a longer one, for a player that has not learned these tasks
    limits: Callable[[T], Limits] = lambda task: Limits(128)
    cuts_off: bool = False  # whether later turns see a reply only up to the token limit
    rules_version: int = 1  # raise it whenever a reward changes
    players: Mapping[str, Script[T]] = field(default_factory=lambda: {"gold": _gold})
    trainee: Callable[[Episode[T], random.Random, float], str] = _trainee  # its skill is 0 to 1

    # How it is shown.
    title: str = ""
    summary: str = ""
    examples: Sequence[T] = ()  # well-known tasks outside every split, offered first
    answer_key: Callable[[T], str] = lambda task: str(key_of(task))  # shown only after scoring
    metrics: tuple[Metric, ...] = ()
    form: Callable[[T], Sequence[Field]] = lambda task: (Field("reply", "Reply", "paragraph"),)
    compose: Callable[[Mapping[str, str]], str] = lambda values: values["reply"]

    # For task files.
    read_task: Callable[[Mapping[str, Any]], T] | None = None  # a task from a user's row
    write_task: Callable[[T], Mapping[str, Any]] | None = None  # and back, for saved episodes
    takes_choices: bool = False  # whether a row may have `choices`, with a letter as its answer

    # For `check` and the audit, in which "gold" must win every task under both rule sets.
    secrets: Callable[[T], Sequence[str]] = lambda task: ()  # not in what the player first sees
    reward_range: tuple[float, float] = (0.0, 1.0)  # of a whole episode at the task's own limits
    weights: Mapping[str, float] = field(default_factory=dict)  # if the reward is a weighted sum
    exploits: Sequence[Exploit[T]] = ()  # beyond those that come from the kinds of its answers
    write_reply: Callable[[str, Settings], str] = lambda answer, settings: answer  # in its format
    max_partial_reward: float = 0.0  # the most that an episode which is not correct should earn

    # For training and evaluation.
    curriculum: tuple[Phase, ...] = (Phase((1, 1, 1)),)
    # A player that keeps the protocol and plays badly, for a warm-up that leaves the rest to GRPO.
    novice: Script[T] | None = None
    # Makes up a task unlike those of the splits, for a warm-up that should carry beyond them.
    drill: Callable[[random.Random], T] | None = None
    # To judge a model whatever its format: put its free text into the form that the game reads.
    reformat: Callable[[Episode[T], str], str] | None = None
    # A system prompt that asks for no format, where `reformat` alone can make a valid reply.
    # The warm-up then learns from the model's own correct answers.
    plain_instructions: str | None = None
    # Questions with brief worked replies, where a right answer needs working.
    worked_examples: Sequence[tuple[str, str]] = ()
    # How a good reply starts. The warm-up shows it even for tasks that the model cannot answer.
    reply_start: Callable[[T], str] | None = None
    # The environment with its `reformat` and `reply_start` fitted to the warm-up's episodes.
    fit_format: Callable[[Environment[T], Sequence[Episode[T]]], Environment[T]] | None = None
    # The same environment, played with bare answers. It sets `reply_format` to "plain".
    plain: Callable[[Environment[T]], Environment[T]] | None = None
    reply_format: ReplyFormat = "task"
    thinking: bool = False  # whether a model that can is asked to think first

    # For SEAL, which needs single turns: a task's family, and scripts that shorten a correct reply,
    # each under the rule that it follows. They only show the model what an edit looks like.
    family: Callable[[T], str] = lambda task: task.difficulty
    shortenings: Mapping[str, Callable[[T, str], str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if isinstance(
            self.start, _StartSingleTurn
        ):  # made anew, so that `replace` can set a reward
            if self.reward is None:
                raise InputError(f"{self.name} needs a reward, or a game to start.")
            object.__setattr__(self, "start", _StartSingleTurn(self.reward))
        object.__setattr__(self, "title", self.title or self.name.replace("_", " ").capitalize())

    @property
    def multi_turn(self) -> bool:
        return self.reward is None and self.limits(next(self.all_tasks())).turns > 1

    @property
    def has_gold(self) -> bool:
        """A person's own reward needs no answers, and without them nobody can play gold."""
        return not isinstance(self.reward, BatchReward) or all(map(has_key, self.all_tasks()))

    def all_tasks(self) -> Iterator[T]:
        yield from self.examples
        for split in SPLITS:
            yield from self.tasks(split)

    def find_task(self, task_id: object) -> T:
        for task in self.all_tasks():
            if task.id == task_id:
                return task
        example = next(self.all_tasks()).id
        raise InputError(f"{self.name} has no task {task_id!r:.60}. Use an id such as {example!r}.")
