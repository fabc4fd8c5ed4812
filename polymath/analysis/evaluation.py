"""Play a policy on held-out tasks. An evaluation is just its saved episodes."""

import random
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

from polymath.analysis.records import to_record
from polymath.core.environment import Environment, T
from polymath.core.episode import Episode
from polymath.core.loop import OnText, Policy, play
from polymath.core.task import MAX_TOKEN_LIMIT, Difficulty, Settings, Split
from polymath.errors import InputError
from polymath.runs.storage import Row

# "task" is the environment's own prompt. "plain" asks for no format, where the game can be played
# without one. "brief" is the plainest prompt that there is, with BE_BRIEF added.
Prompt = Literal["task", "plain", "brief"]

BE_BRIEF = "Be brief."
BATCH = 32
_ROOM_TO_FINISH = 3  # times the token limit, for a model that was not told of any


def held_out(
    env: Environment[T],
    split: Split,
    count: int,
    seed: int = 0,
    difficulty: Difficulty | None = None,
) -> list[T]:
    """Up to `count` tasks. A fact is reworded only after every fact has been asked once."""
    tasks = [task for task in env.tasks(split) if difficulty in (None, task.difficulty)]
    if not tasks:
        which = f"{difficulty} tasks" if difficulty else "tasks"
        raise InputError(
            f"The {split} split has no {which}. Add tasks, or pick another difficulty."
        )
    random.Random(seed).shuffle(tasks)
    asked: Counter[str] = Counter()

    def times_asked(task: T) -> int:
        asked[task.topic or task.id] += 1
        return asked[task.topic or task.id]

    return sorted(tasks, key=times_asked)[:count]


def evaluate(
    env: Environment[T],
    policy: Policy,
    tasks: Sequence[T],
    settings: Settings,
    prompt: Prompt = "task",
    on_text: OnText | None = None,
    batch: int | None = None,
) -> Iterator[list[Row]]:
    """Saved episodes in the tasks' order, a batch at a time. Raise in `on_text` to cancel."""
    if prompt == "plain" and env.plain_instructions is None:
        raise InputError(f"{env.name} cannot be played without its format. Use another prompt.")
    settings = replace(settings, counter=policy.counter)
    format_asked = prompt == "task" or env.plain_instructions is None
    if prompt != "task":
        text = env.instructions if format_asked else env.plain_instructions
        brief = f"{text} {BE_BRIEF}".strip()
        settings = replace(settings, instructions=brief if prompt == "brief" else text)
    # Long conversations go fewer at a time, which bounds their cache and what a kill loses.
    batch = batch or (BATCH // 2 if env.multi_turn else BATCH)
    for start in range(0, len(tasks), batch):
        episodes = [
            Episode(env, task, settings if format_asked else _with_room(env, task, settings))
            for task in tasks[start : start + batch]
        ]
        began = time.perf_counter()
        play(episodes, policy, on_text)
        seconds = (time.perf_counter() - began) / len(episodes)
        yield [
            {
                **to_record(episode, policy.name),
                "prompt": prompt,
                "format_asked": format_asked,
                "correct_any_format": correct_any_format(episode),
                "seconds": round(seconds, 4),
            }
            for episode in episodes
        ]


def reformatted(played: Episode[T]) -> Episode[T]:
    """The same episode again, with each reply put into the form that the game reads."""
    env = played.env
    with Episode(env, played.task, played.settings) as again:
        for turn in played.turns:
            if not again.done:
                again.step(env.reformat(again, turn.reply) if env.reformat else turn.reply)
    return again


def correct_any_format(episode: Episode[Any]) -> bool | None:
    score = episode.score()
    if score.format_error and not score.correct:
        score = reformatted(episode).score()
    return None if score.reward is None else score.correct


def _with_room(env: Environment[T], task: T, settings: Settings) -> Settings:
    room = min(MAX_TOKEN_LIMIT, _ROOM_TO_FINISH * env.limits(task).tokens)
    return replace(settings, token_limit=settings.token_limit or room)
