"""A run from the model's loading to its closing comparison. Any stage can be resumed."""

import contextlib
from dataclasses import replace
from pathlib import Path

from polymath.analysis.task_set import too_small
from polymath.engine.loading import best_device
from polymath.runs.config import CPU_MODEL, GPU_MODEL
from polymath.runs.folder import Run
from polymath.training import team
from polymath.training.closing import compare_before_and_after, play_baselines
from polymath.training.demonstrations import demonstrations
from polymath.training.grpo import train_grpo
from polymath.training.job import Job
from polymath.training.learner import Learner, trainable
from polymath.training.plan import Plan
from polymath.training.seal.rounds import train_seal
from polymath.training.seal.writer import edit_demonstrations
from polymath.training.shortest import train_on_shortest
from polymath.training.stopping import Stopped, StopSignal
from polymath.training.validation import validate_if_due
from polymath.training.warmup import warm_up

_IDENTITY = {"rules_version": "rules", "prompt_hash": "prompt", "tasks_hash": "task set"}


def run_stages(run: Run, plan: Plan, stop: StopSignal) -> None:
    job = open_job(run, plan, stop)
    try:
        _train(job)
    except (Stopped, Exception):
        stop.hold()
        with contextlib.suppress(OSError):  # the first failure is the one to report
            job.save()
        raise
    compare_before_and_after(job)


def _train(job: Job) -> None:
    if job.config.method == "seal":
        warm_up(job, edit_demonstrations)
        train_seal(job)
        return
    warm_up(job, demonstrations)
    if job.place.steps == 0 and not job.config.start:
        job.learner.write_adapter(job.run.warmup_adapter, job.learner.weights())
        if job.config.minutes:  # what is left after these is known, and GRPO can have it all
            validate_if_due(job)
            play_baselines(job)
            job.fit_steps()
    (train_grpo if job.config.method == "grpo" else train_on_shortest)(job)


def open_job(run: Run, plan: Plan, stop: StopSignal) -> Job:
    name = plan.config.model or (CPU_MODEL if best_device() == "cpu" else GPU_MODEL)
    run.update(activity=f"Loading {name}")
    source = str(run.start_adapter) if plan.config.start else name
    model, *_ = team.share("load", [(source, plan.config)] * team.size(), trainable)
    if Path(name).expanduser().is_dir():  # so that the run resumes from any working folder
        name = str(Path(name).expanduser().resolve())
    job = Job(run, replace(plan, config=replace(run.config(), model=name)), Learner(model), stop)
    plan.check_gold(job.settings)  # again, since this model's tokenizer may count more
    info = run.info()
    run.update(
        config={**info["config"], "model": name},
        tokenizer=model.base.counter.name,
        device=model.network.device.type,
        path=model.path,
        processes=team.size(),
    )
    job.announce(f"Loaded {name} on {model.network.device.type}, on the {model.path} path")
    for key, now in plan.identity().items():
        if info[key] != now:
            job.note(f"The {_IDENTITY[key]} changed between this run's start and its resumption.")
    if plan.config.tasks and "preparation" not in info and (warning := too_small(plan.env)):
        job.note(warning)
    job.resume()
    return job
