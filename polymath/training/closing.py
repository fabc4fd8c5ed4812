"""Every run ends with the base model, the warm-up alone and the final adapter on the test split."""

from collections.abc import Sequence
from functools import partial

from polymath.analysis.evaluation import Prompt, evaluate
from polymath.core.task import Task
from polymath.engine.loading import load_model
from polymath.engine.model import Model
from polymath.policies.local import LocalPolicy
from polymath.runs.folder import EVALUATIONS
from polymath.training.job import Job


def compare_before_and_after(job: Job) -> None:
    run, base = job.run, job.model.base
    rows: dict[str, tuple[str, Model, Prompt]] = {
        "final": (f"{base.name} tuned", load_model(str(run.adapter)), "task"),
    }
    if not job.config.start:  # a sequel has the other rows from the run before it
        rows |= {
            "warmup": (f"{base.name} after warm-up", load_model(str(run.warmup_adapter)), "task"),
            "base": (f"{base.name} (base)", Model.of(base), "task"),
            "base_brief": (f"{base.name} (base)", Model.of(base), "brief"),
        }
        if job.env.plain_instructions is not None:
            rows["base_plain"] = (f"{base.name} (base)", Model.of(base), "plain")
    tasks: Sequence[Task] = job.plan.test
    for name, (label, model, prompt) in rows.items():
        job.announce(f"Testing on {len(tasks)} held-out tasks: {EVALUATIONS[name].lower()}")
        policy = LocalPolicy(label, model)
        play = partial(evaluate, job.env, policy, settings=job.settings, prompt=prompt)
        job.collect(run.evaluation_file(name), tasks, play)
