"""A run's recipe, sized from the probe. The stages then settle their own lengths by validation."""

from dataclasses import replace
from typing import Any

from polymath.results.intervals import FEWEST_PAIRS
from polymath.runs.presets import TOLERANCE
from polymath.runs.recipe import MOST_STEPS, Recipe, Warmup
from polymath.training.shorten.intake import Intake
from polymath.training.shorten.probe import Probe

# The most that each may take, as shares of the time that is left after the probe.
_TESTING, _CALIBRATING, _A_VALIDATION, _CHOOSING_A_PROMPT = 0.08, 0.05, 0.02, 0.025
_SAMPLING, _A_LANE_OF_THE_RACE = 0.12, 0.025
_LEARNING = 0.8  # a first guess, until steps have been timed
_FEWEST_VALIDATED, _MOST_VALIDATED = 24, 200
_FEWEST_TESTED, _MOST_PROMPT_TASKS = 20, 32
_FEWEST_RACE_STEPS, _MOST_RACE_STEPS = 6, 60
_SPARE_ROWS = 2  # times those that there seems to be time for
_BATCH = 8  # a larger one is no faster for each example, and leaves fewer updates
_RATE, _LOWER_RATE = 1e-3, 5e-4
_SMALL_MODEL = 200_000_000  # parameters

_FIXED = {
    "groups": 8,
    "group_size": 8,
    "learning_rate": 1e-4,
    "tolerance": TOLERANCE,
    "redraws": 1,
    "no_curriculum": True,
    "decide": True,
}


def plan(asked: Recipe, intake: Intake, found: Probe, seconds: float) -> Recipe:
    env, base, brief = intake.env, found.seconds_a_base_reply, found.seconds_a_brief_reply
    trained = len(env.tasks("train"))

    def affordable(share: float, each: float, least: int, most: int) -> int:
        return min(most, max(least, int(share * seconds / each)))

    lessons = affordable(_LEARNING, found.seconds_an_example, _BATCH, _BATCH * MOST_STEPS)
    candidates = {
        target: affordable(_SAMPLING, found.seconds_a_group, 16, trained)
        if target == "sampled"
        else min(trained, _SPARE_ROWS * lessons)
        for target in _targets(intake, found)
    }
    first = next(iter(candidates))
    a_step = _BATCH * found.seconds_an_example
    validated = affordable(_A_VALIDATION, brief, _FEWEST_VALIDATED, _MOST_VALIDATED)
    validated = min(validated, len(env.tasks("validation")))
    small = found.parameters < _SMALL_MODEL and first != "sampled"
    settings: dict[str, Any] = {
        **_FIXED,
        "model": found.model,
        "token_limit": found.token_limit,
        "training_token_limit": found.training_token_limit,
        "warmup": first,
        "warmup_candidates": candidates,
        "warmup_race_steps": affordable(
            _A_LANE_OF_THE_RACE, a_step, _FEWEST_RACE_STEPS, _MOST_RACE_STEPS
        ),
        "warmup_tasks": candidates[first],
        "warmup_steps": lessons // _BATCH,
        "warmup_batch": _BATCH,
        "warmup_learning_rate": _RATE if small else _LOWER_RATE,
        "validation_tasks": validated,
        "calibration_tasks": affordable(
            _CALIBRATING, brief, validated, len(env.tasks("validation"))
        ),
        "prompt_tasks": min(
            validated, affordable(_CHOOSING_A_PROMPT, 3 * base, FEWEST_PAIRS, _MOST_PROMPT_TASKS)
        ),
        "test_tasks": affordable(
            _TESTING, brief, _FEWEST_TESTED, min(10_000, len(env.tasks("test")))
        ),
    }
    return replace(asked, problem=intake.opened.problem).changed(**settings)


def least_seconds(config: Recipe, found: Probe) -> float:
    """What the smallest tests take. A run cannot be shorter."""
    tested = config.evaluation
    own = (2 * tested.validation_tasks + tested.test_tasks) * found.seconds_a_brief_reply
    return own + (3 * tested.prompt_tasks + 32) * found.seconds_a_base_reply


def _targets(intake: Intake, found: Probe) -> list[Warmup]:
    """What is worth imitating, in the usual order of merit."""
    working: list[Warmup] = ["working"] if intake.has_working else []
    if not intake.needs_working:
        return ["reference", *working]
    sampled: list[Warmup] = ["sampled"] if found.can_start else []
    if intake.env.thinking or not intake.env.has_gold:  # a file's reply has no thinking
        return ["sampled"]
    if intake.answers_are_worked:
        return ["reference", *sampled]
    return [*working, *sampled, "reference"] if intake.env.worked_examples else [*working, *sampled]
