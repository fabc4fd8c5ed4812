from unittest import mock

import pytest

from polymath import envs
from polymath.runs.folder import Run
from polymath.runs.presets import configure
from polymath.training import worker


@pytest.fixture(scope="module", autouse=True)
def lottery():
    with mock.patch.dict(envs._MODULES, lottery="tests.support.lottery"):
        yield


@pytest.fixture(scope="module")
def config(lottery, tiny):
    """Its curriculum and its token limit both move on after the fourth GRPO step."""
    steps = {"warmup_steps": 3, "steps": 6, "validate_every": 3, "groups": 2}
    changes = {"model": tiny(), "difficulty": "all", "tighten": True, "learning_rate": 0.01}
    return configure("lottery", "smoke", **steps, **changes)


@pytest.fixture(scope="module")
def unbroken(lottery, config, tmp_path_factory):
    run = Run(tmp_path_factory.mktemp("unbroken") / "run")
    with mock.patch.dict("os.environ", POLYMATH_HOME=str(run.path.parent / "home")):
        worker.train(config, run)
    return run
