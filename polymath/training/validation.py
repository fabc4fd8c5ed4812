"""Greedy play on held-out tasks during a run. The best result so far is the run's adapter."""

import logging
import time
from dataclasses import replace

from polymath.analysis.diagnosis import diagnose
from polymath.analysis.evaluation import evaluate
from polymath.analysis.summary import summarise
from polymath.core.task import Rules
from polymath.errors import ScoringError
from polymath.runs.storage import Row, append_line
from polymath.training.job import Job

_LOG = logging.getLogger(__name__)


def validate_if_due(job: Job) -> Row | None:
    """Due after the warm-up, every `validate_every` GRPO steps, and after the last."""
    config, step = job.config, job.place.grpo
    if job.place.validated == step or (step % config.validate_every and step != config.steps):
        return None
    job.save()
    job.announce(f"Validating on {len(job.plan.validation)} held-out tasks")
    began = time.perf_counter()
    own = _play(job, config.rules)
    strict = own if config.rules == "strict" else _play(job, "strict")
    line = {
        "stage": "grpo" if step else "warmup",
        "step": step,
        "n": own["n"],
        "reward": own["mean_reward"],
        "accuracy": own["accuracy"],
        "strict_accuracy": strict["accuracy"],
        "strict_accuracy_ci": strict["accuracy_ci"],
        "strict_reward": strict["mean_reward"],
        "tokens": own["mean_tokens"],
        "format_errors": own["format_error_rate"],
        "seconds": round(time.perf_counter() - began, 3),
    }
    _keep(job, line)
    _LOG.info(
        "validation  reward %+.3f  strict accuracy %.0f%%  tokens %.0f",
        *(line["reward"], 100 * line["strict_accuracy"], line["tokens"]),
    )
    for finding in diagnose(job.run.metrics(), job.run.validations()):
        _LOG.warning("Warning: %s", finding.message)
    return line


def _play(job: Job, rules: Rules) -> Row:
    settings = replace(job.settings, rules=rules)
    path = job.run.checkpoints / f"validation-{job.place.grpo}-{rules}.jsonl"
    policy = job.policy()
    records = job.collect(
        path, job.plan.validation, lambda tasks: evaluate(job.env, policy, tasks, settings)
    )
    path.unlink()
    failed = [record for record in records if record["reward"] is None]
    if 2 * len(failed) >= len(records):
        raise ScoringError(
            "The judge or a tool kept failing in validation, so the run stopped. "
            f"{failed[0]['why']} Resume it once that is mended."
        )
    return summarise(records)


def _keep(job: Job, line: Row) -> None:
    place = job.place
    with job.stop.held():
        append_line(job.run.validation_file, line)
        place = replace(place, validations=place.validations + 1, validated=place.grpo)
        # A tie goes to the later one, which has been trained to be surer of the same replies.
        if place.best is None or line["reward"] >= place.best["reward"]:
            weights = job.learner.weights()
            job.learner.write_adapter(job.run.adapter, weights)
            job.run.update(best=line)
            job.run.evaluation_file("final").unlink(missing_ok=True)
            job.run.evaluation_file("final").with_suffix(".partial").unlink(missing_ok=True)
            job.best_weights, place = weights, replace(place, best=line)
        job.place = place
        job.save()
