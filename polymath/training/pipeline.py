"""Phase 1, then SEAL beside its two controls, for each seed. Run again, it goes on where it was."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from polymath.errors import InputError
from polymath.runs.folder import Run
from polymath.runs.presets import follow_up
from polymath.runs.recipe import MOST_STEPS, Method, Recipe
from polymath.training import worker

CONTROLS: tuple[Method, ...] = ("shortest", "grpo")


class Unfinished(Exception):
    """One of the runs was stopped."""


def run_seed(
    config: Recipe,
    folder: Path,
    seal_changes: Mapping[str, Any],
    alone: bool = True,
    grpo_rate: float | None = None,
) -> dict[str, Run]:
    """The finished runs of one seed: "phase1", "seal" and each control."""
    first = _finish(config, Run(folder / "phase1"), alone)

    def follow(method: Method, **changes: Any) -> Run:
        second = follow_up(first.config(), str(first.path), method, seed=config.seed, **changes)
        return _finish(second, Run(folder / method), alone)

    runs = {"phase1": first, "seal": follow("seal", **seal_changes)}
    seconds = runs["seal"].training_seconds()
    for control in CONTROLS:
        rate = grpo_rate if control == "grpo" else None
        runs[control] = follow(control, steps=MOST_STEPS, time_limit=seconds, learning_rate=rate)
    return runs


def _finish(config: Recipe, run: Run, alone: bool) -> Run:
    if not run.info_file.exists():
        worker.train(config, run, alone)
    else:
        saved, asked = run.config().settings(), config.settings()
        # A run fills these in or renames them as it goes.
        settled = {"start", "tasks", "time_limit", "warmup_learning_rate", "fit_warmup_rate"}
        settled |= {"model"} if config.model is None or Path(config.model).exists() else set()
        settled |= {"steps"} if config.stage.time_limit else set()
        if any(saved.get(name) != asked[name] for name in asked.keys() - settled):
            raise InputError(f"{run.path} was made with other settings. Choose another --out.")
        worker.resume(run, alone=alone)
    if run.status() != "finished":
        raise Unfinished
    return run
