"""One episode, advanced a reply at a time by a person, a script, a model or the trainer."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Generic, Literal, Self

from polymath.core.display import Block
from polymath.core.environment import Environment, Result, T
from polymath.core.environment import Reply as Reply
from polymath.core.task import Limits, Settings
from polymath.errors import InputError, ScoringError
from polymath.grading.text import encodable

Status = Literal["running", "terminated", "truncated"]

# Any other outcome is the name of one of an environment's cliffs.
# "scored" has a reward and no answer to be right by. A person's own reward passed "skipped" over.
OUTCOMES = ("correct", "partial", "wrong", "unfinished", "truncated", "error", "scored", "skipped")

MAX_REPLY_CHARACTERS = 2_000_000
DECIMALS = 6
HALF_COST_TOKENS = 100  # the length at which an episode pays half of the most that length costs


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str
    token_ids: tuple[int, ...] | None = None
    logprobs: tuple[float, ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class Turn:
    reply: str
    tokens: int
    over_limit: bool
    result: Result


@dataclass(frozen=True)
class Score:
    """How an episode stands."""

    reward: float | None
    outcome: str
    tokens: int
    components: Mapping[str, float]
    why: str
    status: Status
    turns: tuple[Turn, ...]
    metrics: Mapping[str, float]

    @property
    def correct(self) -> bool:
        return self.outcome == "correct"

    @property
    def graded(self) -> bool:
        """Whether it can be called right or wrong."""
        return self.reward is not None and self.outcome != "scored"

    @property
    def format_error(self) -> bool:
        return any(turn.result.format_error for turn in self.turns)

    @property
    def cut_short(self) -> bool:
        """Whether it ran into the token limit or the turn limit."""
        return self.status == "truncated" or any(turn.over_limit for turn in self.turns)

    def to_json(self) -> dict[str, Any]:
        """The score line of `polymath score` and `/api/score`."""
        last = self.turns[-1].result if self.turns else None
        return {
            "reward": _rounded(self.reward),
            "outcome": self.outcome,
            "tokens": self.tokens,
            "components": {name: _rounded(value) for name, value in self.components.items()},
            "why": self.why,
            "span": last.span if last else None,
            "judge": last.judge if last else None,
            "status": self.status,
            "metrics": dict(self.metrics),
            **({"parts": asdict(last.parts)} if last and last.parts else {}),
            "turns": [
                {
                    "reward": _rounded(turn.result.reward),
                    "tokens": turn.tokens,
                    "action": turn.result.action,
                    "target": turn.result.target,
                    "observation": turn.result.observation,
                    "why": turn.result.why,
                    "format_error": turn.result.format_error,
                    "over_limit": turn.over_limit,
                }
                for turn in self.turns
            ],
        }


class Episode(Generic[T]):
    """Closes its game when it ends. To leave one early, call `close` or use it in a `with`."""

    def __init__(self, env: Environment[T], task: T, settings: Settings | None = None) -> None:
        self.task = task
        self.settings = settings or Settings()
        self._begin(env)

    def restart(self, env: Environment[T]) -> None:
        self.close()
        self._begin(env)

    def _begin(self, env: Environment[T]) -> None:
        self.env, task, settings = env, self.task, self.settings
        own = env.limits(task)
        self.limits = Limits(settings.token_limit or own.tokens, settings.turn_limit or own.turns)
        self.thinking = env.thinking if settings.thinking is None else settings.thinking
        self.status: Status = "running"
        self.turns: list[Turn] = []
        self._game = env.start(task, settings, self.limits)
        self._closed = False
        system = env.instructions if settings.instructions is None else settings.instructions
        self.messages = [Message("system", system)]
        for question, reply in settings.examples:
            self.messages += [Message("user", question), Message("assistant", reply)]
        self.messages.append(Message("user", self._game.opening))

    @property
    def done(self) -> bool:
        return self.status != "running"

    def step(self, reply: Reply | str, result: Result | None = None) -> Turn:
        """`result` is for a reply that has been scored already, with its batch."""
        if self.done or self._closed:
            raise InputError("This episode has ended. Start a new one to play on.")
        if isinstance(reply, str):
            reply = Reply(reply)
        text = clean_reply(reply.text)
        tokens = self.settings.counter.count(text) if reply.tokens is None else reply.tokens
        try:
            result = result or self._game.step(text, tokens)
        except ScoringError as error:
            result = Result(reward=None, outcome="error", why=str(error))
        result = self._less_for_length(result, tokens)
        turn = Turn(text, tokens, reply.cut_off or tokens > self.limits.tokens, result)
        self.turns.append(turn)
        if turn.over_limit and self.env.cuts_off:
            text = self.settings.counter.cut(text, self.limits.tokens)
        self.messages.append(Message("assistant", text, reply.token_ids, reply.logprobs))
        if result.outcome is not None:
            self.status = "terminated"
        elif len(self.turns) >= self.limits.turns:
            self.status = "truncated"
        if self.done:
            self.close()
        else:
            self.messages.append(Message("user", result.observation))
        return turn

    def _less_for_length(self, last: Result, tokens: int) -> Result:
        """A wrong episode loses nothing, or saying nothing would come to pay."""
        weight = self.settings.length_weight
        if not weight or last.reward is None or last.outcome not in ("correct", "scored"):
            return last
        earned = last.reward + sum(turn.result.reward or 0.0 for turn in self.turns)
        tokens += sum(turn.tokens for turn in self.turns)
        cost = weight * abs(earned) * tokens / (tokens + HALF_COST_TOKENS)
        components = {**last.components, "length": -cost}
        return replace(last, reward=last.reward - cost, components=components)

    def feedback(self) -> Sequence[Block]:
        return self._game.feedback()

    def score(self) -> Score:
        results = [turn.result for turn in self.turns]
        rewards = [result.reward for result in results if result.reward is not None]
        components: Counter[str] = Counter()
        for result in results:
            components.update(result.components)
        why = results[-1].why if results else "No reply has been played."
        overran = results and self.turns[-1].over_limit and results[-1].format_error
        if overran and not self.env.cuts_off:  # those games say so themselves
            limit = self.limits.tokens
            why = f"The reply passed the limit of {limit} tokens, where a model is cut off. {why}"
        if self.status == "truncated":
            why = f"The turn limit of {self.limits.turns} was reached: {why[:1].lower()}{why[1:]}"
        unended = "truncated" if self.status == "truncated" else "unfinished"
        return Score(
            reward=sum(rewards, 0.0) if len(rewards) == len(results) else None,
            outcome=(results and results[-1].outcome) or unended,
            tokens=sum(turn.tokens for turn in self.turns),
            components=dict(components),
            why=why,
            status=self.status,
            turns=tuple(self.turns),
            metrics=self._game.metrics(),
        )

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._game.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def clean_reply(text: str) -> str:
    """The reply as it is scored and saved. An oversized one is refused."""
    if len(text) > MAX_REPLY_CHARACTERS:
        raise InputError(f"A reply may have {MAX_REPLY_CHARACTERS:,} characters. Shorten this one.")
    return encodable(text)


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, DECIMALS) + 0.0  # adding 0.0 drops a -0.0
