"""What a step's groups say about the policy, and where they leave the curriculum."""

import logging
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, pstdev
from typing import Any

from polymath.core.curriculum import Phase
from polymath.core.episode import Episode, Score
from polymath.results.records import to_record
from polymath.runs.recipe import Sampling
from polymath.runs.storage import Row, write_lines
from polymath.training.advantages import ZERO_ADVANTAGE
from polymath.training.checkpoints import RunState
from polymath.training.job import Job
from polymath.training.progress import STEP
from polymath.training.replay import under_strict_rules

# With `tighten`: the token limit as a multiple of the final one, and the accuracy that ends it.
# With `tighten_to`, the limit falls by the same shares of the way.
TIGHTENING = ((2.0, 0.5), (1.5, 0.5), (1.25, 0.5), (1.0, None))
_LOG = logging.getLogger(__name__)


@dataclass(frozen=True)
class Rollout:
    episodes: list[Episode[Any]]  # group after group
    scores: list[Score]
    batch: list[int]  # the rows to learn from
    entropy: float
    tokens_sampled: int
    began: float  # by `time.perf_counter`
    seconds: float


def phase_of(job: Job, stage: Sampling) -> Phase:
    if stage.no_curriculum:
        return Phase((0, 0, 0))  # each tier by its size
    return job.env.curriculum[job.state.curriculum.phase]


def finish(
    job: Job,
    stage: Sampling,
    rollout: Rollout,
    learned: Mapping[int, float],
    loss: float,
    sampler_gap: float | None = None,
) -> Row:
    """Save what the step sampled and measured, once its update has been made.

    `learned` has the advantage of each row that was learned from.
    """
    step, size, method = job.state.steps + 1, stage.group_size, job.config.stage.kind
    advantages = [learned.get(row, 0.0) for row in range(len(rollout.scores))]
    metrics: Row = {
        **_measure(rollout, advantages, size),
        "phase": job.state.curriculum.phase + 1,
        "loss": round(loss, 6),
        **({} if sampler_gap is None else {"sampler_gap": round(sampler_gap, 5)}),
        "sampling_seconds": round(rollout.seconds, 3),
        "seconds": round(time.perf_counter() - rollout.began, 3),
    }
    if job.config.problem.rules != "strict":
        metrics["strict_accuracy"] = _mean(under_strict_rules(e).correct for e in rollout.episodes)
    name = f"{job.model.base.name} in training"
    records = (
        {**to_record(episode, name), "group": row // size, "advantage": round(advantage, 5)}
        for row, (episode, advantage) in enumerate(zip(rollout.episodes, advantages, strict=True))
    )
    write_lines(job.run.episodes_file(step), records)
    of = "" if job.config.stage.time_limit or job.config.minutes else f"/{job.config.stage.steps}"
    _LOG.log(STEP, "%s %d%s  %s", method, step, of, _progress(metrics))
    job.finish_update(method, step, _state_after(job, stage, rollout), metrics)
    return metrics


def _progress(metrics: Row) -> str:
    if metrics["reward"] is None:
        return "no episode could be scored"
    accuracy = "" if metrics["accuracy"] is None else f"  accuracy {metrics['accuracy']:.0%}"
    return (
        f"reward {metrics['reward']:+.3f}{accuracy}"
        f"  tokens {metrics['tokens']:.0f}  {metrics['seconds']:.1f} s"
    )


def _state_after(job: Job, stage: Sampling, rollout: Rollout) -> RunState:
    start = job.state
    curriculum, tightening = start.curriculum, start.tightening
    tightens = stage.tighten or stage.tighten_to
    for score in rollout.scores:
        if score.reward is None:
            continue
        # What is left of a batch after an advance was earned in the phase before.
        if curriculum.phase == start.curriculum.phase:
            curriculum = curriculum.after(score.reward, phase_of(job, stage).advance_at)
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
