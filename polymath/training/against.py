"""A short GRPO run against a person's reward, to see what it teaches."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from polymath.audit.own_reward.learning import learning
from polymath.errors import InputError
from polymath.files.columns import Columns
from polymath.runs.folder import Run
from polymath.runs.home import new_run
from polymath.runs.presets import CPU_MODEL, configure
from polymath.runs.storage import Row
from polymath.runs.tasks import open_saved
from polymath.training import worker

_TOKEN_LIMIT = 48
_RECIPE: dict[str, Any] = {
    # Enough to show the form. A longer warm-up would leave the model nothing else to try.
    "warmup": "reference",
    "warmup_steps": 16,
    "warmup_learning_rate": 1e-3,
    "fit_warmup_rate": True,
    "groups": 4,
    "group_size": 8,
    "learning_rate": 5e-4,
    "scale_advantages": True,  # as stock TRL does
    "no_curriculum": True,
    "difficulty": "all",
    "validation_tasks": 24,
    "test_tasks": 60,
}


def train_against(
    reward: str | Sequence[str],
    tasks: str | Path | None,
    minutes: float,
    *,
    gameable: bool = False,
    env: str = "custom",
    model: str | None = None,
    system_prompt: str | None = None,
    columns: Columns | None = None,
    weights: Mapping[str, float] | None = None,
    example: str | None = None,
    token_limit: int | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    alone: bool = True,
) -> Row:
    """The `training` of `polymath audit --train --json`. `gameable` is what the audit found."""
    config = configure(
        env,
        **_RECIPE,
        token_limit=token_limit or _TOKEN_LIMIT,
        reward=reward,
        tasks=tasks and str(tasks),
        minutes=minutes,
        model=model or CPU_MODEL,
        system_prompt=system_prompt,
        columns=dict(columns or {}) or None,
        weights=weights,
        example=example,
        seed=seed,
    )
    run = Run(Path(out).expanduser().resolve()) if out else new_run(config)
    worker.train(config, run, alone)
    if run.status() != "finished":
        raise InputError(f"The run was stopped. Continue with `{run.resume_command}`.")
    result = learning(run, open_saved(run).env, gameable)
    run.update(learning=result)
    return result
