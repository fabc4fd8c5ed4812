"""Every run ends with the base model, the warm-up alone and the final adapter on the test split."""

import random
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from polymath.core.display import counted
from polymath.core.environment import Environment
from polymath.core.loop import Policy
from polymath.core.task import Task
from polymath.engine.loading import load_model
from polymath.engine.model import Base, Model
from polymath.errors import ScoringError
from polymath.policies.local import LocalPolicy
from polymath.results.decision import PLAYERS, recommended, weigh
from polymath.results.evaluation import evaluate
from polymath.results.prompts import Prompt, best_prompt, rivals, untrained_prompt
from polymath.results.records import as_records
from polymath.runs.folder import EVALUATIONS, Run
from polymath.runs.storage import Row, read_lines, write_lines
from polymath.training import simple_rivals, team
from polymath.training.job import Job
from polymath.training.rivals import Play, until_behind

_TWINS = {"final": "warmup", "warmup": "final"}  # the same weights, where no step beat the warm-up


@dataclass(frozen=True)
class Contestant:
    label: str
    adapter: Path | str | None = None
    prompt: Prompt = "task"

    def policy(self, base: Base) -> LocalPolicy:
        model = Model.of(base)
        if self.adapter:
            model = load_model(str(self.adapter), precision=base.precision)
        return team.policy(f"{base.name} {self.label}", model)


def contestants(run: Run, env: Environment[Any]) -> dict[str, Contestant]:
    """The rows that a trained run plays, by their names in `EVALUATIONS`."""
    config, rows = run.config(), {"final": Contestant("tuned", run.adapter)}
    if config.start:  # it has its other rows from the run before, if their terms are the same
        rows["start"] = Contestant("after phase 1", run.start_adapter)
    else:
        rows["warmup"] = Contestant("after warm-up", run.warmup_adapter)
        unchanged = config.stage.steps and run.info()["best"]["step"] == 0
        if unchanged and not config.adaptive:  # or no row would show what GRPO did
            rows["last"] = Contestant("after its last step", run.last_adapter)
    rows["base"] = Contestant("(base)", prompt=untrained_prompt(env))
    if config.evaluation.decide:
        tried = {name: as_records(read_lines(run.prompt_file(name))) for name in rivals(env)}
        named = replace(rows["base"], adapter=run.start_model())  # which may be an adapter itself
        return rows | {"base": named, "prompt": replace(named, prompt=best_prompt(tried))}
    if config.start and run.evaluation_file("prompt").exists():
        return rows
    rows["base_brief"] = Contestant("(base)", prompt="brief")
    if env.plain_instructions is not None:
        rows["base_plain"] = Contestant("(base)", prompt="plain")
    return rows


def play_baselines(job: Job) -> None:
    """The rows that GRPO cannot change."""
    _play_rows(job, ("warmup", "base", "base_brief", "base_plain", "prompt"))


def prepare_rivals(job: Job) -> None:
    """What a decision needs that training cannot change, other than the base model's test."""
    with job.timing("rivals"):
        _try_prompts(job)
        simple_rivals.fit_classifier(job)
        if job.env.has_gold and not job.env.multi_turn:
            _test(job, "commonest", partial(simple_rivals.commonest, job))
        if job.run.classifier_file.exists():
            _test(job, "classifier", partial(simple_rivals.classifier, job))


def compare_before_and_after(job: Job) -> None:
    _play_rows(job, EVALUATIONS)
    if not job.config.evaluation.decide:
        return
    if job.env.has_gold and not job.env.multi_turn:
        with job.timing("test"):
            for player in dict.fromkeys(("tuned", recommended(job.run, job.env))):
                _calibrate(job, PLAYERS[player])
    job.run.update(decision=weigh(job.run, job.env))


def _test(job: Job, name: str, player: Callable[[], Policy]) -> None:
    """For a rival that is quick, and that a judge is not paid to read."""
    if not _is_scored(path := job.run.evaluation_file(name)):
        play = partial(evaluate, job.env, player(), settings=job.offline(job.settings))
        _collect(job, path, job.plan.test, play, f"“{EVALUATIONS[name]}”")


