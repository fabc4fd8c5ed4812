"""GRPO, a step at a time: draw tasks, sample a group for each, score them, and update.

TRL turns the rewards into advantages, and those into a gradient. `trainer` says how.
"""

import math
import random
import time
from dataclasses import replace
from typing import Any

from polymath.core.curriculum import TaskPool
from polymath.core.episode import Episode, Score
from polymath.core.loop import play
from polymath.core.task import MAX_TOKEN_LIMIT
from polymath.errors import ScoringError
from polymath.runs.recipe import Grpo, Sampling
from polymath.training import step_log
from polymath.training.advantages import has_signal, ranked_by, turn_advantages
from polymath.training.job import Job
from polymath.training.step_log import Rollout
from polymath.training.trainer import LeanGRPOTrainer
from polymath.training.validation import validate_if_due

# A run ends once this many steps in a row have lost half their episodes to a judge or tool.
FAILING_STEPS = 3

_TRACKED = ("accuracy", "tokens", "truncated", "format_errors", "entropy", "groups_mixed", "loss")


def train_grpo(job: Job, stage: Grpo) -> None:
    validate_if_due(job)
    if not job.steps_left:
        return
    pool, failing_steps = TaskPool(job.plan.train), 0
    job.learner.set_learning_rate(stage.learning_rate)
    trainer = LeanGRPOTrainer.of(job.model, job.config, str(job.run.path), run_name=job.run.name)
    # Where the sampler rounds otherwise than the learner, each token is weighed for the gap.
    corrected = job.config.precision != "exact" and job.model.kernel != "float32"
    with trainer.tracking():
        while job.steps_left:
            job.announce("Training with GRPO")
            rollout = sample_groups(job, stage, pool)
            failing_steps = _count_failures(job, rollout.scores, failing_steps)

            scores = [rollout.scores[row] for row in rollout.batch]
            update = trainer.update(
                [job.model.base.chat.transcript(rollout.episodes[row]) for row in rollout.batch],
                ranked_by(scores, stage.group_size),
                turn_advantages(scores, stage.group_size) if stage.credit_by_turn else None,
                corrected,
            )
            norm = job.learner.clip_gradient()
            job.begin_update()
            job.learner.optimiser.step()

            advantages = dict(zip(rollout.batch, update.advantages, strict=True))
            line = step_log.finish(job, stage, rollout, advantages, update.loss, update.sampler_gap)
            tracked = {"grad_norm": norm, **{name: line[name] for name in _TRACKED}}
            if validation := validate_if_due(job):
                tracked |= {f"validation/{n}": validation[n] for n in ("reward", "strict_accuracy")}
            trainer.track(job.state.steps, tracked)


def sample_groups(job: Job, stage: Sampling, pool: TaskPool) -> Rollout:
    """Groups of equal rewards teach nothing, so others are drawn in their place, if asked."""
    size, step, began = stage.group_size, job.state.steps + 1, time.perf_counter()
    rng = random.Random(f"{job.config.seed}/tasks/{step}")
    policy = job.team_policy(stage.temperature, f"sampling/{step}")
    episodes: list[Episode[Any]] = []
    scores: list[Score] = []
    teaches: list[bool] = []  # for each group
    for _ in range(1 + stage.redraws):
        wanted = stage.groups - sum(teaches)
        drawn = [episode for _ in range(wanted) for episode in _draw_group(job, stage, pool, rng)]
        episodes += drawn
        scores += play(drawn, policy)
        teaches = [has_signal(scores[at : at + size]) for at in range(0, len(scores), size)]
    kept = sorted(range(len(teaches)), key=lambda group: not teaches[group])[: stage.groups]
    batch = [group * size + row for group in sorted(kept) for row in range(size)]
    seconds = time.perf_counter() - began
    return Rollout(
        episodes, scores, batch, policy.mean_entropy, policy.tokens_sampled, began, seconds
    )


def _draw_group(
    job: Job, stage: Sampling, pool: TaskPool, rng: random.Random
) -> list[Episode[Any]]:
    task = pool.draw(step_log.phase_of(job, stage).mix, rng)
    progress = (job.state.steps, max(1, job.config.stage.steps))
    settings = replace(job.training_settings, progress=progress)
    if stage.tighten or stage.tighten_to:
        own = settings.token_limit or job.env.limits(task).tokens
        first, final = (own, stage.tighten_to) if stage.tighten_to else (2 * own, own)
        to_go = step_log.TIGHTENING[job.state.tightening.phase][0] - 1
        limit = math.ceil(final + (first - final) * to_go)
        settings = replace(settings, token_limit=min(limit, first, MAX_TOKEN_LIMIT))
    return [Episode(job.env, task, settings) for _ in range(stage.group_size)]


def _count_failures(job: Job, scores: list[Score], failing_steps: int) -> int:
    failed = [score for score in scores if score.reward is None]
    errors = [score.why for score in failed if score.outcome == "error"]
    if errors and "scoring_failed" not in job.warned:
        job.warned.add("scoring_failed")
        job.note(f"{errors[0]} Such replies are left out of their groups.")
    if 2 * len(failed) < len(scores):
        # Only a step that got a verdict shows that a remote judge is back.
        judged = any(turn.result.judge for score in scores for turn in score.turns)
        return 0 if judged or not job.settings.judge.remote else failing_steps
    if failing_steps + 1 >= FAILING_STEPS:
        raise ScoringError(
            f"Scoring kept failing for {FAILING_STEPS} steps, so the run stopped. "
            f"{failed[0].why} {job.way_on}"
        )
    return failing_steps + 1
