"""What each of a run's files must hold for its readers, so that a damaged one is told at once."""

from collections.abc import Mapping
from types import UnionType

from polymath.runs.storage import Row

Shape = Mapping[str, type | UnionType]

_Number = int | float
_Figure = int | float | None

_INFO: Shape = {
    **dict.fromkeys(("status", "created", "prompt_hash", "tasks_hash"), str),
    "config": dict,
    "versions": dict,
    "notes": list,
    "seconds": _Number,
    "rules_version": int,
    "tokenizer": str | None,
    "best": dict | None,
}
_STEP: Shape = {"stage": str, "step": int, "seconds": _Number}
_SAMPLED: Shape = {
    **dict.fromkeys(("reward", "accuracy", "tokens", "longest_reply", "token_limit"), _Figure),
    **dict.fromkeys(("truncated", "format_errors", "entropy", "groups_flat"), _Figure),
    **dict.fromkeys(("groups_mixed", "groups_all_wrong", "groups_all_right"), _Figure),
    "components": dict,
}
_STAGES: Mapping[str, Shape] = {
    "warmup": {"loss": _Number},
    "grpo": _SAMPLED,
    "shortest": _SAMPLED,
    "seal": {"acceptance_rate": _Figure},
}
_VALIDATION: Shape = {
    **_STEP,
    **dict.fromkeys(("n", "reward", "tokens"), _Number),
    **dict.fromkeys(("accuracy", "strict_accuracy"), _Figure),
    "strict_accuracy_ci": list | None,
}
_EPISODE: Shape = {
    **dict.fromkeys(("policy", "env", "rules", "tokenizer", "judged_by", "task_hash"), str),
    **dict.fromkeys(("task", "question", "difficulty", "outcome", "why"), str),
    **dict.fromkeys(("tokens", "token_limit", "turn_limit", "rules_version"), int),
    **dict.fromkeys(("format_error", "cut_short"), bool),
    **dict.fromkeys(("replies", "turns"), list),
    **dict.fromkeys(("metrics", "components"), dict),
    "weights": dict | None,
    "reward": _Figure,
}
_EDIT: Shape = {"edit": int, "request": str, "text": str, "kept": bool, "accuracy": _Figure}


def _misfit(row: Row, shape: Shape) -> str | None:
    """The first key that is missing or of the wrong type."""
    return next((key for key in shape if not isinstance(row.get(key, ...), shape[key])), None)


def info(row: Row) -> str | None:
    return _misfit(row, _INFO) or ("best" if row["best"] and validation(row["best"]) else None)


def step(row: Row) -> str | None:
    return _misfit(row, _STEP) or _misfit(row, _STAGES.get(row["stage"], {"stage": type(None)}))


def validation(row: Row) -> str | None:
    return _misfit(row, _VALIDATION)


def episode(row: Row) -> str | None:
    return _misfit(row, _EPISODE)


def replay(row: Row) -> str | None:
    return _misfit(row, {**_EPISODE, "step": int})


def sampled(row: Row) -> str | None:
    return _misfit(row, {**_EPISODE, "group": int, "advantage": _Number})


def edit(row: Row) -> str | None:
    return _misfit(row, _EDIT)
