"""Play a policy on held-out tasks. An evaluation is just its saved episodes."""

import math
import random
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

from polymath.core.environment import Environment, T
from polymath.core.episode import Episode
from polymath.core.loop import OnText, Policy, play, prompted_for
from polymath.core.task import MAX_TOKEN_LIMIT, Difficulty, Settings, Split, has_key
from polymath.errors import InputError
from polymath.results.prompts import Prompt, prompted
from polymath.results.records import to_record
from polymath.runs.storage import Row

BATCH = 32
_ROOM_TO_FINISH = 3  # times the token limit, for a model that was not told of any


def held_out(
    env: Environment[T],
    split: Split | Literal["all"],
    count: int,
    seed: int = 0,
    difficulty: Difficulty | None = None,
) -> list[T]:
    """Up to `count` tasks. A fact is reworded only after every fact has been asked once."""
    pool = env.all_tasks() if split == "all" else env.tasks(split)
    tasks = [task for task in pool if difficulty in (None, task.difficulty)]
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
    env = prompted_for(policy, env)
    settings = prompted(env, prompt, replace(settings, counter=policy.counter))
    own_prompt = prompt not in ("plain", "brief", "bare") or env.plain_instructions is None
    # Long conversations go fewer at a time, which bounds their cache and what a kill loses.
    batch = batch or batch_size(policy, env) // (2 if env.multi_turn else 1)
    for start in range(0, len(tasks), batch):
        episodes = [
            Episode(env, task, settings if own_prompt else with_room(env, task, settings))
            for task in tasks[start : start + batch]
        ]
        begin_batch(policy)
        began = time.perf_counter()
        play(episodes, policy, on_text)
        seconds = (time.perf_counter() - began) / len(episodes)
        yield [
            {
                **to_record(episode, policy.name),
                "prompt": prompt,
                "format_asked": own_prompt or env.reply_format == "plain",
                "prompt_tokens": _prompt_tokens(episode),
                "correct_any_format": correct_any_format(episode),
                "seconds": round(seconds, 4),
                **(
                    {"expected_reply": env.answer_key(episode.task)}
                    if has_key(episode.task)
                    else {}
                ),
                **({"cluster": episode.task.cluster} if episode.task.cluster else {}),
                **_confidence(episode),
            }
            for episode in episodes
        ]


def batch_size(policy: Policy, env: Environment[Any]) -> int:
    """A batch ends with its longest reply, so a player that keeps itself full gets larger ones."""
    batch = BATCH * int(getattr(policy, "processes", 1))
    if not getattr(policy, "refills", False):
        return batch
    return batch * (2 if env.multi_turn else 4)


def begin_batch(policy: Policy) -> None:
    if forget := getattr(policy, "forget_last_batch", None):
        forget()


def reformatted(played: Episode[T], env: Environment[T] | None = None) -> Episode[T]:
    """The same episode again, with each reply put into the form that the game reads."""
    env = env or played.env
    with Episode(env, played.task, played.settings) as again:
        for turn in played.turns:
            if not again.done:
                again.step(env.reformat(again, turn.reply) if env.reformat else turn.reply)
    return again


def correct_any_format(episode: Episode[Any]) -> bool | None:
    score = episode.score()
    if score.format_error and not score.correct:
        score = reformatted(episode).score()
    return score.correct if score.graded else None


def _confidence(episode: Episode[Any]) -> Row:
    """The probability of the whole reply, from a player that tells it. A broken reply has none."""
    logprobs = [logprob for message in episode.messages for logprob in message.logprobs]
    if not logprobs or len(episode.turns) > 1:
        return {}
    score = episode.score()
    return {"confidence": 0.0 if score.format_error or score.cut_short else math.exp(sum(logprobs))}


def _prompt_tokens(episode: Episode[Any]) -> int:
    """The text that stands before the first reply, without the chat template's marks."""
    opening = episode.messages[: 2 + 2 * len(episode.settings.examples)]
    return sum(episode.settings.counter.count(message.content) for message in opening)


def with_room(env: Environment[T], task: T, settings: Settings) -> Settings:
    room = min(MAX_TOKEN_LIMIT, _ROOM_TO_FINISH * env.limits(task).tokens)
    return replace(settings, token_limit=settings.token_limit or room)
