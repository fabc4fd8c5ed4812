"""About a minute with the base model, on training tasks: what it can do, and how fast."""

import heapq
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import psutil
from pydantic import TypeAdapter, ValidationError

from polymath.core.environment import Environment
from polymath.core.episode import Episode, Score
from polymath.core.loop import play, scripted
from polymath.core.prompting import THINKING_TOKENS
from polymath.core.task import MAX_TOKEN_LIMIT, Settings, Task
from polymath.engine.chat import Transcript
from polymath.engine.hardware import best_device
from polymath.engine.model import Model
from polymath.errors import SettingError
from polymath.files.record import Note
from polymath.policies.local import LocalPolicy
from polymath.results.evaluation import batch_size, held_out
from polymath.results.prompts import prompted
from polymath.runs.presets import CPU_MODEL, GPU_MODEL, LARGER_CPU_MODEL
from polymath.runs.recipe import Recipe
from polymath.runs.storage import Row
from polymath.training.advantages import has_signal
from polymath.training.context import within_context
from polymath.training.demonstrations import SAMPLES, SAMPLING_TEMPERATURE
from polymath.training.learner import Learner, trainable
from polymath.training.shorten.intake import Intake
from polymath.training.working import worked

_MINUTES_FOR_THE_LARGER = 15
_TIMES_AS_SLOW, _PASSES_FOR_THE_LARGER = 2.8, 4  # of the larger CPU model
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
    parameters: int
    # The base model, greedy.
    tasks: int
    accuracy: float | None  # where rows have answers
    mean_tokens: float
    hit_limit: float
    limit: int
    # Groups of samples, after brief examples. There are none where the answers are all it needs.
    groups: int
    signal: float | None  # the share of them whose rewards differ
    solved: float | None  # the share with a right reply
    can_start: bool  # from its own replies
    learnable: bool
    token_limit: int  # for the comparison
    training_token_limit: int
    # What things cost here.
    seconds_a_base_reply: float
    seconds_a_brief_reply: float
    seconds_a_group: float
    seconds_an_example: float  # to learn from
    memory_mb: int


def choose(intake: Intake, config: Recipe, tell: Note) -> tuple[Probe, Model]:
    """The model that suits the file and the minutes, or a larger one if that cannot learn."""
    names = [config.model] if config.model else _candidates(intake, config.minutes or 0)
    for name in names:
        tell(f"Probing {name}")
        loaded = None  # so that two models are never held at once
        found, loaded = probe(intake, name, config, tell)
        tell(_findings(found))
        if found.learnable and not _has_time_for_a_larger(intake, found, config.minutes or 0):
            break
    assert loaded is not None
    return found, loaded


def given(saved: Row, config: Recipe) -> tuple[Probe, Model]:
    """From a dry run's JSON."""
    try:
        found = TypeAdapter(Probe).validate_python(saved)
    except ValidationError:
        raise SettingError("probe", "must be what --dry-run --json printed.") from None
    if config.model not in (None, found.model):
        raise SettingError("probe", f"is of another model, {found.model}.")
    return found, trainable(found.model, config)


def _candidates(intake: Intake, minutes: float) -> list[str]:
    if best_device().startswith("cuda"):
        return [GPU_MODEL]
    if minutes >= _MINUTES_FOR_THE_LARGER and not intake.has_fixed_form:
        return [LARGER_CPU_MODEL]
    return [CPU_MODEL, LARGER_CPU_MODEL]


def _has_time_for_a_larger(intake: Intake, found: Probe, minutes: float) -> bool:
    a_pass = len(intake.env.tasks("train")) * found.seconds_an_example * _TIMES_AS_SLOW
    return (
        minutes >= 2 * _MINUTES_FOR_THE_LARGER and 60 * minutes >= _PASSES_FOR_THE_LARGER * a_pass
    )


def _findings(found: Probe) -> str:
    merit = "answers" if found.accuracy is None else f"is right on {found.accuracy:.0%}"
    said = (
        f"On {found.tasks} training tasks it {merit} at {found.mean_tokens:.0f} tokens, and "
        f"{found.hit_limit:.0%} of its replies hit the limit of {found.limit}."
    )
    if found.groups:
        said += (
            f" Of {found.groups} groups sampled after brief examples, {found.signal:.0%} have "
            "rewards that differ."
        )
    return f"{said} The token limit will be {found.token_limit}."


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

    gold, longest = episodes, 0  # where there is none, the base model's replies stand in for it
    if env.has_gold:
        gold = _targets(intake, tasks, settings)
        longest = max(one.score().tokens for one in _targets(intake, _wordiest(env), settings))
    references = [episode.score().tokens for episode in gold]

    began, groups = time.perf_counter(), list[list[Score]]()
    limit = _FIRST_SAMPLING_LIMIT if intake.needs_working else _room(references)
    limit = base_limit if env.thinking else limit
    if intake.needs_working or not intake.teaches_itself:
        terms = replace(settings, token_limit=limit)
        groups, limit = _sample_groups(intake, model, tasks, terms, seed)
    group_seconds = (time.perf_counter() - began) / max(1, len(groups))
    solved = fmean(map(_solved, groups)) if groups else None

    right = [s.tokens for group in groups for s in group if s.correct and not s.cut_short]
    brief = max(fmean(right) if intake.needs_working and right else 0, fmean(references))
    limit = max(limit, _room([longest]))
    transcripts = [model.base.chat.transcript(episode) for episode in gold]
    asked = fmean(transcript.prompt_length for transcript in transcripts)
    said = fmean(score.tokens for score in base)
    hit_limit = fmean(score.cut_short for score in base)
    seconds_a_token = _time_learning(model, transcripts)
    # The base model gets room for twice its longest right reply, and more if it often runs out.
    token_limit = max(_room([s.tokens for s in base if s.correct] or [base_limit // 2]), limit)
    token_limit = max(token_limit, 2 * base_limit if hit_limit > 0.5 else _room([round(said)]))
    token_limit = max(token_limit, _FIRST_SAMPLING_LIMIT)
    can_start = (solved or 0) >= _ENOUGH_SOLVED
    return Probe(
        model=name,
        parameters=model.base.network.num_parameters(),
        tasks=len(base),
        accuracy=fmean(score.correct for score in base) if env.has_gold else None,
        mean_tokens=said,
        hit_limit=hit_limit,
        limit=base_limit,
        groups=len(groups),
        signal=fmean(map(has_signal, groups)) if groups else None,
        solved=solved,
        can_start=can_start,
        learnable=can_start or intake.teaches_itself,
        token_limit=token_limit,
        # A hard problem needs the room that the base model's right replies took.
        training_token_limit=token_limit if intake.needs_working else limit,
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
        if solved >= max(_FEWEST_SOLVED, _CLEARLY_ENOUGH * len(groups)):
            break
    return groups, limit


def _targets(intake: Intake, tasks: Sequence[Task], settings: Settings) -> list[Episode[Task]]:
    """The longest replies that the file offers to learn from."""
    roomy = intake.opened.offline(replace(settings, token_limit=MAX_TOKEN_LIMIT))
    gold = [Episode(intake.env, task, roomy) for task in tasks]
    play(gold, scripted(intake.env))
    return [worked(intake.env, one, roomy) for one in gold] if intake.has_working else gold


def _wordiest(env: Environment[Any]) -> list[Task]:
    def characters(task: Task) -> int:
        return len(env.answer_key(task)) + len(task.working) + len(getattr(task, "solution", ""))

    return heapq.nlargest(_BASE_TASKS, [*env.tasks("train"), *env.tasks("validation")], characters)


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
