"""A short supervised warm-up. Without it no reply parses, so GRPO has nothing to prefer."""

import logging
import math
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from polymath.engine.chat import Transcript
from polymath.runs.recipe import MOST_STEPS
from polymath.training.job import Job

_RAMP_STEPS = 3
_LOG = logging.getLogger(__name__)


def warm_up(job: Job, make_examples: Callable[[Job], list[Transcript]]) -> None:
    config = job.config
    if job.state.warmup < config.warmup.steps and (examples := make_examples(job)):
        if config.warmup.epochs:
            lessons = config.warmup.epochs * len(examples)
            steps = min(MOST_STEPS, math.ceil(lessons / config.warmup.batch))
            job.replan(warmup_steps=steps, warmup_tasks=config.warmup.demonstrated)
        job.announce(f"Warming up on {len(examples)} examples")
        for step in range(job.state.warmup + 1, job.config.warmup.steps + 1):
            _train_step(job, step, _batch(examples, step, config.warmup.batch, config.seed))
    if job.state.steps == 0:
        job.learner.optimiser.state.clear()  # its moments belong to another loss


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
    loss = learner.imitate(batch, config.token_budget, shared=True)
    decay = 0.55 + 0.45 * math.cos(math.pi * (step - 1) / config.warmup.steps)
    learner.set_learning_rate(config.warmup.learning_rate * min(1, step / _RAMP_STEPS) * decay)
    job.begin_update()
    learner.optimiser.step()
    seconds = time.perf_counter() - began
    _LOG.info("warm-up %d/%d  loss %.3f  %.1f s", step, config.warmup.steps, loss, seconds)
    state = replace(job.state, warmup=step)
    job.finish_update("warmup", step, state, {"loss": round(loss, 5), "seconds": round(seconds, 3)})
