"""Every run ends with the base model, the warm-up alone and the final adapter on the test split."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from polymath.analysis.evaluation import Prompt, evaluate
from polymath.core.display import counted
from polymath.core.environment import Environment
from polymath.engine.loading import load_model
from polymath.engine.model import Base, Model
from polymath.policies.local import LocalPolicy
from polymath.runs.folder import EVALUATIONS, Run
from polymath.runs.storage import read_lines, write_lines
from polymath.training.job import Job


@dataclass(frozen=True)
class Contestant:
    label: str
    adapter: Path | None = None
    prompt: Prompt = "task"

    def policy(self, base: Base) -> LocalPolicy:
        model = load_model(str(self.adapter)) if self.adapter else Model.of(base)
        return LocalPolicy(f"{base.name} {self.label}", model)


def contestants(run: Run, env: Environment[Any]) -> dict[str, Contestant]:
    """The rows that a trained run plays, by their names in `EVALUATIONS`."""
    config, rows = run.config(), {"final": Contestant("tuned", run.adapter)}
    if config.start:  # a sequel has the other rows from the run before it
        return rows
    rows["warmup"] = Contestant("after warm-up", run.warmup_adapter)
    if config.steps and run.info()["best"]["step"] == 0:  # or no row would show what GRPO did
        rows["last"] = Contestant("after its last step", run.last_adapter)
    rows["base"] = Contestant("(base)")
    rows["base_brief"] = Contestant("(base)", prompt="brief")
    if env.plain_instructions is not None:
        rows["base_plain"] = Contestant("(base)", prompt="plain")
    return rows


def compare_before_and_after(job: Job) -> None:
    run, tasks = job.run, job.plan.test
    rows = contestants(run, job.env)
    if "last" in rows:
        job.learner.write_adapter(run.last_adapter, job.learner.weights())
    for name, contestant in rows.items():
        row = EVALUATIONS[name]
        job.announce(f"Testing on {counted(len(tasks), 'held-out task')}: {row}")
        policy, path = contestant.policy(job.model.base), run.evaluation_file(name)
        if name == "warmup" and run.info()["best"]["step"] == 0:  # the same weights as final
            played = read_lines(run.evaluation_file("final"))
            write_lines(path, ({**record, "policy": policy.name} for record in played))
        play = partial(evaluate, job.env, policy, settings=job.settings, prompt=contestant.prompt)
        job.collect(path, tasks, play)
