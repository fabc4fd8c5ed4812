"""The figures of one evaluation, each with its 95% interval under the same name plus `_ci`."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NotRequired, TypedDict, cast

from polymath.core.environment import Metric
from polymath.core.task import DIFFICULTIES
from polymath.results import intervals
from polymath.results.intervals import Estimate
from polymath.results.parts import FieldAccuracy, by_field, part_estimates
from polymath.results.records import Record, clusters, fingerprint, rewards
from polymath.runs.storage import Row

_PROVENANCE = ("policy", "env", "rules", "rules_version", "weights", "judged_by", "tokenizer")
_DECIMALS = 4

Interval = list[float] | None


class Figures(TypedDict):
    """A figure is None where no episode has it."""

    n: int
    accuracy: float | None  # in the task's format
    accuracy_ci: Interval
    accuracy_any_format: float | None
    accuracy_any_format_ci: Interval
    mean_reward: float | None
    mean_reward_ci: Interval
    mean_tokens: float | None
    mean_tokens_ci: Interval
    format_error_rate: float | None
    format_error_rate_ci: Interval


class Summary(Figures):
    """Tables look up its other figures by name. docs/evaluation.md lists them all."""

    policy: str
    env: str
    rules: str
    rules_version: int
    weights: dict[str, float] | None
    judged_by: str
    tokenizer: str
    prompt: str
    format_asked: bool
    tasks_hash: str
    errors: int
    mean_prompt_tokens: float | None
    by_field: NotRequired[dict[str, FieldAccuracy]]
    metrics: Row
    outcomes: dict[str, int]
    by_difficulty: dict[str, Figures]


def summarise(records: Sequence[Record], metrics: Sequence[Metric] = ()) -> Summary:
    """An episode whose judge or tool broke is counted in `errors`, and in no other figure."""
    scored = [record for record in records if record["reward"] is not None]
    tiers = {tier: [r for r in scored if r["difficulty"] == tier] for tier in DIFFICULTIES}
    summary = {
        **{key: records[0].get(key) for key in _PROVENANCE},
        "prompt": records[0].get("prompt", "task"),
        "format_asked": records[0].get("format_asked", True),
        "tasks_hash": fingerprint(sorted(record["task_hash"] for record in records)),
        "errors": len(records) - len(scored),
        **_figures(scored),
        **flatten(part_estimates(scored)),
        **({"by_field": fields} if (fields := by_field(scored)) else {}),
        "metrics": flatten(_own_estimates(scored, metrics)),
        "outcomes": dict(Counter(record["outcome"] for record in records).most_common()),
        "by_difficulty": {tier: _figures(rows) for tier, rows in tiers.items() if rows},
    }
    return cast(Summary, summary)


def flatten(estimates: Mapping[str, Estimate]) -> Row:
    flat: Row = {}
    for name, (value, interval) in estimates.items():
        flat[name] = None if value is None else round(value, _DECIMALS)
        flat[f"{name}_ci"] = interval and [round(bound, _DECIMALS) for bound in interval]
    return flat


def correct(records: Sequence[Record]) -> list[bool]:
    return [record["outcome"] == "correct" for record in records]


def correct_any_format(records: Sequence[Record]) -> list[bool]:
    return [r["outcome"] == "correct" or bool(r.get("correct_any_format")) for r in records]


def _figures(records: Sequence[Record]) -> Row:
    tokens, groups = [record["tokens"] for record in records], clusters(records)
    graded = [record for record in records if record["outcome"] != "scored"]
    judged = [record for record in graded if record.get("correct_any_format", False) is not None]
    estimates = {
        "accuracy": intervals.share(correct(graded), clusters(graded)),
        "accuracy_any_format": intervals.share(correct_any_format(judged), clusters(judged)),
        "mean_reward": intervals.mean(rewards(records), groups),
        "mean_tokens": intervals.mean(tokens, groups).within(0, math.inf),
        "mean_prompt_tokens": Estimate(
            intervals.mean([r["prompt_tokens"] for r in records if "prompt_tokens" in r]).value
        ),
        "tokens_per_correct": intervals.ratio(
            [r["tokens"] for r in graded], correct(graded), clusters(graded)
        ),
        "format_error_rate": intervals.share(
            [record["format_error"] for record in records], groups
        ),
        "cut_short_rate": intervals.share([record["cut_short"] for record in records], groups),
        # A batch is timed as one, so its episodes' times are not independent and get no interval.
        "seconds_per_answer": Estimate(
            intervals.mean([r["seconds"] for r in records if "seconds" in r]).value
        ),
    }
    if any("thinking_tokens" in record for record in records):
        thought = [record.get("thinking_tokens", 0) for record in records]
        estimates["mean_thinking_tokens"] = intervals.mean(thought).within(0, math.inf)
    return {"n": len(records), **flatten(estimates)}


def _own_estimates(records: Sequence[Record], metrics: Sequence[Metric]) -> dict[str, Estimate]:
    estimates = {}
    for metric in metrics:
        having = [record for record in records if metric.name in record["metrics"]]
        values = [record["metrics"][metric.name] for record in having]
        if metric.share and set(values) <= {0, 1}:
            estimates[metric.name] = intervals.share([*map(bool, values)])
        else:
            estimate = intervals.mean(values)
            estimates[metric.name] = estimate.within(0, 1) if metric.share else estimate
        tokens = [record["tokens"] for record in having]
        if metric.predicts_length:
            estimates[f"{metric.name}_correlation"] = intervals.rank_correlation(values, tokens)
        if metric.unit:
            estimates[f"tokens_per_{metric.unit}"] = intervals.ratio(tokens, values)
    return estimates
