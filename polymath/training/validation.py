"""Play on held-out tasks during a run. The best result so far is the run's adapter."""

import logging
import time
from collections.abc import Sequence
from dataclasses import replace

from polymath.core.display import counted
from polymath.core.task import Rules
from polymath.engine.model import Model
from polymath.errors import ScoringError
from polymath.results.diagnosis import diagnose
from polymath.results.evaluation import evaluate
from polymath.results.records import as_records
from polymath.results.summary import summarise
from polymath.runs.storage import Row, append_line
from polymath.training import schedule, team
from polymath.training.checkpoints import RunState, Tensors
from polymath.training.job import Job
from polymath.training.replay import replay_if_due

_LOG = logging.getLogger(__name__)


def validate_if_due(job: Job) -> Row | None:
    step = job.state.steps
    replay_if_due(job)
    if job.state.validated == step or not _is_due(job):
        return None
    job.save()
    job.announce(f"Validating on {counted(len(job.plan.validation), 'held-out task')}")
    line = validate(job, job.model, step)
    best = is_best(line, job.state.best, job.run.validations(), job.config.evaluation.tolerance)
    earlier = job.state.best
    if earlier and earlier["step"] <= job.run.info().get("finished_at_step", -1):
        # A finished run's adapter may be in use, so a tie does not replace it.
        best &= any(line[key] != earlier[key] for key in ("reward", "accuracy"))
    with job.stop.held():
        job.state = record(job, job.state, line, job.learner.weights() if best else None)
        job.save()
    log_validation(line)
    for finding in diagnose(job.run.metrics(), job.run.validations()):
        handled = job.config.adaptive and finding.kind == "no_learning"  # it stops by itself
        if finding.kind not in job.warned and not handled:
            job.warned.add(finding.kind)
            _LOG.warning("Warning: %s", finding.message)
    if job.config.adaptive and step and job.steps_left:
        job.fit_steps()
    return line


def log_validation(line: Row) -> None:
    reward, share, tokens = line["reward"], line["strict_accuracy"], line["tokens"]
    accuracy = "" if share is None else f"  strict accuracy {share:.0%}"
    figure = f"reward {reward:.2f}" if share is None else f"{share:.0%}"
    bar = {"figure": f"validation {figure} at {tokens:.0f} tokens"}
    _LOG.info("validation  reward %+.3f%s  tokens %.0f", reward, accuracy, tokens, extra=bar)


def validate(job: Job, model: Model, step: int) -> Row:
    """The line of validation.jsonl for `model`, which has the weights of that step."""
    began, rules = time.perf_counter(), job.config.problem.rules
    own = _play(job, model, step, rules)
    strict = own if rules == "strict" else _play(job, model, step, "strict")
    return validation_line(job, step, own, strict, time.perf_counter() - began)


def _is_due(job: Job) -> bool:
    """After the warm-up, after the last step, and between by the clock or by `validate_every`."""
    config, step = job.config, job.state.steps
    if step in (0, config.stage.steps):
        return True
    if config.minutes:
        return schedule.validation_due(job.run, config.stage.steps - step)
    return step % config.evaluation.validate_every == 0


def is_best(line: Row, best: Row | None, earlier: Sequence[Row], tolerance: float | None) -> bool:
    """By reward, among those whose accuracy is within `tolerance` of the highest so far.

    A tie goes to the later one, which has been trained to be surer of the same replies.
    """
    if line["accuracy"] is None or tolerance is None:
        return best is None or bool(line["reward"] >= best["reward"])
    floor = max(row["accuracy"] for row in (*earlier, line)) - tolerance
    if best is None or best["accuracy"] < floor:
        return True
    return bool(line["accuracy"] >= floor and line["reward"] >= best["reward"])


def _play(job: Job, model: Model, step: int, rules: Rules) -> Row:
    limited = job.settings if job.config.stage.kind == "seal" else job.training_settings
    settings = replace(limited, rules=rules)
    within = f"-{job.state.warmup}" if job.config.planned else ""  # its checks are all of step 0
    path = job.run.checkpoints / f"validation-{step}{within}-{rules}.jsonl"
    policy = team.policy(f"{model.base.name} in training", model)
    records = job.collect(
        path, job.plan.validation, lambda tasks: evaluate(job.env, policy, tasks, settings)
    )
    path.unlink()
    failed = [record for record in records if record["reward"] is None]
    if 2 * len(failed) >= len(records):
        raise ScoringError(
            "Scoring kept failing in validation, so the run stopped. "
            f"{failed[0]['why']} {job.way_on}"
        )
    return dict(summarise(as_records(records)))


def validation_line(job: Job, step: int, own: Row, strict: Row, seconds: float) -> Row:
    """From the summaries under the run's own rules and under strict ones."""
    return {
        "stage": job.config.stage.kind if step else "warmup",
        "step": step,
        "n": own["n"],
        "reward": own["mean_reward"],
        "accuracy": own["accuracy"],
        "strict_accuracy": strict["accuracy"],
        "strict_accuracy_ci": strict["accuracy_ci"],
        "strict_reward": strict["mean_reward"],
        "tokens": own["mean_tokens"],
        "format_errors": own["format_error_rate"],
        "seconds": round(seconds, 3),
    }


def record(job: Job, state: RunState, line: Row, best_weights: Tensors | None) -> RunState:
    """Log a validation. With `best_weights`, they become the run's adapter. Hold the stop."""
    append_line(job.run.validation_file, line)
    state = replace(state, validations=state.validations + 1, validated=line["step"])
    if not job.config.start:
        _forget_test(job, "last")
    if best_weights is None:
        return state
    job.learner.write_adapter(job.run.adapter, best_weights)
    job.run.update(best=line)
    _forget_test(job, "final")
    _forget_test(job, job.run.calibration_file("final").stem)
    job.best_weights = best_weights
    return replace(state, best=line)


def _forget_test(job: Job, row: str) -> None:
    """A run that was given more steps has test episodes of weights that it has left behind."""
    path = job.run.evaluation_file(row)
    path.unlink(missing_ok=True)
    path.with_suffix(".partial").unlink(missing_ok=True)
