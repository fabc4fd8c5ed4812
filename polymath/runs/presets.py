"""Recipes by name, and the one that follows a finished run."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from polymath.core.task import PRECISIONS, Precision
from polymath.envs import custom, get_environment
from polymath.errors import InputError
from polymath.runs.recipe import Method, Recipe, nested

CPU_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LARGER_CPU_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
GPU_MODEL = "Qwen/Qwen2.5-0.5B-Instruct"
DEFAULT_PRESET = "quick"
DEFAULT_GAME = "budget"  # on the Training tab, since GRPO improves it within that preset's time
DEFAULT_MINUTES = 15.0  # of `shorten`
DEFAULT_RANK = 16  # likewise
TOLERANCE = 0.02  # of accuracy, wherever a run is meant to shorten

# With any of these changed, a run is no longer the built-in game, and a preset has other values.
OWN_TERMS: dict[str, Any] = {
    "tasks": None,
    "reward": (),
    "rubric": None,
    "thinking": False,
    "reply_format": "task",
}


@dataclass(frozen=True)
class Preset:
    summary: str
    values: Mapping[str, Any]
    multi_turn: Mapping[str, Any] = field(default_factory=dict)  # changes, for long episodes
    built_in: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # changes, by game


_FULL = {
    "warmup_steps": 80,
    "steps": 60,
    "learning_rate": 5e-5,
    "validate_every": 20,
    "validation_tasks": 64,
    "test_tasks": 200,
}
PRESETS = {
    "quick": Preset(
        "About five minutes on two cores, on easy tasks. That is enough to see GRPO's gain in "
        "the token budget and PRD games. In the others, most of the gain is the warm-up's.",
        {"difficulty": "easy", "steps": 8, "validate_every": 8},
        multi_turn={
            "warmup_steps": 44,
            "warmup_batch": 2,
            "steps": 3,
            "validation_tasks": 8,
            "test_tasks": 12,
        },
        built_in={
            "budget": {
                "warmup": "protocol",
                "warmup_steps": 14,
                "steps": 8,
                "groups": 8,  # with fewer, a step's reward mostly shows which tasks it drew
                "group_size": 4,
                "learning_rate": 2e-4,
                "validate_every": 4,
                "validation_tasks": 32,
                "test_tasks": 64,
            },
            "prd": {
                "warmup": "protocol",
                "warmup_steps": 64,
                "warmup_batch": 4,
                "warmup_learning_rate": 1e-3,
                "steps": 10,
                "groups": 4,
                "group_size": 4,
                "learning_rate": 1e-4,
                "temperature": 0.6,  # at 1, so short a warm-up is seldom right, and GRPO unlearns
                "credit_by_turn": True,
                "validate_every": 10,
                "validation_tasks": 12,
                "test_tasks": 24,
            },
        },
    ),
    "smoke": Preset(
        "A handful of steps, to check that training works. It learns next to nothing.",
        {
            "difficulty": "easy",
            "warmup_steps": 2,
            "warmup_batch": 2,
            "steps": 2,
            "groups": 1,
            "validation_tasks": 2,
            "test_tasks": 2,
        },
    ),
    "full": Preset("Every tier, by the curriculum. Up to an hour on two cores.", _FULL),
    "reasoning": Preset(
        "The phase before SEAL: easy tasks, meant for classic rules, which charge for no token.",
        {
            **_FULL,
            "difficulty": "easy",
            "warmup_steps": 150,
            "warmup_batch": 8,
            "warmup_learning_rate": 1e-3,
            "steps": 40,
            # Two groups at 5e-5 lower held-out accuracy: each step rewrites too much for one sum.
            "groups": 8,
            "learning_rate": 1e-5,
            "validation_tasks": 96,
        },
    ),
    "qwen": Preset(
        f"The full preset on {GPU_MODEL}. Meant for a GPU.",
        {**_FULL, "model": GPU_MODEL},
    ),
}


def configure(env: str, preset: str = DEFAULT_PRESET, **changes: Any) -> Recipe:
    """A preset's recipe with the changes that are not None. The difficulty may be "all"."""
    if preset not in PRESETS:
        raise InputError(f"Unknown preset {preset!r:.40}. Use one of: {', '.join(PRESETS)}.")
    given = {name: value for name, value in changes.items() if value is not None}
    # A preset's tier would leave some of a person's own tasks out without a word.
    if given.get("difficulty", "all" if given.get("tasks") else None) == "all":
        given["difficulty"] = None
    if given.get("reward") or "rubric" in given:
        reward = given.get("reward", ())
        given["reward"] = (reward,) if isinstance(reward, str) else tuple(reward)
        given |= {"judge": "llm"} if "rubric" in given else {}
        env = custom.NAME if given.get("tasks") else env
    chosen = PRESETS[preset]
    values = {"env": env, "preset": preset, "precision": default_precision(), **chosen.values}
    values["fit_warmup_rate"] = "warmup_learning_rate" not in given
    if "length_weight" in given:
        values["tolerance"] = TOLERANCE
    if get_environment(env).multi_turn:
        values |= chosen.multi_turn
    elif given.get("thinking"):  # a gold reply would teach it not to think
        values["warmup"] = "sampled"
    if all(given.get(name, value) == value for name, value in OWN_TERMS.items()):
        values |= chosen.built_in.get(env, {})
    if "length_weight" in given or given.get("scale_advantages"):  # they rank whole episodes
        values.pop("credit_by_turn", None)
    return Recipe.from_json(nested(values | given))


def usual(recipe: Recipe) -> Recipe:
    """What its preset gives a run on these tasks, with this reward and format."""
    own = {name: getattr(recipe.problem, name) for name in OWN_TERMS}
    return configure(recipe.env, recipe.preset, **own)


def default_precision() -> Precision:
    chosen = os.environ.get("POLYMATH_PRECISION") or "auto"
    if chosen not in PRECISIONS:
        raise InputError(f"POLYMATH_PRECISION must be one of: {', '.join(PRECISIONS)}.")
    return chosen


_FOLLOW_UPS: dict[Method, dict[str, Any]] = {
    "seal": {"warmup_steps": 60, "steps": 6, "learning_rate": 2e-4, "tolerance": TOLERANCE},
    "grpo": {"warmup_steps": 0, "steps": 40, "learning_rate": 1e-5},
    "shortest": {"warmup_steps": 0, "steps": 40, "learning_rate": 1e-4},
}
# What it may choose. Its tasks, limits and judge are those of the run that it goes on from.
FOLLOW_UP_SETTINGS = (
    "seed",
    "steps",
    "time_limit",
    "warmup_steps",
    "learning_rate",
    "edits",
    "edit_examples",
    "inner_steps",
    "inner_learning_rate",
    "tolerance",
)


def follow_up(first: Recipe, start: str, method: Method = "seal", **changes: Any) -> Recipe:
    """The run that shortens, under strict rules, what the run at `start` learned."""
    anew = {*FOLLOW_UP_SETTINGS, "minutes", "decide", "warmup_epochs", "tighten", "tighten_to"}
    anew.add("warmup_candidates")
    values = {name: value for name, value in first.settings().items() if name not in anew}
    values |= {"warmup_batch": 2, "warmup_learning_rate": 1e-3, "fit_warmup_rate": True}
    values |= {"start": start, "method": method, "rules": "strict", **_FOLLOW_UPS[method]}
    values |= {name: value for name, value in changes.items() if value is not None}
    return Recipe.from_json(nested(values))
