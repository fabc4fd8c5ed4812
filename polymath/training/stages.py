"""A run from the model's loading to its closing comparison. Any stage can be resumed."""

import contextlib
from dataclasses import replace
from pathlib import Path

from polymath.engine.loading import best_device, load_model, with_new_adapter
from polymath.engine.model import Model
from polymath.errors import InputError
from polymath.runs.config import CPU_MODEL, GPU_MODEL, RunConfig
from polymath.runs.folder import Run
from polymath.training.closing import compare_before_and_after
from polymath.training.grpo import train_grpo
from polymath.training.job import Job
from polymath.training.learner import Learner
from polymath.training.plan import Plan
from polymath.training.seal.rounds import train_seal
from polymath.training.seal.writer import edit_demonstrations
from polymath.training.shortest import train_on_shortest
from polymath.training.stopping import Stopped, StopSignal
from polymath.training.warmup import demonstrations, warm_up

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
    (train_grpo if job.config.method == "grpo" else train_on_shortest)(job)


def open_job(run: Run, plan: Plan, stop: StopSignal) -> Job:
    name = plan.config.model or (CPU_MODEL if best_device() == "cpu" else GPU_MODEL)
    run.update(activity=f"Loading {name}")
    model = _trainable(str(run.start_adapter) if plan.config.start else name, plan.config)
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
    )
    job.announce(f"Loaded {name} on {model.network.device.type}, on the {model.path} path")
    for key, now in plan.identity().items():
        if info[key] != now:
            job.note(f"The {_IDENTITY[key]} changed between this run's start and its resumption.")
    job.resume()
    return job


def _trainable(name: str, config: RunConfig) -> Model:
    """A new adapter on a full model, or the named adapter itself, to be trained further."""
    model = load_model(name, trainable=True)
    if model.network is model.base.network:
        return with_new_adapter(model.base, config.rank, config.seed)
    if model.network.active_peft_config.peft_type != "LORA":
        raise InputError(f"{name} is not a LoRA adapter. Merge it into its model and train that.")
    return model
