"""One look for every chart: a title, labelled axes, and series told apart without colour."""

import html
from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from polymath.ui.theme import COLOURS, DASHES, FONTS, GRID, INK, MARKERS, PATTERNS

Values = Sequence[Any]

SHARES = {"tickformat": ".0%", "range": [-0.03, 1.03]}
_MOST_MARKED_POINTS = 40
_MOST_UNIT_TICKS = 12
# Each would be a stop for the keyboard. Dragging still zooms, and a double click resets.
_TOOLS = ["select", "lasso", "zoom", "pan", "zoomin", "zoomout", "autoscale", "resetscale"]


def chart(title: str, x: str, y: str, *, height: int = 300, share: bool = False) -> go.Figure:
    """With `share`, the y axis runs from 0 to 100%."""
    axis = {"gridcolor": GRID, "zerolinecolor": INK, "zerolinewidth": 1, "automargin": True}
    scale = SHARES if share else {}
    return go.Figure(
        layout={
            "template": "none",
            "title": {"text": label(title), "x": 0.02, "font": {"size": 14}},
            "xaxis": {**axis, "title": {"text": x, "standoff": 6}, "zeroline": False},
            "yaxis": {**axis, **scale, "title": {"text": y, "standoff": 6}},
            "height": height,
            "margin": {"l": 50, "r": 16, "t": 42, "b": 44},
            "font": {"family": ", ".join(FONTS), "color": INK, "size": 12},
            "paper_bgcolor": "rgba(0,0,0,0)",
            "plot_bgcolor": "rgba(0,0,0,0)",
            "legend": {"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom"},
            "modebar": {"remove": _TOOLS},
        }
    )


def label(text: str) -> str:
    """Plotly reads tags and links in any text that it draws."""
    return html.escape(text, quote=False)


def _look(series: int) -> tuple[str, int]:
    """A colour and a shape's place. When the colours come round again, the shapes move on."""
    laps, place = divmod(series, len(COLOURS))
    return COLOURS[place], (place + laps) % len(COLOURS)


def add_line(
    figure: go.Figure, name: str, x: Values, y: Values, series: int | None = None, **more: Any
) -> None:
    """`series` gives it the look of an earlier line."""
    colour, place = _look(len(figure.data) if series is None else series)
    trace = {
        "mode": "lines+markers" if len(x) <= _MOST_MARKED_POINTS else "lines",
        "line": {"color": colour, "dash": DASHES[place], "width": 2},
        "marker": {"color": colour, "symbol": MARKERS[place], "size": 6},
    }
    figure.add_scatter(name=label(name), x=list(x), y=list(y), **{**trace, **more})


def add_bars(
    figure: go.Figure, name: str, x: Values, y: Values, series: int | None = None, **more: Any
) -> None:
    colour, place = _look(len(figure.data) if series is None else series)
    pattern = {"shape": PATTERNS[place], "solidity": 0.15, "fillmode": "overlay", "fgcolor": "#fff"}
    marker = {"color": colour, "pattern": pattern}
    figure.add_bar(name=label(name), x=list(x), y=list(y), marker=marker, **more)


def error_bars(values: Values, intervals: Values) -> dict[str, Any]:
    bounds = [interval or (v, v) for v, interval in zip(values, intervals, strict=True)]
    pairs = [(v, *bound) for v, bound in zip(values, bounds, strict=True)]
    return {
        "array": [None if v is None else high - v for v, _, high in pairs],
        "arrayminus": [None if v is None else v - low for v, low, _ in pairs],
        "color": INK,
        "thickness": 1,
    }


def finished(figure: go.Figure, empty: str = "No data yet") -> go.Figure:
    """Keep whole numbers on a short x axis, and say so if there is nothing to draw."""
    xs = [x for trace in figure.data for x in trace.x]
    if not xs:
        figure.update_xaxes(showticklabels=False, showgrid=False)
        figure.update_yaxes(showticklabels=False, showgrid=False, zeroline=False)
        figure.update_layout(showlegend=False)
        figure.add_annotation(text=empty, showarrow=False, xref="paper", yref="paper", x=0.5, y=0.5)
    elif all(type(x) is int for x in xs) and max(xs) <= _MOST_UNIT_TICKS:
        figure.update_xaxes(dtick=1)
    return figure
