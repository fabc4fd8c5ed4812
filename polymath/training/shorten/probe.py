"""About a minute with the base model, on training tasks: what it can do, and how fast."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import psutil

from polymath.core.episode import Episode, Score
from polymath.core.loop import play, scripted
from polymath.core.prompting import THINKING_TOKENS
from polymath.core.task import MAX_TOKEN_LIMIT, Settings, Task
from polymath.engine.chat import Transcript
from polymath.engine.model import Model
from polymath.files.record import Note
from polymath.policies.local import LocalPolicy
from polymath.results.evaluation import batch_size, held_out
from polymath.results.prompts import prompted
from polymath.runs.recipe import Recipe
from polymath.training.advantages import has_signal
from polymath.training.context import within_context
from polymath.training.demonstrations import SAMPLES, SAMPLING_TEMPERATURE
from polymath.training.learner import Learner, trainable
from polymath.training.shorten.intake import Intake

_BASE_TASKS = 16
_BASE_LIMIT = 256
_GROUPS_AT_ONCE, _MOST_GROUPS = 8, 40
_FIRST_SAMPLING_LIMIT, _MOST_SAMPLING_LIMIT = 64, 512
_ENOUGH_SOLVED = 0.15  # the share of tasks with a right sample, from which there is a start
_CLEARLY_ENOUGH, _FEWEST_SOLVED = 0.25, 2
_TRAINER_BYTES = 200e6  # TRL and its imports, the optimiser and the checkpoints


@dataclass(frozen=True)
class Probe:
    model: str
    # The base model, greedy.
    tasks: int
    accuracy: float | None  # where rows have answers
    mean_tokens: float
    hit_limit: float
    limit: int
    # Groups of samples, after brief examples.
    groups: int
    signal: float  # the share of them whose rewards differ
    solved: float  # the share with a right reply
    learnable: bool
    token_limit: int  # for the comparison
    training_token_limit: int
    # What things cost here.
    seconds_a_base_reply: float
    seconds_a_brief_reply: float
    seconds_a_group: float
    seconds_an_example: float  # to learn from
    memory_mb: int


def probe(intake: Intake, name: str, config: Recipe, tell: Note) -> tuple[Probe, Model]:
    """With the loaded model, which a run that follows will share."""
    env, seed, model = intake.env, config.seed, trainable(name, config)
    model.sampler()  # packs the weights, which is no part of a reply's time
    settings = replace(intake.opened.settings, counter=model.base.counter)
    base_limit = THINKING_TOKENS if env.thinking else _BASE_LIMIT
    room = max(_MOST_SAMPLING_LIMIT, base_limit)
    env = within_context(env, model, settings, ["examples"], lambda task: room, tell)
    intake = replace(intake, opened=replace(intake.opened, env=env))
    tasks = held_out(env, "train", _MOST_GROUPS, seed)

    began = time.perf_counter()
    limited = prompted(env, "options", replace(settings, token_limit=base_limit))
    episodes = [Episode(env, task, limited) for task in tasks[:_BASE_TASKS]]
    base = play(episodes, LocalPolicy(name, model))
    base_seconds = (time.perf_counter() - began) / len(base)

    gold = episodes  # where there is none, the base model's replies stand in for its size
    if env.has_gold:
        gold = [Episode(env, task, settings) for task in tasks]
        play(gold, scripted(env))
    references = [episode.score().tokens for episode in gold]

    began = time.perf_counter()
    limit = _FIRST_SAMPLING_LIMIT if intake.needs_working else _room(references)
    limit = base_limit if env.thinking else limit
    groups, limit = _sample_groups(intake, model, tasks, replace(settings, token_limit=limit), seed)
    group_seconds = (time.perf_counter() - began) / len(groups)
    solved = fmean(map(_solved, groups))

    right = [s.tokens for group in groups for s in group if s.correct and not s.cut_short]
    brief = fmean(right if intake.needs_working and right else references)
    transcripts = [model.base.chat.transcript(episode) for episode in gold]
    asked = fmean(transcript.prompt_length for transcript in transcripts)
    said = fmean(score.tokens for score in base)
    hit_limit = fmean(score.cut_short for score in base)
    seconds_a_token = _time_learning(model, transcripts)
    # The base model gets room for twice its longest right reply, and more if it often runs out.
    token_limit = max(_room([s.tokens for s in base if s.correct] or [base_limit // 2]), limit)
    token_limit = max(token_limit, 2 * base_limit if hit_limit > 0.5 else _room([round(said)]))
    return Probe(
        model=name,
        tasks=len(base),
        accuracy=fmean(score.correct for score in base) if env.has_gold else None,
        mean_tokens=said,
        hit_limit=hit_limit,
        limit=base_limit,
        groups=len(groups),
        signal=fmean(map(has_signal, groups)),
        solved=solved,
        learnable=solved >= _ENOUGH_SOLVED or _can_copy(intake),
        token_limit=max(token_limit, _FIRST_SAMPLING_LIMIT),
        training_token_limit=limit,
        seconds_a_base_reply=base_seconds,
        seconds_a_brief_reply=min(base_seconds, seconds_a_token * (asked + 2 * brief) / 2.5),
        seconds_a_group=group_seconds,
        seconds_an_example=seconds_a_token * (asked + brief),
        memory_mb=_memory_mb(model, batch_size(LocalPolicy(name, model), env) * (asked + said)),
    ), model


def _sample_groups(
    intake: Intake, model: Model, tasks: Sequence[Task], settings: Settings, seed: int
) -> tuple[list[list[Score]], int]:
    """Until it is plain whether there is a start. The limit doubles while most replies hit it."""
    settings, limit = prompted(intake.env, "examples", settings), settings.token_limit or 0
    policy = LocalPolicy("probe", model, SAMPLING_TEMPERATURE, f"{seed}/probe")
    groups: list[list[Score]] = []
    for start in range(0, len(tasks), _GROUPS_AT_ONCE):
        terms, some = replace(settings, token_limit=limit), tasks[start : start + _GROUPS_AT_ONCE]
        scores = play([Episode(intake.env, t, terms) for t in some for _ in range(SAMPLES)], policy)
        groups += [scores[at : at + SAMPLES] for at in range(0, len(scores), SAMPLES)]
        solved = sum(map(_solved, groups))
        if intake.needs_working and fmean(score.cut_short for score in scores) > 0.5:
            limit = max(limit, min(2 * limit, _MOST_SAMPLING_LIMIT))
        if _can_copy(intake) or solved >= max(_FEWEST_SOLVED, _CLEARLY_ENOUGH * len(groups)):
            break
    return groups, limit


def _can_copy(intake: Intake) -> bool:
    """Whether reference answers can teach what the model does not do yet."""
    return intake.answers_can_be_learned and not intake.needs_working


def _solved(group: Sequence[Score]) -> bool:
    """With no answer to be right by, it is enough that some replies earn more, or are shorter."""
    if any(score.outcome == "scored" for score in group):
        return has_signal(group)
    return any(score.correct and not score.cut_short for score in group)


def _room(lengths: Sequence[int]) -> int:
    return min(MAX_TOKEN_LIMIT, 16 * math.ceil((2 * max(lengths) + 1) / 16))


def _time_learning(model: Model, transcripts: Sequence[Transcript]) -> float:
    """Seconds a token, over one full backward pass. The weights do not change."""
    learner = Learner(model)
    fullest = [transcripts[row] for row in max(model.batches(transcripts, None), key=len)]
    learner.imitate([Transcript(fullest[0].ids[:2], [0, 1])], None)  # packs the backward weights
    began = time.perf_counter()
    learner.imitate(fullest[:8], None)
    return (time.perf_counter() - began) / sum(len(one.ids) for one in fullest[:8])


def _memory_mb(model: Model, cached_tokens: float) -> int:
    """What the process holds after a backward pass, and the cache of a batch of replies."""
    tokens = min(cached_tokens, model.sampler().capacity or math.inf)
    cache = model.cache_bytes() * tokens if model.network.device.type == "cpu" else 0
    return round(float(psutil.Process().memory_info().rss + cache + _TRAINER_BYTES) / 1e6)
