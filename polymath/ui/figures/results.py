"""Charts of evaluations, each given as its summary under its label."""

from collections.abc import Mapping, Sequence
from typing import Any

import plotly.graph_objects as go

from polymath.results.handover import Handover
from polymath.results.summary import Summary
from polymath.results.tables import IN_ANY_FORMAT
from polymath.runs.folder import EVALUATIONS
from polymath.ui.figures.base import SHARES, add_bars, add_line, chart, error_bars, finished, label

_ACCURACY = "Accuracy", IN_ANY_FORMAT, "accuracy_any_format"
_REWARD = "Reward", "Mean reward", "mean_reward"
# A row has one look in every run. Those that share one are never in the same chart.
_LOOKS = (
    *(["final"], ["base"], ["warmup"], ["prompt"], ["base_brief", "classifier"]),
    *(["base_plain"], ["start", "commonest"], ["last"]),
)
_SERIES = {EVALUATIONS[row]: place for place, rows in enumerate(_LOOKS) for row in rows}
_BAR = 13  # pixels


def accuracy_against_tokens(summaries: Mapping[str, Summary]) -> go.Figure:
    """Reward stands in for accuracy where rows have no answers."""
    graded = all("scored" not in summary.get("outcomes", ()) for summary in summaries.values())
    what, axis, key = _ACCURACY if graded else _REWARD
    title = f"{what} and tokens: top left is best"
    figure = chart(title, "Tokens written per task", axis, height=420, share=graded)
    for name, summary in summaries.items():
        if summary["n"]:
            x, across = _estimates([summary], "mean_tokens")
            y, up = _estimates([summary], key)
            add_line(
                figure, name, x, y, _SERIES.get(name), mode="markers", error_x=across, error_y=up
            )
    for place, trace in enumerate(figure.data):
        # Later markers are outlines, so that rows with the same result all show.
        outline = {"symbol": f"{trace.marker.symbol}-open", "line_width": 2} if place else {}
        trace.marker.update(size=15 if place else 10, **outline)
    figure.update_traces(cliponaxis=False).update_xaxes(rangemode="tozero")
    return finished(figure.update_layout(showlegend=True))


def accuracy_against_share(handover: Handover) -> go.Figure:
    """The surest replies are answered first."""
    figure = chart("Accuracy against the share answered", "Share answered", "Accuracy", height=360)
    shares, accuracies = (
        [point[key] for point in handover["curve"]] for key in ("share", "accuracy")
    )
    add_line(figure, "Test rows", shares, accuracies, mode="lines")
    add_line(figure, "Target", [0.0, 1.0], [handover["target"]] * 2, mode="lines")
    if handover["accuracy"] is not None:
        spread = error_bars([handover["accuracy"]], [handover["accuracy_ci"]])
        point = [handover["share"]], [handover["accuracy"]]
        add_line(figure, "Sure replies", *point, mode="markers", error_y=spread, marker_size=11)
    figure.update_xaxes(tickformat=".0%", range=[0, 1.02]).update_yaxes(tickformat=".2~%")
    return finished(figure.update_layout(showlegend=True))


def accuracy_by_class(
    players: Sequence[str], classes: Mapping[str, Mapping[str, float | None]], axis: str, by: str
) -> go.Figure:
    """The bars lie on their side, so that a phone has room for the classes' names."""
    height = max(360, 150 + _BAR * len(classes) * (len(players) + 1))
    figure = chart(f"Accuracy by {by}", axis, f"{by.capitalize()} (tasks)", height=height)
    for name in players:
        shares = [of_class.get(name) for of_class in classes.values()]
        # A bar with no height would look like a missing one.
        zeros = {"text": ["0" if one == 0 else "" for one in shares], "textposition": "outside"}
        names = [*map(label, classes)]
        add_bars(figure, name, shares, names, _SERIES.get(name), orientation="h", **zeros)
    figure.update_xaxes(**SHARES).update_yaxes(autorange="reversed", showgrid=False)
    return finished(figure.update_layout(showlegend=True), "These tasks have no answers")


def tokens_by_difficulty(summaries: Mapping[str, Summary]) -> go.Figure:
    figure = chart("Tokens by difficulty", "Difficulty", "Tokens written per task", height=360)
    for name, summary in summaries.items():
        tiers = summary["by_difficulty"]
        tokens, spread = _estimates(list(tiers.values()), "mean_tokens")
        add_bars(figure, name, list(tiers), tokens, _SERIES.get(name), error_y=spread)
    return finished(figure.update_layout(showlegend=True))


def _estimates(rows: Sequence[Mapping[str, Any]], key: str) -> tuple[list[float], dict[str, Any]]:
    values = [row[key] for row in rows]
    return values, error_bars(values, [row[f"{key}_ci"] for row in rows])
