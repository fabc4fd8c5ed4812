"""A run from the model's loading to its closing comparison. Any stage can be resumed."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from polymath.core.task import Task
from polymath.engine.hardware import best_device, processor
from polymath.engine.model import Model
from polymath.export.gguf_file import export_limits
from polymath.files.record import Note
from polymath.results.evaluation import with_room
from polymath.results.prompts import Prompt, rivals
from polymath.results.task_set import too_small
from polymath.runs.folder import Run
from polymath.runs.presets import CPU_MODEL, GPU_MODEL
from polymath.runs.recipe import Grpo, Sampling, Supervised
from polymath.runs.stopping import Stopped, StopSignal
from polymath.runs.storage import Row
from polymath.training import team
from polymath.training.closing import compare_before_and_after, play_baselines, prepare_rivals
from polymath.training.context import within_context
from polymath.training.demonstrations import demonstrations
from polymath.training.grpo import train_grpo
from polymath.training.job import Job
from polymath.training.learner import Learner, trainable, warmup_rate
from polymath.training.plan import Plan
from polymath.training.race import forget_weights, race
from polymath.training.seal.rounds import train_seal
from polymath.training.seal.writer import edit_demonstrations
from polymath.training.shortest import train_on_shortest
from polymath.training.terms import choose_best_again, set_old_results_aside
from polymath.training.validation import validate_if_due
from polymath.training.warmup import warm_up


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
    choose_best_again(job)
    for stage in job.config.stages:
        _TRAINERS[stage.kind](job, stage)


def _warm_up(job: Job, stage: Supervised) -> None:
    if job.config.adaptive and not job.state.warmup:
        job.run.update(training_rows=len(job.plan.train))
        prepare_rivals(job)  # first, so that the time which is left is known
        with job.timing("race"):
            race(job)
    with job.timing("supervised"):
        warm_up(job, edit_demonstrations if job.config.stage.kind == "seal" else demonstrations)
        if job.state.steps or job.config.start:
            return
        job.learner.write_adapter(job.run.warmup_adapter, job.learner.weights())
        if not job.config.minutes:
            return
        validate_if_due(job)
    forget_weights(job)
    play_baselines(job)  # what is left after these is known, and GRPO can have it all
    job.fit_steps()


def _grpo(job: Job, stage: Grpo) -> None:
    with job.timing("grpo"):
        train_grpo(job, stage)


_TRAINERS: dict[str, Callable[[Job, Any], None]] = {
    "supervised": _warm_up,
    "grpo": _grpo,
    "seal": train_seal,
    "shortest": train_on_shortest,
}


def open_job(run: Run, plan: Plan, stop: StopSignal) -> Job:
    name = plan.config.model or (GPU_MODEL if best_device().startswith("cuda") else CPU_MODEL)
    run.update(activity=f"Loading {name}")
    source = run.start_model() or name
    team.request("load", source=source, saved_config=plan.config.to_json())
    model = trainable(source, plan.config)
    if Path(name).expanduser().is_dir():  # so that the run resumes from any working folder
        name = str(Path(name).expanduser().resolve())
    info, notes = run.info(), list[str]()
    config = run.config().changed(model=name)
    if config.warmup.fit_rate:
        rate = warmup_rate(model, config.warmup.learning_rate)
        config = config.changed(warmup_learning_rate=rate, fit_warmup_rate=True)
    fitting = _fit_to_context(plan, model, notes.append)
    job = Job(run, replace(fitting, config=config), Learner(model), stop)
    kernels = {
        "processor": processor(model.network.device),
        "sampling": model.kernel,
        "learning": model.kernel,
    }
    fitting.check_gold(job.settings)  # again, since this model's tokenizer may count more
    skipped = sorted(_ids(plan) - _ids(fitting))
    # Until a model has been loaded, nothing can have been scored on the tasks that it skips.
    skipped_before = info.get("skipped", []) if info["tokenizer"] else skipped
    run.update(
        config=config.to_json(),
        tokenizer=model.base.counter.name,
        device=model.network.device.type,
        path=model.path,
        kernels=kernels,
        processes=team.size(),
        skipped=skipped_before,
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
    if "preparation" not in info:
        notes += export_limits(model)
    for message in notes:
        job.note(message)
    if plan.config.problem.tasks and "preparation" not in info and (warning := too_small(plan.env)):
        job.note(warning)
    job.resume()
    set_old_results_aside(job, run.info(), {**plan.identity(), "skipped": skipped})
    return job


def _fit_to_context(plan: Plan, model: Model, note: Note) -> Plan:
    """Under each prompt that the run plays, and with the longest reply that it allows."""
    config, env = plan.config, plan.env
    prompts: list[Prompt] = rivals(env) if config.evaluation.decide else ["brief"]
    source, tightens = (
        config.warmup.source,
        isinstance(config.stage, Sampling) and config.stage.tighten,
    )
    if source == "sampled" or (source == "usual" and config.problem.tasks and env.shortenings):
        prompts.append("examples")

    def reply_tokens(task: Task) -> int:
        tested = config.problem.token_limit or env.limits(task).tokens
        trained = config.training_token_limit or tested
        if env.plain_instructions is not None:
            tested = with_room(env, task, plan.settings).token_limit or tested
        return max(tested, 2 * trained if tightens else trained)

    settings = replace(plan.settings, counter=model.base.counter)
    return plan.within(within_context(env, model, settings, prompts, reply_tokens, note))


def _ids(plan: Plan) -> set[str]:
    return {task.id for task in plan.env.all_tasks()}


def _arithmetic(kernels: Row) -> str:
    return f"sampling in {kernels['sampling']} and learning in {kernels['learning']}"
