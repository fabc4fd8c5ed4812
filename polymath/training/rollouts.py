"""One step's groups: which tasks they get, and what they say about the policy."""

import logging
import math
import random
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, pstdev
from typing import Any

from polymath.core.curriculum import TaskPool
from polymath.core.episode import Episode, Score
from polymath.core.loop import play
from polymath.core.task import MAX_TOKEN_LIMIT
from polymath.results.records import to_record
from polymath.runs.storage import Row, write_lines
from polymath.training.checkpoints import Place
from polymath.training.job import Job
from polymath.training.replay import under_strict_rules
from polymath.training.rewards import ZERO_ADVANTAGE, group_rewards, has_signal, less_for_length

# With `tighten`: the token limit as a multiple of the final one, and the accuracy that ends it.
# With `tighten_to`, the limit falls by the same shares of the way.
TIGHTENING = ((2.0, 0.5), (1.5, 0.5), (1.25, 0.5), (1.0, None))
_LOG = logging.getLogger(__name__)


@dataclass(frozen=True)
class Rollout:
    episodes: list[Episode[Any]]  # group after group
    scores: list[Score]
    batch: dict[int, float | None]  # the rows to learn from, with their rewards
    entropy: float
    tokens_sampled: int
    began: float  # by `time.perf_counter`
    seconds: float


def sample_groups(job: Job, pool: TaskPool) -> Rollout:
    """Groups of equal rewards teach nothing, so others are drawn in their place, if asked."""
    config, size = job.config, job.config.group_size
    step, began = job.place.steps + 1, time.perf_counter()
    rng = random.Random(f"{config.seed}/tasks/{step}")
    policy = job.team_policy(config.temperature, f"sampling/{step}")
    episodes: list[Episode[Any]] = []
    scores: list[Score] = []
    groups: list[list[float | None]] = []
    rewards_of = less_for_length if config.own_reward else group_rewards
    for _ in range(1 + config.redraws):
        wanted = config.groups - sum(map(has_signal, groups))
        drawn = [episode for _ in range(wanted) for episode in _draw_group(job, pool, rng)]
        episodes += drawn
        scores += play(drawn, policy)
        starts = range(size * len(groups), len(scores), size)
        groups += [rewards_of(scores[at : at + size], config.length_weight) for at in starts]
    kept = sorted(range(len(groups)), key=lambda at: not has_signal(groups[at]))[: config.groups]
    return Rollout(
        episodes,
        scores,
        {at * size + row: groups[at][row] for at in sorted(kept) for row in range(size)},
        policy.mean_entropy,
        policy.tokens_sampled,
        began,
        time.perf_counter() - began,
    )


def _draw_group(job: Job, pool: TaskPool, rng: random.Random) -> list[Episode[Any]]:
    task = pool.draw(job.env.curriculum[job.place.curriculum.phase].mix, rng)
    settings = replace(job.training_settings, progress=(job.place.steps, max(1, job.config.steps)))
    if job.config.tighten or job.config.tighten_to:
        own = settings.token_limit or job.env.limits(task).tokens
        first, final = (own, job.config.tighten_to) if job.config.tighten_to else (2 * own, own)
        to_go = TIGHTENING[job.place.tightening.phase][0] - 1
        limit = math.ceil(final + (first - final) * to_go)
        settings = replace(settings, token_limit=min(limit, first, MAX_TOKEN_LIMIT))
    return [Episode(job.env, task, settings) for _ in range(job.config.group_size)]


