"""A run that resumes under other rules or on other tasks."""

import shutil
from dataclasses import replace

import pytest

from polymath import envs
from polymath.runs.folder import Run
from polymath.runs.presets import follow_up
from polymath.runs.storage import read_lines
from polymath.training import checkpoints, terms, validation, worker
from tests.support import lottery
from tests.training.test_recovery import interrupt, untimed

WEIGHTS = "adapter_model.safetensors"


@pytest.fixture
def run(unbroken, tmp_path):
    return Run(shutil.copytree(unbroken.path, tmp_path / "run"))


@pytest.fixture
def change(monkeypatch):
    def to(**changes):
        monkeypatch.setattr(lottery, "ENVIRONMENT", replace(lottery.ENVIRONMENT, **changes))
        assert envs.get_environment("lottery") is lottery.ENVIRONMENT

    return to


def rewards_in_validation(patch, *rewards):
    given, summarise = iter(rewards), validation.summarise
    patch.setattr(
        validation, "summarise", lambda rows: {**summarise(rows), "mean_reward": next(given)}
    )


def versions(run):
    saved = [*run.path.glob("evaluations/*"), *run.path.glob("prompts/*")]
    return {record["rules_version"] for path in saved for record in read_lines(path)}


def test_new_rules_replay_every_result_choose_again_and_lose_nothing(
    config, tmp_path, monkeypatch, change
):
    run = Run(tmp_path / "run")
    with monkeypatch.context() as patch:
        rewards_in_validation(patch, 0.1, 9.0, 0.2)
        worker.train(config.changed(decide=True), run)
    kept = ("adapter/*", "evaluations/*", "prompts/*", "validation.jsonl")
    before = {p.relative_to(run.path): p.read_bytes() for k in kept for p in run.path.glob(k)}
    sixth = checkpoints.load_latest(run.checkpoints)[0].weights

    change(rules_version=2)
    rewards_in_validation(monkeypatch, 0.1, 0.2, 0.5, 0.3)
    worker.resume(run, steps=7)
    assert [(row["step"], row["reward"]) for row in run.validations()] == [
        *[(0, 0.1), (3, 0.2), (6, 0.5), (7, 0.3)]
    ]
    assert (run.info()["best"]["step"], run.info()["rules_version"], versions(run)) == (6, 2, {2})
    best = checkpoints.load_latest(run.checkpoints)[0].best_weights
    assert all(best[name].equal(weight) for name, weight in sixth.items())
    assert all((run.path / f"earlier-1-{name}").read_bytes() == old for name, old in before.items())
    assert (run.adapter / WEIGHTS).read_bytes() != before[
        run.adapter.relative_to(run.path) / WEIGHTS
    ]


def test_on_new_tasks_every_row_plays_the_same_ones(run, change):
    tasks = lottery.ENVIRONMENT.tasks
    change(tasks=lambda split: [replace(task, id=f"new-{task.id}") for task in tasks(split)])
    worker.resume(run, steps=7)
    played = {tuple(record["task"] for record in rows) for rows in run.evaluations().values()}
    assert [task[:4] for tasks in played for task in tasks] == ["new-", "new-"]


@pytest.mark.parametrize(
    ("owner", "name", "call"), [(shutil, "copyfile", 2), (terms, "validate", 2)]
)
def test_a_stop_on_the_way_changes_nothing(
    run, unbroken, tmp_path, monkeypatch, change, owner, name, call
):
    straight = Run(shutil.copytree(run.path, tmp_path / "straight"))
    change(rules_version=2)
    worker.resume(straight, steps=7)
    with monkeypatch.context() as patch:
        interrupt(patch, owner, name, call)
        worker.resume(run, steps=7)
    assert run.status() == "stopped"
    worker.resume(run)
    assert untimed(run.validations()) == untimed(straight.validations())
    assert (run.adapter / WEIGHTS).read_bytes() == (straight.adapter / WEIGHTS).read_bytes()
    assert read_lines(run.path / "earlier-1-validation.jsonl") == unbroken.validations()
    assert not list(run.path.glob("earlier-2-*"))


def test_a_follow_up_plays_its_own_baselines_once_the_rules_have_changed(
    unbroken, tmp_path, change
):
    change(rules_version=2)
    run = Run(tmp_path / "run")
    worker.train(follow_up(unbroken.config(), str(unbroken.path), "shortest", steps=1), run)
    assert (set(run.evaluations()), versions(run)) == (
        {"base", "base_brief", "start", "final"},
        {2},
    )
