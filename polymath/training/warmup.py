"""The supervised stage. Without it no reply parses, so GRPO has nothing to prefer."""

import logging
import math
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

from polymath.engine.chat import Transcript
from polymath.engine.tree import common_length
from polymath.runs.recipe import MOST_STEPS
from polymath.training.job import Job
from polymath.training.pacing import Pacer
from polymath.training.progress import STEP
from polymath.training.variation import Variations

RAMP_STEPS = 3
_PASSAGE = 48  # tokens that examples must share, beyond the prompt, to be learned side by side
_LOG = logging.getLogger(__name__)


def warm_up(job: Job, make_examples: Callable[[Job], list[Transcript]]) -> None:
    config = job.config
    if job.state.warmup < config.warmup.steps and (examples := make_examples(job)):
        if config.warmup.epochs:
            lessons = config.warmup.epochs * len(examples)
            steps = min(MOST_STEPS, math.ceil(lessons / config.warmup.batch))
            job.replan(warmup_steps=steps, warmup_tasks=config.warmup.demonstrated)
        drawn = batches(examples, config.warmup.batch, config.seed, config.adaptive)
        pacer = Pacer(job, examples, drawn) if config.adaptive else None
        lessons_of = _varied(job, examples, drawn)
        doing = "Learning from" if pacer else "Warming up on"
        while job.state.warmup < job.config.warmup.steps:
            job.announce(f"{doing} {len(examples):,} examples")
            _train_step(job, lessons_of(job.state.warmup + 1))
            if pacer:
                pacer.after_step()
    if job.state.steps == 0:
        job.learner.optimiser.state.clear()  # its moments belong to another loss


def _varied(
    job: Job, examples: Sequence[Transcript], drawn: Callable[[int], list[Transcript]]
) -> Callable[[int], list[Transcript]]:
    """Each step's examples: as they are in the first pass, and then with other values."""
    variations, config = Variations(job.model.base.chat, examples), job.config

    def batch(step: int) -> list[Transcript]:
        if config.problem.thinking or (step - 1) * config.warmup.batch < len(examples):
            return drawn(step)
        rng = random.Random(f"{config.seed}/variations/{step}")
        return [variations.of(example, rng) for example in drawn(step)]

    return batch


def batches(
    examples: Sequence[Transcript], size: int, seed: int, by_passage: bool = True
) -> Callable[[int], list[Transcript]]:
    """Each step's share of the examples, which are shuffled anew for each pass over them."""
    runs = _by_passage(examples, size // 2) if by_passage else [[one] for one in examples]

    @lru_cache(maxsize=2)
    def order(epoch: int) -> list[Transcript]:
        shuffled = random.Random(f"{seed}/warmup/{epoch}").sample(runs, len(runs))
        return [example for run in shuffled for example in run]

    def batch(step: int) -> list[Transcript]:
        places = (divmod(drawn, len(examples)) for drawn in range((step - 1) * size, step * size))
        return [order(epoch)[place] for epoch, place in places]

    return batch


def _by_passage(examples: Sequence[Transcript], most: int) -> list[list[Transcript]]:
    """Questions on one passage share its computation, if they are in one batch."""
    ordered = sorted(examples, key=lambda example: list(example.ids))
    least = common_length(ordered[0].ids, ordered[-1].ids) + _PASSAGE
    runs = [[ordered[0]]]
    for example in ordered[1:]:
        last = runs[-1][-1]
        if (
            len(runs[-1]) < most
            and last != example
            and common_length(last.ids, example.ids) >= least
        ):
            runs[-1].append(example)
        else:
            runs.append([example])
    return runs


def _train_step(job: Job, batch: Sequence[Transcript]) -> None:
    stage, learner, began = job.config.warmup, job.learner, time.perf_counter()
    state, step = job.state, job.state.warmup + 1
    loss = learner.imitate(batch, job.config.token_budget, shared=True)
    if job.config.adaptive:  # in a line from where it is to zero, wherever the end has moved
        decay = state.decay
        state = replace(state, decay=decay * (1 - 1 / (stage.steps - state.warmup + 1)))
    else:
        decay = 0.55 + 0.45 * math.cos(math.pi * (step - 1) / stage.steps)
    learner.set_learning_rate(stage.learning_rate * min(1, step / RAMP_STEPS) * decay)
    job.begin_update()
    learner.optimiser.step()
    seconds = time.perf_counter() - began
    _LOG.log(STEP, "warm-up %d/%d  loss %.3f  %.1f s", step, stage.steps, loss, seconds)
    line = {"loss": round(loss, 5), "seconds": round(seconds, 3)}
    job.finish_update("warmup", step, replace(state, warmup=step), line)
