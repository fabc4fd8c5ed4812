"""A run's recipe, sized from the probe so that each stage gets its share of the minutes."""

from dataclasses import replace
from typing import Any

from polymath.results.intervals import FEWEST_PAIRS
from polymath.runs.presets import TOLERANCE
from polymath.runs.recipe import Recipe
from polymath.training.shorten.intake import Intake
from polymath.training.shorten.probe import Probe

# Shares of the time that is left after the probe. GRPO and its validations get the rest.
_TESTING, _A_VALIDATION, _CHOOSING_A_PROMPT = 0.25, 0.025, 0.04
_SAMPLING, _LEARNING_SAMPLES, _LEARNING_REFERENCES = 0.12, 0.1, 0.4
_MOST_TESTED, _MOST_VALIDATED, _FEWEST_VALIDATED = 300, 128, 24
_MOST_SAMPLED = 1000
_MOST_EPOCHS = 6

_GRPO = {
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

    if intake.needs_working:
        sampled = affordable(_SAMPLING, found.seconds_a_group, 16, min(trained, _MOST_SAMPLED))
        lessons = _LEARNING_SAMPLES * seconds / found.seconds_an_example
        epochs = min(2.0, max(1.0, lessons / (sampled * max(found.solved, 0.25))))
        warmup = {"warmup": "sampled", "warmup_tasks": sampled, "warmup_epochs": round(epochs, 2)}
        warmup |= {"warmup_batch": 8, "warmup_learning_rate": 5e-4}
    else:
        lessons = affordable(
            _LEARNING_REFERENCES, found.seconds_an_example, 8, _MOST_EPOCHS * trained
        )
        warmup = {"warmup": "reference", "warmup_steps": min(100_000, max(1, lessons // 4))}
        warmup |= {"warmup_batch": 4, "warmup_learning_rate": 1e-3}
    validated = affordable(_A_VALIDATION, brief, _FEWEST_VALIDATED, _MOST_VALIDATED)
    tested = affordable(_TESTING, 1.5 * base + 2.5 * brief, 2 * FEWEST_PAIRS, _MOST_TESTED)
    validated = min(validated, len(env.tasks("validation")))
    settings: dict[str, Any] = {
        **_GRPO,
        **warmup,
        "fit_warmup_rate": True,
        "model": found.model,
        "token_limit": found.token_limit,
        "training_token_limit": found.training_token_limit,
        "validation_tasks": validated,
        "prompt_tasks": affordable(
            _CHOOSING_A_PROMPT, 1.5 * (base + brief), FEWEST_PAIRS, validated
        ),
        "test_tasks": min(tested, len(env.tasks("test"))),
    }
    return replace(asked, problem=intake.opened.problem).changed(**settings)


def least_seconds(config: Recipe, found: Probe) -> float:
    """What the stages other than GRPO will take. A run cannot be shorter."""
    base, brief = found.seconds_a_base_reply, found.seconds_a_brief_reply
    warmup, tested = config.warmup, config.evaluation
    sampled = warmup.tasks or 0
    lessons = sampled * found.solved * warmup.epochs if warmup.epochs else warmup.demonstrated
    return (
        sampled * found.seconds_a_group
        + lessons * found.seconds_an_example
        + tested.validation_tasks * brief
        + tested.prompt_tasks * 1.5 * (base + brief)
        + tested.test_tasks * (1.5 * base + 2.5 * brief)
    )
