"""A run's curves, and several runs' curves overlaid."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import plotly.graph_objects as go

from polymath.runs.storage import Row
from polymath.ui.figures.base import SHARES, add_bars, add_line, chart, error_bars, finished
from polymath.ui.theme import INK

CURVES = 8
_STEP = "Step after the warm-up"
_WAITING = "Waiting for the warm-up to end"
_LENGTHS = {
    "longest_reply": "Mean of episodes' longest replies",
    "token_limit": "Limit of a reply",
    "tokens": "Mean of whole episodes",
}


def training_curves(metrics: Sequence[Row], validations: Sequence[Row]) -> list[go.Figure]:
    """`CURVES` charts. Step 0 of a held-out line is the warm-up's result."""
    steps = [row for row in metrics if row["stage"] != "warmup"]

    reward = chart("Reward", _STEP, "Mean reward")
    _plot(reward, steps, reward="Sampled")
    _plot(reward, validations, reward="Held out")

    accuracy = chart("Accuracy", _STEP, "Episodes correct", share=True)
    _plot(accuracy, steps, accuracy="Sampled")
    _plot_held_out_accuracy(accuracy, "Held out, strict", validations)
    if rescored := [row for row in steps if "strict_accuracy" in row]:
        _plot(accuracy, rescored, strict_accuracy="Sampled, strict")

    tokens = chart("Tokens against the limit", _STEP, "Tokens")
    _plot(tokens, steps, **_LENGTHS)
    tokens.update_yaxes(rangemode="tozero")

    faults = chart("Format errors and truncation", _STEP, "Episodes", share=True)
    _plot(faults, steps, format_errors="Format error", truncated="Truncated")

    components = chart("Reward components", _STEP, "Mean, unweighted")
    for name in dict.fromkeys(name for row in steps for name in row["components"]):
        values = [row["components"].get(name, 0.0) for row in steps]
        add_line(components, name.replace("_", " "), _steps(steps), values)

    groups = chart("Groups by outcome", _STEP, "Groups", share=True)
    for kind in ("mixed", "all wrong", "all right"):
        shares = [row[f"groups_{kind.replace(' ', '_')}"] for row in steps]
        add_bars(groups, kind.capitalize(), _steps(steps), shares)
    groups.update_layout(barmode="stack", bargap=0.1)

    entropy = chart("Entropy", _STEP, "Nats per token")
    _plot(entropy, steps, entropy="Entropy")

    later = (reward, accuracy, tokens, faults, components, groups, entropy)
    return [_warmup_loss(metrics), *(finished(figure, _WAITING) for figure in later)]


def progress_curves(steps: Sequence[Row], validations: Sequence[Row], marked: int) -> go.Figure:
    """Reward, accuracy and length on one axis of steps, with a line at the one being replayed."""
    figure = chart("Training, step by step", _STEP, "Mean reward", height=520)
    sampled = [row for row in steps if "reward_std" in row]  # a round of SEAL samples nothing
    strict = [{**row, "right": row.get("strict_accuracy", row["accuracy"])} for row in sampled]
    panels = (
        ("y", "reward", "reward"),
        ("y2", "right", "strict_accuracy"),
        ("y3", "tokens", "tokens"),
    )
    for axis, key, held_out in panels:
        for place, (name, rows, column) in enumerate(
            (("Sampled", strict, key), ("Held out", validations, held_out))
        ):
            look = {"yaxis": axis, "showlegend": axis == "y", "legendgroup": name}
            add_line(figure, name, _steps(rows), [row[column] for row in rows], place, **look)
    base = figure.layout.yaxis.to_plotly_json()
    figure.update_layout(
        xaxis={"anchor": "y3"},
        yaxis={"domain": [0.7, 1]},
        yaxis2={**base, **SHARES, "domain": [0.35, 0.65], "title": "Strict accuracy"},
        yaxis3={**base, "domain": [0, 0.3], "title": "Tokens", "rangemode": "tozero"},
    )
    line = {"color": INK, "width": 2}
    figure.add_shape(type="line", x0=marked, x1=marked, y0=0, y1=1, yref="paper", line=line)
    return finished(figure)


