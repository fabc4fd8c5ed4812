"""Evaluations as tables of text, for the terminal, the page and the model card alike."""

from collections.abc import Mapping, Sequence
from typing import Any

from polymath.core.display import Table
from polymath.core.environment import Metric
from polymath.results.comparison import Comparison
from polymath.results.handover import Handover
from polymath.results.parts import PARTS
from polymath.results.summary import Summary

NOT_APPLICABLE = "–"
IN_THE_FORMAT, IN_ANY_FORMAT = "Right in the format", "Right in any format"

# A figure's key, its label, its format, and whether it means anything where no format was asked.
_FIGURES = (
    ("accuracy", IN_THE_FORMAT, ".0%", False),
    ("accuracy_any_format", IN_ANY_FORMAT, ".0%", True),
    ("mean_reward", "Reward", ".2f", False),
    ("mean_tokens", "Tokens", ".1f", True),
    ("tokens_per_correct", "Tokens per correct answer", ".1f", False),
    ("format_error_rate", "Format errors", ".0%", False),
    ("cut_short_rate", "Hit a limit", ".0%", True),
    ("seconds_per_answer", "Seconds per answer", ".2f", True),
)
_DIFFERENCES = (
    ("accuracy", IN_THE_FORMAT, "+z.0%"),
    ("accuracy_any_format", IN_ANY_FORMAT, "+z.0%"),
    ("mean_reward", "Reward", "+z.3f"),
    ("mean_tokens", "Tokens", "+z.1f"),
    ("format_error_rate", "Format errors", "+z.0%"),
)
_FIELDS_SHOWN = 12
_SHARES_SHOWN = (0.25, 0.5, 0.7, 0.85, 1.0)
_UNGRADED = {"scored", "skipped", "error"}  # outcomes, where rows have no answers
_FEWEST_FOR_A_MEAN = 5  # tasks; on fewer, a mean's interval is too wide to be worth reading


def summary_table(summaries: Mapping[str, Summary], metrics: Sequence[Metric] = ()) -> Table:
    """One column for each summary, under its label."""
    columns = list(summaries.values())
    rows = [("Tasks", *(str(summary["n"]) for summary in columns))]
    if any(summary["errors"] for summary in columns):
        rows.append(("Could not be scored", *(str(summary["errors"]) for summary in columns)))
    for key, label, form, formatless in _FIGURES:
        cells = [
            _cell(s, key, form, s["n"]) if formatless or s["format_asked"] else NOT_APPLICABLE
            for s in columns
        ]
        rows.append((label, *cells))
    if all(summary["outcomes"].keys() <= _UNGRADED and summary["n"] for summary in columns):
        rows = [row for row in rows if set(row[1:]) != {NOT_APPLICABLE}]
    after_accuracy = 2 + any(summary["errors"] for summary in columns)
    rows[after_accuracy:after_accuracy] = [
        (label, *(_cell(summary, key, ".0%", summary["n"]) for summary in columns))
        for key, label in PARTS.items()
        if any(key in summary for summary in columns)
    ]
    if any("mean_thinking_tokens" in summary for summary in columns):
        thought = (_cell(s, "mean_thinking_tokens", ".1f", s["n"]) for s in columns)
        rows.append(("Tokens of thinking", *thought))
    if len({summary.get("mean_prompt_tokens") for summary in columns} - {None}) > 1:
        rows.append(("Prompt tokens", *(_cell(s, "mean_prompt_tokens", ".1f", 0) for s in columns)))
    for metric in metrics:
        own = [(metric.name, metric.label, ".0%" if metric.share else ".1f")]
        if metric.predicts_length:
            own.append((f"{metric.name}_correlation", "Its rank correlation with tokens", ".2f"))
        if metric.unit:
            own.append((f"tokens_per_{metric.unit}", f"Tokens per {metric.unit}", ".1f"))
        for key, label, form in own:
            cells = [_cell(summary["metrics"], key, form, summary["n"]) for summary in columns]
            if set(cells) != {NOT_APPLICABLE}:
                rows.append((label, *cells))
    return Table("Held-out results, with 95% intervals", ("", *summaries), _one_accuracy(rows))


def difference_table(title: str, comparisons: Mapping[str, Comparison]) -> Table:
    """One column for each paired comparison, under its label."""
    pairs = comparisons.values()
    ungraded = all(pair["n"] and pair["accuracy_any_format"] is None for pair in pairs)
    rows = (
        (label, *(_cell(pair, key, form, pair["n"]) for pair in pairs))
        for key, label, form in _DIFFERENCES
        if not (ungraded and "accuracy" in key)
    )
    return Table(title, ("", *comparisons), _one_accuracy([*rows]))


def _one_accuracy(rows: Sequence[tuple[str, ...]]) -> tuple[tuple[str, ...], ...]:
    """Where the format makes no difference, there is nothing to tell apart."""
    cells = {label: figures for label, *figures in rows}
    if cells.get(IN_THE_FORMAT) != cells.get(IN_ANY_FORMAT):
        return tuple(rows)
    kept = (row for row in rows if row[0] != IN_ANY_FORMAT)
    return tuple(("Accuracy", *row[1:]) if row[0] == IN_THE_FORMAT else row for row in kept)


def field_tables(summaries: Mapping[str, Summary]) -> list[Table]:
    """One, if the summaries have fields, with a column for each under its label."""
    columns = [summary.get("by_field", {}) for summary in summaries.values()]
    fields = next(filter(None, columns), {})
    worst = sorted(fields, key=lambda name: fields[name]["n"] * (fields[name]["accuracy"] - 1))
    rows = tuple(
        (
            f"{name:.60}",
            str(fields[name]["n"]),
            *(f"{one[name]['accuracy']:.0%}" if name in one else NOT_APPLICABLE for one in columns),
        )
        for name in worst[:_FIELDS_SHOWN]
    )
    some = f", the {len(rows)} most often wrong of {len(fields)}" if len(rows) < len(fields) else ""
    return [Table(f"Accuracy by field{some}", ("", "Tasks", *summaries), rows)] if rows else []


def handover_table(handover: Handover) -> Table:
    """A few points of its curve."""
    curve = handover["curve"]
    nearest = (min(curve, key=lambda p: abs(p["share"] - share)) for share in _SHARES_SHOWN)
    rows = ((f"{p['share']:.0%}", f"{p['accuracy']:.1%}", f"{p['threshold']:.3f}") for p in nearest)
    columns = ("Share answered", "Accuracy", "Least confidence")
    return Table(
        "Accuracy of the surest replies, on the test rows", columns, (*dict.fromkeys(rows),)
    )


def _cell(figures: Mapping[str, Any], key: str, form: str, tasks: int) -> str:
    value, interval = figures.get(key), figures.get(f"{key}_ci")
    if value is None:
        return NOT_APPLICABLE
    shown = _number(value, form)
    if tasks < _FEWEST_FOR_A_MEAN and not form.endswith("%"):
        return shown
    return f"{shown} ({' to '.join(_number(end, form) for end in interval)})" if interval else shown


def _number(value: float, form: str) -> str:
    """A share that would round to none or all, and is not, gets a decimal."""
    nearly = f"{value:{form}}".lstrip("+-") in ("0%", "100%") and round(value, 3) % 1
    return format(value, form.replace(".0%", ".1%") if nearly else form)
