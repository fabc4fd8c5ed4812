"""One OpenEnv connection, playing through the same episode as everyone else."""

import contextlib
import random
import threading
import uuid
from typing import Any

from openenv.core.env_server import interfaces, types
from pydantic import Field

from polymath import __version__
from polymath.core.environment import Environment
from polymath.core.episode import Episode
from polymath.core.task import DIFFICULTIES, SPLITS, Settings, Task
from polymath.errors import InputError
from polymath.serving.load import LONG, LONG_TEXTS, check_visitors_text

_SETTINGS = ("rules", "token_limit", "turn_limit")
_CHOICES = ("task", "split", "difficulty")
# Tasks and the tokenizer are made on first use, and a burst would make them in every thread.
_RESETTING = threading.Lock()


class ReplyAction(types.Action):
    # Checked in `step`: a validator's error would end the connection.
    reply: str = Field(description="The player's whole reply, as raw text")


class TurnObservation(types.Observation):
    text: str = Field(description="The task after a reset, then the answer to the last reply")
    instructions: str = Field(description="The system prompt")
    task: str = Field(description="The task's id")
    token_limit: int
    turns_left: int
    score: dict[str, Any] | None = Field(description="The score line, once the episode has ended")


class EpisodeState(types.State):
    task: str | None = None
    status: str = "ready"


class Connection(interfaces.Environment[ReplyAction, TurnObservation, EpisodeState]):
    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self, env: Environment[Any], shared: bool = False) -> None:
        """On a `shared` server, whoever connects is a visitor."""
        super().__init__()
        self._env, self._shared = env, shared
        self._episode: Episode[Any] | None = None
        self._episode_id: str | None = None

    def reset(
        self, seed: int | None = None, episode_id: str | None = None, **options: Any
    ) -> TurnObservation:
        options = {name: value for name, value in options.items() if value is not None}
        if unknown := sorted(set(options) - {*_CHOICES, *_SETTINGS}):
            known = ", ".join(("seed", *_CHOICES, *_SETTINGS))
            raise InputError(f"Unknown reset option {unknown[0]!r:.40}. Use {known}.")
        with _RESETTING:
            settings = Settings(**{n: options.pop(n) for n in _SETTINGS if n in options})
            episode = Episode(self._env, self._choose(seed, **options), settings)
        self.close()
        self._episode, self._episode_id = episode, str(episode_id or uuid.uuid4())
        return _observe(episode, episode.messages[-1].content, None)

    def step(
        self, action: ReplyAction, timeout_s: float | None = None, **_: Any
    ) -> TurnObservation:
        if self._episode is None:
            raise InputError("Reset first. An episode lasts only within one connection to /ws.")
        if self._shared:
            check_visitors_text(len(action.reply))
        with LONG_TEXTS if len(action.reply) > LONG else contextlib.nullcontext():
            result = self._episode.step(action.reply).result
        return _observe(self._episode, result.observation, result.reward)

    @property
    def state(self) -> EpisodeState:
        if (episode := self._episode) is None:
            return EpisodeState()
        return EpisodeState(
            episode_id=self._episode_id,
            step_count=len(episode.turns),
            task=episode.task.id,
            status=episode.status,
        )

    def get_metadata(self) -> types.EnvironmentMetadata:
        env = self._env
        return types.EnvironmentMetadata(
            name=env.name, description=env.summary, version=__version__
        )

    def close(self) -> None:
        if self._episode:
            self._episode.close()

    def _choose(
        self, seed: object, task: object = None, split: Any = "train", difficulty: object = None
    ) -> Task:
        if seed is not None and type(seed) is not int:
            raise InputError("The seed must be a whole number.")
        if task is not None:
            named: Task = self._env.find_task(task)
            return named
        if split not in SPLITS or difficulty not in (None, *DIFFICULTIES):
            raise InputError(
                f"Use a split from {', '.join(SPLITS)}, and a difficulty from "
                f"{', '.join(DIFFICULTIES)}."
            )
        tasks: list[Task] = [
            t for t in self._env.tasks(split) if difficulty in (None, t.difficulty)
        ]
        if not tasks:
            raise InputError(f"The {split} split has no such tasks. Pick another difficulty.")
        return random.Random(seed).choice(tasks)


def _observe(episode: Episode[Any], text: str, reward: float | None) -> TurnObservation:
    return TurnObservation(
        text=text,
        instructions=episode.messages[0].content,
        task=episode.task.id,
        token_limit=episode.limits.tokens,
        turns_left=0 if episode.done else episode.limits.turns - len(episode.turns),
        # Its explanations can give hidden parts away, so it waits for the end.
        score=episode.score().to_json() if episode.done else None,
        reward=reward,
        done=episode.done,
    )
