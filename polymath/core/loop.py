"""The one loop in which players meet episodes."""

import random
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from polymath.core.environment import BatchReward, Environment, Script, T
from polymath.core.episode import Episode, Reply, Score, clean_reply
from polymath.core.task import Settings
from polymath.grading.tokens import TokenCounter, load_counter

# Called with an episode's place in the batch and its reply so far. Raise in it to cancel.
OnText = Callable[[int, str], None]

CONCURRENT_VERDICTS = 8


class Policy(Protocol):
    """A batched player. A model reads only an episode's `messages` and `limits`."""

    @property
    def name(self) -> str:
        """Who is playing, for a person: it names the model, or says "scripted"."""

    @property
    def counter(self) -> TokenCounter:
        """The tokenizer that its replies are counted with."""

    def reply(self, episodes: Sequence[Episode[Any]], on_text: OnText | None = None) -> list[Reply]:
        """The next reply in each episode, in order."""


@dataclass(frozen=True)
class ScriptedPolicy:
    name: str
    script: Script[Any]
    rng: random.Random = field(default_factory=lambda: random.Random(0))
    counter: TokenCounter = field(default_factory=load_counter)

    def reply(self, episodes: Sequence[Episode[Any]], on_text: OnText | None = None) -> list[Reply]:
        replies = [Reply(self.script(episode, self.rng)) for episode in episodes]
        if on_text:
            for place, reply in enumerate(replies):
                on_text(place, reply.text)
        return replies


def prompted_for(policy: Policy, env: Environment[T]) -> Environment[T]:
    """A model that was trained under its own prompt brings that prompt with it."""
    prompted: Callable[[Environment[T]], Environment[T]] | None = getattr(policy, "prompted", None)
    return prompted(env) if prompted else env


def advance(
    episodes: Sequence[Episode[Any]], policy: Policy, on_text: OnText | None = None
) -> None:
    """Play one turn of every episode that is still running."""
    places = [place for place, episode in enumerate(episodes) if not episode.done]
    running = [episodes[place] for place in places]
    for episode in running:
        if not episode.turns and (env := prompted_for(policy, episode.env)) is not episode.env:
            episode.restart(env)
    relay = (lambda row, text: on_text(places[row], text)) if on_text else None
    replies = policy.reply(running, relay) if running else []
    step_all(running, replies)


def step_all(episodes: Sequence[Episode[Any]], replies: Sequence[Reply]) -> None:
    """The episodes are of one environment."""
    if episodes and isinstance(reward := episodes[0].env.reward, BatchReward):
        clean = [replace(reply, text=clean_reply(reply.text)) for reply in replies]
        results = reward.score([one.task for one in episodes], clean, episodes[0].settings)
        list(map(Episode.step, episodes, replies, results))
    elif len(episodes) > 1 and episodes[0].settings.judge.remote:
        with ThreadPoolExecutor(CONCURRENT_VERDICTS) as pool:
            list(pool.map(Episode.step, episodes, replies))
    else:
        for episode, reply in zip(episodes, replies, strict=True):
            episode.step(reply)


def play(
    episodes: Sequence[Episode[Any]], policy: Policy, on_text: OnText | None = None
) -> list[Score]:
    """Play every episode to its end."""
    try:
        while not all(episode.done for episode in episodes):
            advance(episodes, policy, on_text)
    finally:
        for episode in episodes:
            episode.close()
    return [episode.score() for episode in episodes]


def replay(
    env: Environment[T], task: T, replies: Iterable[str], settings: Settings | None = None
) -> Score:
    """Score saved replies. Those that come after the episode's end are not played."""
    return replayed(env, task, replies, settings).score()


def replayed(
    env: Environment[T], task: T, replies: Iterable[str], settings: Settings | None = None
) -> Episode[T]:
    with Episode(env, task, settings) as episode:
        for reply in replies:
            if episode.done:
                break
            episode.step(reply)
    return episode


def scripted(env: Environment[Any], name: str = "gold", seed: int = 0) -> ScriptedPolicy:
    return ScriptedPolicy(f"scripted player “{name}”", env.players[name], random.Random(seed))
