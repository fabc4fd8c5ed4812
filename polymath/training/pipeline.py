"""Phase 1, then SEAL beside its two controls, for each seed. Run again, it goes on where it was."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from polymath.errors import InputError
from polymath.runs.config import MOST_STEPS, Method, RunConfig, sequel
from polymath.runs.folder import Run
from polymath.training import worker

CONTROLS: tuple[Method, ...] = ("shortest", "grpo")


class Unfinished(Exception):
    """One of the runs was stopped."""


def run_seed(
    config: RunConfig,
    folder: Path,
    seal_changes: Mapping[str, Any],
    alone: bool = True,
    grpo_rate: float | None = None,
) -> dict[str, Run]:
    """The finished runs of one seed: "phase1", "seal" and each control."""
    first = _finish(config, Run(folder / "phase1"), alone)

    def follow(method: Method, **changes: Any) -> Run:
        second = sequel(first.config(), str(first.path), method, seed=config.seed, **changes)
        return _finish(second, Run(folder / method), alone)

    runs = {"phase1": first, "seal": follow("seal", **seal_changes)}
    seconds = runs["seal"].training_seconds()
    for control in CONTROLS:
        rate = grpo_rate if control == "grpo" else None
        runs[control] = follow(control, steps=MOST_STEPS, time_limit=seconds, learning_rate=rate)
    return runs


def _finish(config: RunConfig, run: Run, alone: bool) -> Run:
    if not run.info_file.exists():
        worker.train(config, run, alone)
    else:
        saved = run.config()
        # A run fills these in or renames them as it goes.
        settled = ("start", "tasks", "time_limit", "warmup_learning_rate")
        own = {name: getattr(saved, name) for name in settled}
        own |= {"model": saved.model} if config.model is None or Path(config.model).exists() else {}
        own |= {"steps": saved.steps} if config.time_limit else {}
        if replace(config, **own) != saved:
            raise InputError(f"{run.path} was made with other settings. Choose another --out.")
        worker.resume(run, alone=alone)
    if run.status() != "finished":
        raise Unfinished
    return run
