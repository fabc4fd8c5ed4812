"""Where a file allows several things to imitate, train briefly on each and keep the best."""

import copy
from itertools import takewhile
from pathlib import Path

import safetensors.torch

from polymath.results.comparison import on_shared_tasks, reward_gap
from polymath.results.evaluation import evaluate
from polymath.results.records import as_records
from polymath.results.spending import TARGETS
from polymath.results.summary import summarise
from polymath.runs.recipe import Warmup
from polymath.runs.storage import Row, read_lines, replace_file, write_lines
from polymath.training.demonstrations import demonstrations
from polymath.training.job import Job
from polymath.training.warmup import RAMP_STEPS, batches

_VALIDATED = 64  # tasks
# A model shows what its own replies are worth at once, and a file's way of writing only once it has
# learned it. So the favourite gets longer, which is not lost if it wins.
_TIMES_AS_LONG = 6


def race(job: Job) -> None:
    """Leave the job with the winner as its target, and with the weights that won."""
    if len(job.config.warmup.candidates) < 2:
        return
    if "race" not in job.run.info():
        _choose(job)
    if (won := _weights_file(job, job.config.warmup.source)).exists():
        job.learner.restore(safetensors.torch.load(won.read_bytes()), {})


def forget_weights(job: Job) -> None:
    for target in job.config.warmup.candidates:
        _weights_file(job, target).unlink(missing_ok=True)


def _choose(job: Job) -> None:
    """The candidates are in their usual order of merit, so a later one must lead by a margin."""
    stage = job.config.warmup
    played = {target: as_records(_lane(job, target)) for target in stage.candidates}
    winner, *others = played
    for other in others:
        lead = reward_gap(*on_shared_tasks(played[other], played[winner]))
        if lead.interval and lead.value and lead.value > (lead.interval[1] - lead.value) / 2:
            winner = other  # by over a standard error
    _keep_examples(job, winner)
    job.replan(warmup=winner, warmup_tasks=stage.candidates[winner])
    keys = ("n", "accuracy", "mean_tokens", "mean_reward")
    summaries = {target: summarise(rows) for target, rows in played.items()}
    figures = {target: {key: one.get(key) for key in keys} for target, one in summaries.items()}
    job.run.update(race=figures)


def _lane(job: Job, target: Warmup) -> list[Row]:
    """The validation episodes of a short run on that target. The job's weights are put back."""
    stage, path, learner = job.config.warmup, _file(job, target), job.learner
    if path.exists():
        return read_lines(path)
    lane, start = copy.copy(job), learner.weights()
    steps, most = stage.race_steps, stage.candidates[target]
    if target == next(iter(stage.candidates)) != "sampled":
        steps = max(steps, min(_TIMES_AS_LONG * steps, most // stage.batch))
    count = min(steps * stage.batch, most)
    lane.config = job.config.changed(warmup=target, warmup_tasks=count)
    examples = demonstrations(lane, _file(job, f"{target}-examples"))
    job.announce(f"Racing the targets: {TARGETS[target]}")
    drawn = batches(examples, stage.batch, job.config.seed)
    try:
        for step in range(steps):
            learner.imitate(drawn(step + 1), job.config.token_budget, shared=True)
            share = min((step + 1) / RAMP_STEPS, 1 - step / steps)
            learner.set_learning_rate(stage.learning_rate * share)
            learner.optimiser.step()
        tasks, policy = job.plan.validation[:_VALIDATED], job.team_policy()
        played = [
            r for rows in evaluate(job.env, policy, tasks, job.training_settings) for r in rows
        ]
        replace_file(_weights_file(job, target), safetensors.torch.save(learner.weights()))
    finally:
        learner.restore(start, {})
    write_lines(path, played)
    return played


def _keep_examples(job: Job, winner: Warmup) -> None:
    """Sampled ones are slow to make, so the stage goes on from them."""
    made = zip(read_lines(_file(job, f"{winner}-examples")), job.plan.train, strict=False)
    in_order = takewhile(lambda pair: pair[0]["task"] == pair[1].id, made)
    rows = [row for row, _ in in_order][: job.config.warmup.candidates[winner]]
    write_lines(job.run.demonstrations_file.with_suffix(".partial"), rows)


def _file(job: Job, name: str) -> Path:
    return job.run.race_folder / f"{name}.jsonl"


def _weights_file(job: Job, target: Warmup) -> Path:
    return _file(job, target).with_suffix(".safetensors")