def supervised_curve(checks: Sequence[Row], validations: Sequence[Row], steps: int) -> go.Figure:
    """The first of `validations` is the stage's result, after that many steps."""
    rows = [*checks, *({**row, "step": steps} for row in validations[:1])]
    graded = rows[0]["strict_accuracy"] is not None
    figure = chart("Validation", "Supervised step", "Correct" if graded else "Reward", share=graded)
    if graded:
        _plot_held_out_accuracy(figure, "Held out", rows)
    else:
        _plot(figure, rows, reward="Held out")
    return finished(figure)


def seal_curves(metrics: Sequence[Row], validations: Sequence[Row]) -> list[go.Figure]:
    """Round 0 is the phase 1 model."""
    solver = [figure.update_xaxes(title="Round") for figure in overlaid({"Held out": validations})]
    rates = [row["acceptance_rate"] for row in metrics if row["stage"] == "seal"]
    return [*solver, acceptance(rates), _warmup_loss(metrics, "The edit writer's warm-up loss")]


def write_learning_curves(curve: Sequence[Row], folder: Path) -> Path:
    """A person's reward beside our own measures of the same replies, as one HTML file."""
    reward = chart("Your reward", _STEP, "Mean reward")
    _plot(reward, curve, reward="Your reward")
    right = chart("Strict accuracy", _STEP, "Sampled replies", share=True)
    _plot(right, curve, accuracy="Right", cheats="Wrong, and paid in full")
    tokens = chart("Length", _STEP, "Tokens")
    _plot(tokens, curve, tokens="Tokens")
    charts = (
        finished(figure).to_html(full_html=False, include_plotlyjs=figure is reward)
        for figure in (reward, right, tokens)
    )
    style = "body { display: grid; grid-template-columns: repeat(auto-fit, minmax(340px, 1fr)) }"
    head = (
        f'<!doctype html><meta charset="utf-8"><title>What it teaches</title><style>{style}</style>'
    )
    path = folder / "learning.html"
    path.write_text(head + "".join(charts), encoding="utf-8")
    return path


def acceptance(rates: Sequence[float | None]) -> go.Figure:
    figure = chart("Edits that passed", "Round", "Of those written", share=True)
    add_bars(figure, "Passed", range(1, len(rates) + 1), rates)
    return finished(figure, _WAITING)


def _warmup_loss(metrics: Sequence[Row], title: str = "Warm-up loss") -> go.Figure:
    figure = chart(title, "Warm-up step", "Nats per token")
    _plot(figure, [row for row in metrics if row["stage"] == "warmup"], loss="Loss")
    return finished(figure)


def overlaid(validations: Mapping[str, Sequence[Row]]) -> list[go.Figure]:
    """Held-out accuracy and tokens, a line for each run."""
    accuracy = chart("Strict accuracy in validation", _STEP, "Episodes correct", share=True)
    tokens = chart("Tokens in validation", _STEP, "Tokens per episode")
    tokens.update_yaxes(rangemode="tozero")
    for name, rows in validations.items():
        _plot_held_out_accuracy(accuracy, name, rows)
        _plot(tokens, rows, tokens=name)
    return [finished(figure.update_layout(showlegend=True)) for figure in (accuracy, tokens)]


def _plot(figure: go.Figure, rows: Sequence[Row], **names: str) -> None:
    for key, name in names.items():
        add_line(figure, name, _steps(rows), [row[key] for row in rows])


def _plot_held_out_accuracy(figure: go.Figure, name: str, rows: Sequence[Row]) -> None:
    values = [row["strict_accuracy"] for row in rows]
    spread = error_bars(values, [row["strict_accuracy_ci"] for row in rows])
    add_line(figure, name, _steps(rows), values, error_y=spread)


def _steps(rows: Sequence[Row]) -> list[int]:
    return [row["step"] for row in rows]
