"""The command that repeats a run, for a person to copy."""

import json

from polymath.errors import flag
from polymath.runs.presets import (
    DEFAULT_RANK,
    FOLLOW_UP_SETTINGS,
    OWN_TERMS,
    configure,
    follow_up,
    usual,
)
from polymath.runs.recipe import Recipe, nested

_OF_SHORTEN = (
    *("model", "minutes", "test", "teacher", "columns", "database", "system_prompt", "thinking"),
    *("reward", "rubric", "example", "accuracy", "seed", "rank", "precision"),
)


def arguments(recipe: Recipe) -> list[str]:
    """Those of `polymath`: the run's preset, and what differs from it."""
    own = recipe.settings()
    if recipe.planned:
        words, names = ["shorten", str(own["tasks"])], [*_OF_SHORTEN]
        preset = Recipe.from_json(nested({"precision": "auto", "rank": DEFAULT_RANK})).settings()
        if teacher := recipe.problem.teacher:
            own |= {"teacher": teacher.policy, "system_prompt": teacher.prompt}
    elif recipe.start:
        method, names = recipe.stage.kind, [*FOLLOW_UP_SETTINGS]
        words = ["seal", recipe.start, *([] if method == "seal" else ["--control", method])]
        preset = follow_up(configure(recipe.env), recipe.start, method).settings()
    else:
        words, names = ["train", "--env", recipe.env, "--preset", recipe.preset], [*own]
        names.remove("fit_warmup_rate")
        preset = usual(recipe).settings() | OWN_TERMS
    for name in names:
        value = own.get(name)
        if (name, value) == ("precision", "exact"):
            words += [flag(name), "exact"]  # POLYMATH_PRECISION changes the default
        elif value == preset.get(name) or (name == "steps" and recipe.minutes):
            continue
        elif name == "columns" and value:
            words += [word for pair in value.items() for word in ("--column", "=".join(pair))]
        elif name == "weights":
            words += [flag(name), json.dumps(value)]
        elif isinstance(value, bool):
            words.append(flag(name if value else f"no_{name}"))
        elif isinstance(value, tuple):
            words += [word for item in value for word in (flag(name), item)]
        elif value is not None or name == "difficulty":
            words += [flag(name), "all" if value is None else str(value)]
    return words
