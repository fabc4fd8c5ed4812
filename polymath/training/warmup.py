"""A short supervised warm-up. Without it no reply parses, so GRPO has nothing to prefer."""

import logging
import math
import random
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from polymath.analysis.evaluation import BATCH, reformatted
from polymath.core.episode import Episode, Message
from polymath.core.loop import play, replayed, scripted
from polymath.core.task import Task
from polymath.engine.chat import Transcript
from polymath.errors import InputError
from polymath.grading.judge import KeywordJudge
from polymath.runs.storage import Row
from polymath.training.job import Job

_RAMP_STEPS = 3
# With fewer correct answers of its own than this, the model is shown gold ones for the rest.
_FEWEST_OWN_ANSWERS = 8
_SENTENCE_END = re.compile(r"(?:(?<=\w\w[.!])|(?<=\.[\"”]))(?=\s)")
_LOG = logging.getLogger(__name__)


def warm_up(job: Job, make_examples: Callable[[Job], list[Transcript]]) -> None:
    config = job.config
    if job.place.warmup < config.warmup_steps:
        examples = make_examples(job)
        job.announce(f"Warming up on {len(examples)} examples")
        for step in range(job.place.warmup + 1, config.warmup_steps + 1):
            _train_step(job, step, _batch(examples, step, config.warmup_batch, config.seed))
    if job.place.steps == 0:
        job.learner.optimiser.state.clear()  # its moments belong to another loss


def demonstrations(job: Job) -> list[Transcript]:
    """The model's own correct answers where it can give any, since bare gold ones cost accuracy."""
    tasks = job.plan.train[: job.config.warmup_steps * job.config.warmup_batch]
    own_answers = job.env.plain_instructions is not None
    job.announce("Collecting the model's own correct answers" if own_answers else "Playing gold")
    source = _own_answers if own_answers else _gold
    rows = job.collect(job.run.demonstrations_file, tasks, lambda rest: source(job, rest))
    if own_answers and sum(row["correct"] for row in rows) < min(_FEWEST_OWN_ANSWERS, len(rows)):
        gold = (row for batch in _gold(job, tasks) for row in batch)
        rows = [row if row["correct"] else other for row, other in zip(rows, gold, strict=True)]
        job.note("The model gave too few correct answers of its own, so gold ones filled in.")
    offline = replace(job.settings, judge=KeywordJudge())
    examples = []
    for task, row in zip(tasks, rows, strict=True):
        if row["correct"]:
            episode = replayed(job.env, task, row["replies"], offline)
            examples.append(job.model.base.chat.encode(episode.messages))
    if not examples:
        raise InputError(
            "No correct reply fits the token limit, so there is nothing to warm up on. "
            "Start a run with a higher --token-limit."
        )
    return examples + _reply_starts(job, tasks)


def _reply_starts(job: Job, tasks: Sequence[Task]) -> list[Transcript]:
    if job.env.reply_start is None:
        return []
    starts = []
    for task in tasks:
        with Episode(job.env, task, job.settings) as episode:
            begun = Message("assistant", job.env.reply_start(task))
            whole = job.model.base.chat.encode([*episode.messages, begun])
        starts.append(Transcript(whole.ids[:-1], whole.mask[:-1]))  # without the end token
    return starts


def _gold(job: Job, tasks: Sequence[Task]) -> Iterator[list[Row]]:
    offline = replace(job.settings, judge=KeywordJudge())
    episodes = [Episode(job.env, task, offline) for task in tasks]
    play(episodes, scripted(job.env))
    yield [_demonstration(episode, "gold") for episode in episodes]


def _own_answers(job: Job, tasks: Sequence[Task]) -> Iterator[list[Row]]:
    policy = job.policy()  # the adapter is still zero, so this is the base model
    plain = replace(job.settings, judge=KeywordJudge(), instructions=job.env.plain_instructions)
    for start in range(0, len(tasks), BATCH):
        episodes = [Episode(job.env, task, plain) for task in tasks[start : start + BATCH]]
        play(episodes, policy)
        yield [_demonstration(_first_correct_start(episode), "own") for episode in episodes]


def _first_correct_start(played: Episode[Task]) -> Episode[Task]:
    """The fewest whole sentences of a reply that are right. A small model rambles on after them."""
    env, text = played.env, played.turns[0].reply
    for end in _SENTENCE_END.finditer(text):
        start = reformatted(replayed(env, played.task, [text[: end.start()]], played.settings))
        if start.score().correct:
            return start
    return reformatted(played)


def _demonstration(episode: Episode[Task], source: str) -> Row:
    score = episode.score()
    return {
        "task": episode.task.id,
        "source": source,
        "replies": [turn.reply for turn in episode.turns],
        "correct": score.correct and not score.cut_short,
    }


def _batch(examples: Sequence[Transcript], step: int, size: int, seed: int) -> list[Transcript]:
    """A step's share of the examples, which are shuffled anew for each pass over them."""
    batch = []
    for drawn in range((step - 1) * size, step * size):
        epoch, place = divmod(drawn, len(examples))
        order = random.Random(f"{seed}/warmup/{epoch}").sample(range(len(examples)), len(examples))
        batch.append(examples[order[place]])
    return batch


def _train_step(job: Job, step: int, batch: Sequence[Transcript]) -> None:
    config, learner, began = job.config, job.learner, time.perf_counter()
    loss = learner.imitate(batch, config.token_budget)
    decay = 0.55 + 0.45 * math.cos(math.pi * (step - 1) / config.warmup_steps)
    learner.set_learning_rate(config.warmup_learning_rate * min(1, step / _RAMP_STEPS) * decay)
    job.begin_update()
    learner.optimiser.step()
    seconds = time.perf_counter() - began
    _LOG.info("warm-up %d/%d  loss %.3f  %.1f s", step, config.warmup_steps, loss, seconds)
    place = replace(job.place, warmup=step)
    job.finish_update("warmup", step, place, {"loss": round(loss, 5), "seconds": round(seconds, 3)})
