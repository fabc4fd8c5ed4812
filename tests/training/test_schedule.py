import pytest

from polymath.runs.folder import Run
from polymath.runs.home import bundled_run
from polymath.runs.presets import configure
from polymath.runs.storage import write_json, write_lines
from polymath.training.schedule import stalled, steps_left, validation_due


@pytest.fixture
def run_at(tmp_path):
    """A ten-minute run whose steps take 12 s, and whose validation of 20 tasks took 10 s."""

    def write(seconds, steps):
        run, config = Run(tmp_path), configure("math", minutes=10, test_tasks=80).to_json()
        real = bundled_run("budget")
        write_json(run.info_file, {**real.info(), "config": config, "seconds": seconds})
        write_lines(run.validation_file, [{**real.validations()[0], "n": 20, "seconds": 10}])
        lines = [{**row, "seconds": 12} for row in real.steps()[:steps]]
        write_lines(run.metrics_file, lines)
        return run

    return write


@pytest.mark.parametrize(
    ("seconds", "steps", "left"), [(410, 3, 10), (545, 3, 0), (900, 3, 0), (100, 0, 1), (560, 0, 0)]
)
def test_steps_fill_the_time_that_the_last_validation_and_test_leave(run_at, seconds, steps, left):
    assert steps_left(run_at(seconds, steps)) == left


def test_validation_takes_a_seventh_of_the_time_and_is_not_repeated_at_the_end(run_at):
    assert not validation_due(run_at(100, 4), to_go=20)
    assert validation_due(run_at(100, 5), to_go=20)
    assert not validation_due(run_at(100, 5), to_go=2)


@pytest.mark.parametrize(
    ("rewards", "steps", "expected"),
    [
        ([0.5, 0.4, 0.4, 0.5], [10, 20, 30, 40], True),
        ([0.5, 0.4, 0.4], [10, 20, 30], False),
        ([0.5, 0.4, 0.4, 0.6], [10, 20, 30, 40], False),
        ([0.5, 0.4, 0.4, 0.4], [100, 110, 120, 130], False),
    ],
)
def test_a_stage_stalls_after_three_checks_and_as_many_steps_again(rewards, steps, expected):
    checks = [{"reward": reward, "step": step} for reward, step in zip(rewards, steps, strict=True)]
    assert stalled(checks, 2) == expected
