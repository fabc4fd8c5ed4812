"""A run from the model's loading to its closing comparison. Any stage can be resumed."""

import contextlib
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from polymath.analysis.task_set import too_small
from polymath.engine.hardware import best_device, processor
from polymath.runs.config import CPU_MODEL, GPU_MODEL, GPU_WARMUP_RATE, configure
from polymath.runs.folder import Run
from polymath.runs.storage import Row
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
    name = plan.config.model or (GPU_MODEL if best_device().startswith("cuda") else CPU_MODEL)
    run.update(activity=f"Loading {name}")
    source = run.start_model() or name
    team.request("load", source=source, saved_config=plan.config.to_json())
    model = trainable(source, plan.config)
    if Path(name).expanduser().is_dir():  # so that the run resumes from any working folder
        name = str(Path(name).expanduser().resolve())
    settled: dict[str, Any] = {"model": name}
    if plan.config.model is None and name == GPU_MODEL:  # a preset's rate is for the small model
        preset = configure(plan.config.env, plan.config.preset)
        if plan.config.warmup_learning_rate == preset.warmup_learning_rate:
            settled["warmup_learning_rate"] = GPU_WARMUP_RATE
    job = Job(run, replace(plan, config=replace(run.config(), **settled)), Learner(model), stop)
    kernels = {"processor": processor(model.network.device), **asdict(model.kernels)}
    plan.check_gold(job.settings)  # again, since this model's tokenizer may count more
    info = run.info()
    run.update(
        config={**info["config"], **settled},
        tokenizer=model.base.counter.name,
        device=model.network.device.type,
        path=model.path,
        kernels=kernels,
        processes=team.size(),
    )
    job.announce(
        f"Loaded {name} on {model.network.device.type}, on the {model.path} path, "
        f"{_arithmetic(kernels)}"
    )
    if (before := info.get("kernels")) and before != kernels:
        job.note(
            f"This run moved from {before['processor']}, {_arithmetic(before)}, to "
            f"{kernels['processor']}, {_arithmetic(kernels)}. It goes on, but rounds differently, "
            "so it will not end exactly as it would have."
        )
    for key, now in plan.identity().items():
        if info[key] != now:
            job.note(f"The {_IDENTITY[key]} changed between this run's start and its resumption.")
    if plan.config.tasks and "preparation" not in info and (warning := too_small(plan.env)):
        job.note(warning)
    job.resume()
    return job


def _arithmetic(kernels: Row) -> str:
    return f"sampling in {kernels['sampling']} and learning in {kernels['learning']}"
