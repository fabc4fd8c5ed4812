"""What an environment declares. Everything else in Polymath works from this alone."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from polymath.core.curriculum import Phase
from polymath.core.display import Block, Field
from polymath.core.task import SPLITS, Limits, ReplyFormat, Settings, Split, Task
from polymath.errors import InputError

if TYPE_CHECKING:
    from polymath.core.episode import Episode

T = TypeVar("T", bound=Task)


@dataclass(frozen=True, kw_only=True)
class Result:
    """A game's answer to one reply."""

    reward: float | None  # None only with the outcome "error"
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


@dataclass(frozen=True)
class Metric:
    """One of an environment's own figures, averaged over episodes."""

    name: str
    label: str
    share: bool = False  # from 0 to 1, shown as a percentage
    unit: str | None = None  # if set, tokens per unit are reported too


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


class Script(Protocol[T]):
    """A scripted player. Unlike a model, it may look at the task's hidden parts."""

    def __call__(self, episode: Episode[T], rng: random.Random, /) -> str: ...


@dataclass(frozen=True, kw_only=True, eq=False)
class Environment(Generic[T]):
    name: str
    title: str
    summary: str
    instructions: str  # the system prompt
    tasks: Callable[[Split], Sequence[T]]  # the same tasks on every call
    limits: Callable[[T], Limits]
    start: Callable[[T, Settings, Limits], Game]
    answer_key: Callable[[T], str]  # shown to a person only after scoring
    secrets: Callable[[T], Sequence[str]]  # must not appear in what the player first sees
    reward_range: tuple[float, float]  # of a whole episode at the task's own limits
    players: Mapping[str, Script[T]]  # "gold" must win every task under both rule sets
    trainee: Callable[[Episode[T], random.Random, float], str]  # a script with a skill of 0 to 1

    rules_version: int = 1  # raise it whenever a reward changes
    examples: Sequence[T] = ()  # well-known tasks outside every split, offered first
    read_task: Callable[[Mapping[str, Any]], T] | None = None  # a task from a user's row
    write_task: Callable[[T], Mapping[str, Any]] | None = None  # and back, for saved episodes
    takes_choices: bool = False  # whether a row may have `choices`, with a letter as its answer
    curriculum: tuple[Phase, ...] = (Phase((1, 1, 1)),)
    weights: Mapping[str, float] = field(default_factory=dict)  # if the reward is a weighted sum
    metrics: tuple[Metric, ...] = ()
    cuts_off: bool = False  # whether later turns see a reply only up to the token limit

    form: Callable[[T], Sequence[Field]] = lambda task: (Field("reply", "Reply", "paragraph"),)
    compose: Callable[[Mapping[str, str]], str] = lambda values: values["reply"]

    exploits: Sequence[Exploit[T]] = ()  # the first is the one that the audit shows first
    consolation: float = 0.0  # the most that an episode which is not correct should earn

    # To judge a model whatever its format: put its free text into the form that the game reads.
    reformat: Callable[[Episode[T], str], str] | None = None
    # A system prompt that asks for no format, where `reformat` alone can make a valid reply.
    # The warm-up then learns from the model's own correct answers.
    plain_instructions: str | None = None
    # Questions with brief worked replies, where a right answer needs working.
    worked_examples: Sequence[tuple[str, str]] = ()
    # How a good reply starts. The warm-up shows it even for tasks that the model cannot answer.
    reply_start: Callable[[T], str] | None = None
    # The same environment, played with bare answers. It sets `reply_format` to "plain".
    plain: Callable[[Environment[T]], Environment[T]] | None = None
    reply_format: ReplyFormat = "task"

    # For SEAL, which needs single turns: a task's family, and scripts that shorten a correct reply,
    # each under the rule that it follows. They only show the model what an edit looks like.
    family: Callable[[T], str] = lambda task: task.difficulty
    shortenings: Mapping[str, Callable[[T, str], str]] = field(default_factory=dict)

    @property
    def multi_turn(self) -> bool:
        return self.limits(next(self.all_tasks())).turns > 1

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