def _calibrate(job: Job, name: str) -> None:
    """Play the validation tasks from which that row's threshold is chosen."""
    if _is_scored(path := job.run.calibration_file(name)):
        return
    tasks, label = job.plan.calibration, EVALUATIONS[name]
    if name == "classifier":
        play = partial(evaluate, job.env, simple_rivals.classifier(job), settings=job.settings)
    else:
        contestant = contestants(job.run, job.env)[name]
        policy = contestant.policy(job.model.base)
        play = partial(evaluate, job.env, policy, settings=job.settings, prompt=contestant.prompt)
        if name != "final":  # it is slow, so it gets as long as its test took
            tasks = tasks[: len(read_lines(job.run.evaluation_file(name)))]
    job.announce(f"Choosing a threshold on {counted(len(tasks), 'validation task')}: {label}")
    _collect(job, path, tasks, play, f"“{label}”")


def _play_rows(job: Job, names: Collection[str]) -> None:
    run, tasks = job.run, job.plan.test
    if job.config.evaluation.decide:
        prepare_rivals(job)
    for name, contestant in contestants(run, job.env).items():
        if name not in names:
            continue
        if name == "last":
            job.learner.write_adapter(run.last_adapter, job.learner.weights())
        path = run.evaluation_file(name)
        if _is_scored(path):
            continue
        is_rival = job.config.planned and name in ("base", "prompt")
        count = f"{'up to ' if is_rival else ''}{counted(len(tasks), 'held-out task')}"
        job.announce(f"Testing on {count}: {EVALUATIONS[name]}")
        policy = contestant.policy(job.model.base)
        untrained = run.info()["best"]["step"] == 0 and not job.config.start
        if (
            untrained
            and name in _TWINS
            and not path.exists()
            and (played := read_lines(run.evaluation_file(_TWINS[name])))
        ):
            write_lines(path, ({**record, "policy": policy.name} for record in played))
        play = partial(evaluate, job.env, policy, settings=job.settings, prompt=contestant.prompt)
        with job.timing("rivals" if is_rival else "test"):
            if is_rival and not path.exists():  # any first few must be a fair sample
                shuffled = random.Random(0).sample(tasks, len(tasks))
                _collect(
                    job, path, shuffled, until_behind(run, path, play), f"“{EVALUATIONS[name]}”"
                )
            else:
                _collect(job, path, tasks, play, f"“{EVALUATIONS[name]}”")


def _try_prompts(job: Job) -> None:
    tasks = job.plan.validation[: job.config.evaluation.prompt_tasks]
    policy = Contestant("(base)", job.run.start_model()).policy(job.model.base)
    for prompt in (name for name in rivals(job.env) if not _is_scored(job.run.prompt_file(name))):
        job.announce(f"Trying the prompt “{prompt}” on {counted(len(tasks), 'validation task')}")
        play = partial(evaluate, job.env, policy, settings=job.settings, prompt=prompt)
        _collect(job, job.run.prompt_file(prompt), tasks, play, f"the prompt “{prompt}”")


def _is_scored(path: Path) -> bool:
    return path.exists() and not _errors(read_lines(path))


def _errors(records: Sequence[Row]) -> list[Row]:
    return [record for record in records if record["outcome"] == "error"]


def _collect(
    job: Job,
    path: Path,
    tasks: Sequence[Task],
    play: Play,
    player: str,
) -> None:
    """An episode that cannot be scored stops the run, and is played again when it resumes.

    A few that fail once more are left out, or one odd reply would keep the run from ever ending.
    """
    resumed = path.exists()
    records = job.collect(path, tasks, play)
    if resumed:
        failed = {record["task"] for record in _errors(records)}
        batches = play([task for task in tasks if task.id in failed])
        again = {record["task"]: record for batch in batches for record in batch}
        records = [again.get(record["task"], record) for record in records]
        write_lines(path, records)
    if not (errors := _errors(records)):
        return
    if resumed:
        job.warned.add("test_failed_again")
    failure = f"Scoring failed on {len(errors)} of {counted(len(records), 'task')} for {player}"
    if "test_failed_again" not in job.warned or 2 * len(errors) >= len(records):
        raise ScoringError(f"{failure}, so the run stopped. {errors[0]['why']} {job.way_on}")
    job.note(f"{failure}, which the comparison leaves out. {errors[0]['why']}")
