import runpy
from pathlib import Path

import pytest

from polymath.core.loop import replay

EXAMPLE = Path(__file__).parents[2] / "examples" / "stock_trl.py"


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(str(EXAMPLE))


def test_the_examples_reward_is_the_environments(example):
    env, task = example["ENV"], example["ENV"].tasks("train")[0]
    completions = [[{"content": reply}] for reply in (task.solution, "Answer: -1")]
    right, wrong = example["polymath_reward"](completions, task=[task.id] * 2)
    assert right == replay(env, task, [task.solution]).reward > wrong


def test_stock_trl_trains_on_it(example, tiny, tmp_path):
    history = example["train"](str(tmp_path), tiny(), "2")
    assert [row["step"] for row in history if "rewards/polymath_reward/mean" in row] == [1, 2]
    assert (tmp_path / "adapter_model.safetensors").exists()
