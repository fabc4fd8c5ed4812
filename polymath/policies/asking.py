"""Ask a player questions that nobody scores, where one failure must not lose the other replies."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from polymath.core.environment import Environment, Result
from polymath.core.episode import Episode, Reply
from polymath.core.loop import Policy
from polymath.core.task import Settings, Task
from polymath.errors import InputError, PolicyError
from polymath.policies.endpoint import EndpointPolicy
from polymath.policies.resolve import load_policy

LONGEST_REPLY = 1024  # tokens

UNSCORED: Environment[Task] = Environment(
    name="request",
    tasks=lambda split: (),
    reward=lambda *_: Result(reward=0, outcome="scored", why=""),
)


def load_model_policy(spec: str) -> Policy:
    if not spec.startswith(("openai:", "hf:", "run:")):
        raise InputError(f"{spec!r:.40} names no model. Use openai:MODEL@URL, hf:ID or run:DIR.")
    return load_policy(spec, UNSCORED, own_prompt=False)


def without_secrets(spec: str) -> str:
    """A URL may hold a key, before its host or in its query."""
    model, at, url = spec.partition("@http")
    if not at:
        return spec
    parts = urlsplit(f"http{url}")
    safe = parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="")
    return f"{model}@{safe.geturl()}"


def request(system: str, question: str) -> Episode[Task]:
    settings = Settings(instructions=system, token_limit=LONGEST_REPLY)
    return Episode(UNSCORED, Task(id="request", question=question), settings)


def ask_each(
    policy: Policy,
    episodes: Sequence[Episode[Any]],
    on_reply: Callable[[int, Reply | PolicyError], None],
) -> None:
    """A reply that ran into its limit is marked as cut off."""
    if isinstance(policy, EndpointPolicy):
        policy.reply_each(episodes, on_reply)
        return
    try:
        replies = policy.reply(episodes)
    except PolicyError as error:  # such as one question that is too long for it
        if len(episodes) == 1:
            on_reply(0, error)
            return
        half = len(episodes) // 2
        ask_each(policy, episodes[:half], on_reply)
        ask_each(policy, episodes[half:], lambda place, reply: on_reply(half + place, reply))
        return
    for place, (episode, reply) in enumerate(zip(episodes, replies, strict=True)):
        cut_off = policy.counter.count(reply.text) > episode.limits.tokens
        on_reply(place, replace(reply, cut_off=cut_off))
