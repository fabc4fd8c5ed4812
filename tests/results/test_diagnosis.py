import pytest

from polymath.results.diagnosis import diagnose


def steps(rewards, **figures):
    usual = {"stage": "grpo", "groups_flat": 0.0, "format_errors": 0.0, "accuracy": 0.4}
    return [{**usual, **figures, "step": n, "reward": r} for n, r in enumerate(rewards, start=1)]


def checks(*rows):
    keys = ("reward", "strict_accuracy", "tokens")
    return [{"step": 10 * n, **dict(zip(keys, row, strict=True))} for n, row in enumerate(rows)]


RISING = [0.2, 0.3] * 3 + [0.8, 0.7] * 3


@pytest.mark.parametrize(
    ("metrics", "validations", "kinds"),
    [
        (steps(RISING), checks((0.3, 0.3, 80), (0.7, 0.7, 40)), []),
        (steps(RISING), checks((1.0, 0.95, 80), (1.2, 0.95, 40)), []),  # solved, and now shorter
        (steps(RISING), checks((0.4, 0.67, 150), (0.9, 0.67, 70)), []),  # as right, and shorter
        (steps([0.5, 0.1, 0.9, 0.4] * 3), checks((0.5, 0.5, 80), (0.5, 0.5, 80)), []),
        (steps([-1] * 5, groups_flat=1.0, format_errors=1.0), [], ["no_learning"]),
        (steps([0.5] * 5), checks(*[(0.5, 0.5, 80)] * 4), ["no_learning"]),
        (steps([0.5] * 5), checks((0.5, 0.6, 80), (0.2, 0.2, 20)), ["length_collapse"]),
        (steps([0.5] * 5), checks((0.6, 0.5, 80), (1.3, 0.4, 70)), ["reward_hacking"]),
        (steps(RISING), checks((0.5, 0.5, 80), (0.5, 0.5, 80)), ["reward_hacking"]),
        (steps([0.6] * 5 + [0.1] * 5), [], ["reward_collapse"]),
        (steps([0.6] * 5, phase=1) + steps([0.1] * 5, phase=2), [], []),  # harder tasks
        (steps([0.5] * 5, entropy=1.0) + steps([0.5] * 5, entropy=0.1), [], ["entropy_collapse"]),
        (steps([1] * 5, entropy=1.0) + steps([1] * 5, entropy=0.1, accuracy=1.0), [], []),
    ],
)
def test_trouble_is_named_and_a_sound_run_is_left_alone(metrics, validations, kinds):
    assert [finding.kind for finding in diagnose(metrics, validations)] == kinds


def test_the_advice_fits_the_cause():
    (unparsed,) = diagnose(steps([-1] * 5, groups_flat=1.0, format_errors=1.0), [])
    (solved,) = diagnose(steps([1] * 5, groups_flat=1.0, accuracy=1.0), [])
    assert "more warm-up" in unparsed.message
    assert "harder" in solved.message