def finish_step(
    job: Job,
    rollout: Rollout,
    advantages: Sequence[float],
    loss: float,
    sampler_gap: float | None = None,
) -> Row:
    """Save what the step sampled and measured, once its update has been made."""
    step, size = job.place.steps + 1, job.config.group_size
    metrics: Row = {
        **_measure(rollout, advantages, size),
        "phase": job.place.curriculum.phase + 1,
        "loss": round(loss, 6),
        **({} if sampler_gap is None else {"sampler_gap": round(sampler_gap, 5)}),
        "sampling_seconds": round(rollout.seconds, 3),
        "seconds": round(time.perf_counter() - rollout.began, 3),
    }
    if job.config.rules != "strict":
        metrics["strict_accuracy"] = _mean(under_strict_rules(e).correct for e in rollout.episodes)
    name = f"{job.model.base.name} in training"
    records = (
        {**to_record(episode, name), "group": row // size, "advantage": round(advantage, 5)}
        for row, (episode, advantage) in enumerate(zip(rollout.episodes, advantages, strict=True))
    )
    write_lines(job.run.episodes_file(step), records)
    of = "" if job.config.time_limit or job.config.minutes else f"/{job.config.steps}"
    _LOG.info("%s %d%s  %s", job.config.method, step, of, _progress(metrics))
    job.finish_update(job.config.method, step, _place_after(job, rollout), metrics)
    return metrics


def _progress(metrics: Row) -> str:
    if metrics["reward"] is None:
        return "no episode could be scored"
    accuracy = "" if metrics["accuracy"] is None else f"  accuracy {metrics['accuracy']:.0%}"
    return (
        f"reward {metrics['reward']:+.3f}{accuracy}"
        f"  tokens {metrics['tokens']:.0f}  {metrics['seconds']:.1f} s"
    )


def _place_after(job: Job, rollout: Rollout) -> Place:
    start = job.place
    curriculum, tightening = start.curriculum, start.tightening
    tightens = job.config.tighten or job.config.tighten_to
    for score in rollout.scores:
        if score.reward is None:
            continue
        # What is left of a batch after an advance was earned in the phase before.
        if curriculum.phase == start.curriculum.phase:
            threshold = job.env.curriculum[curriculum.phase].advance_at
            curriculum = curriculum.after(score.reward, threshold)
        if tightens and tightening.phase == start.tightening.phase:
            tightening = tightening.after(float(score.correct), TIGHTENING[tightening.phase][1])
    return replace(start, steps=start.steps + 1, curriculum=curriculum, tightening=tightening)


def _measure(rollout: Rollout, advantages: Sequence[float], group_size: int) -> Row:
    """The step's line in metrics.jsonl. Episodes whose judge or tool broke count only as errors."""
    scored = [score for score in rollout.scores if score.reward is not None]
    rewards = [score.reward for score in scored if score.reward is not None]
    starts = range(0, len(rollout.scores), group_size)
    groups = (rollout.scores[start : start + group_size] for start in starts)
    outcomes = [{s.correct for s in group if s.graded} for group in groups]
    outcomes = [seen for seen in outcomes if seen]
    skipped = [abs(advantage) <= ZERO_ADVANTAGE for advantage in advantages]
    components = dict.fromkeys(name for score in scored for name in score.components)
    own = dict.fromkeys(name for score in scored for name in score.metrics)
    return {
        "reward": _mean(rewards),
        "reward_std": round(pstdev(rewards), 5) if rewards else None,
        "accuracy": _mean(score.correct for score in scored if score.graded),
        "tokens": _mean(score.tokens for score in scored),
        "longest_reply": _mean(max(turn.tokens for turn in score.turns) for score in scored),
        "token_limit": _mean(episode.limits.tokens for episode in rollout.episodes),
        "truncated": _mean(score.cut_short for score in scored),
        "format_errors": _mean(score.format_error for score in scored),
        "errors": _mean(score.reward is None for score in rollout.scores),
        "components": {n: _mean(s.components.get(n, 0.0) for s in scored) for n in components},
        "metrics": {n: _mean(s.metrics[n] for s in scored if n in s.metrics) for n in own},
        "entropy": round(rollout.entropy, 5),
        "groups_all_wrong": _mean(seen == {False} for seen in outcomes),
        "groups_mixed": _mean(len(seen) == 2 for seen in outcomes),
        "groups_all_right": _mean(seen == {True} for seen in outcomes),
        "groups_flat": _mean(all(skipped[start : start + group_size]) for start in starts),
        "rows_skipped": _mean(skipped),
        "tokens_sampled": rollout.tokens_sampled,
    }


def _mean(values: Iterable[float]) -> float | None:
    values = list(values)
    return round(fmean(values), 5) if values else None
