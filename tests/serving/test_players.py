"""Which model a caller gets. Loading is replaced by the name of what would be loaded."""

import json
import shutil
from types import SimpleNamespace

import pytest

from polymath.envs import get_environment
from polymath.policies import resolve
from polymath.runs.deletion import delete
from polymath.runs.folder import Run
from polymath.runs.home import bundled_run, install_run
from polymath.runs.presets import LARGER_CPU_MODEL
from polymath.serving.access import VISITOR, Caller
from polymath.serving.players import Players

ADMIN = Caller(admin=True)
BUDGET = get_environment("budget")
BUNDLED = str(bundled_run("budget").adapter)


@pytest.fixture
def source(monkeypatch):
    def load(source, *_, **__):
        model = SimpleNamespace(base=SimpleNamespace(name=source))
        return SimpleNamespace(name=source, source=source, model=model)

    monkeypatch.setattr(resolve, "_local", load)
    players = Players()
    return lambda choice, caller: players.get(choice, BUDGET, caller).source


@pytest.fixture
def run(home):
    """Trained further from the admin's private repository."""
    run = Run(shutil.copytree(bundled_run("budget").path, home / "runs" / "mine"))
    run.update(config={**run.info()["config"], "model": "me/private"})
    adapter = {"base_model_name_or_path": "me/private"}
    (run.adapter / "adapter_config.json").write_text(json.dumps(adapter))
    return run


@pytest.mark.parametrize("installed", [True, False], ids=["--install", "POLYMATH_MODEL"])
def test_a_private_run_plays_as_tuned_for_the_admin_alone(source, run, monkeypatch, installed):
    if installed:
        install_run(run)
    else:
        monkeypatch.setenv("POLYMATH_MODEL", str(run.adapter))
    assert (source("tuned", ADMIN), source("base", ADMIN)) == (str(run.adapter), "me/private")
    assert (source("tuned", VISITOR), source("base", VISITOR)) == (BUNDLED, LARGER_CPU_MODEL)
    run.public_file.touch()
    assert source("tuned", VISITOR) == str(run.adapter)


def test_tuned_follows_an_install_and_a_deletion_while_the_server_runs(source, run):
    assert source("tuned", ADMIN) == BUNDLED
    install_run(run)
    assert source("tuned", ADMIN) == str(run.adapter)
    delete(run)
    assert source("tuned", VISITOR) == BUNDLED
