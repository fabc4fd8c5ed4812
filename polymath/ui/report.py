"""A report on the page: its conclusion, its tables and two charts."""

from collections.abc import Mapping

import plotly.graph_objects as go

from polymath.results.breakdown import worst_classes
from polymath.results.choice import player_for
from polymath.results.decision import PLAYERS
from polymath.results.report import Report
from polymath.results.summary import Summary
from polymath.results.tables import IN_ANY_FORMAT, IN_THE_FORMAT
from polymath.runs.folder import EVALUATIONS
from polymath.ui.figures.results import accuracy_against_tokens, accuracy_by_class
from polymath.ui.markup import render

_CLASSES_DRAWN = 8


def conclusion(report: Report, terms: str = "") -> str:
    return render("report", report=report, terms=terms, grounds=True)


def tables(report: Report) -> str:
    return render("blocks", notices=(), blocks=report.tables())


def charts(report: Report) -> list[go.Figure]:
    drawn = {label: one for label, one in report.players.items() if label != EVALUATIONS["last"]}
    drawn = report.contenders if report.decision else drawn
    if report.classes:
        by_class = accuracy_by_class(list(drawn), _classes(report), IN_THE_FORMAT, "class")
    else:
        by_class = accuracy_by_class(list(drawn), _tiers(drawn), IN_ANY_FORMAT, "difficulty")
    return [accuracy_against_tokens(drawn), by_class]


def _classes(report: Report) -> dict[str, dict[str, float | None]]:
    player = player_for(report.decision)
    several = len({row["by"] for row in report.classes}) > 1
    return {
        f"{row['by']}: " * several + f"{row['class']:.24} ({row['n']})": {
            EVALUATIONS[file]: row["accuracy"].get(name) for name, file in PLAYERS.items()
        }
        for row in worst_classes(report.classes, player, _CLASSES_DRAWN)
    }


def _tiers(players: Mapping[str, Summary]) -> dict[str, dict[str, float | None]]:
    first = next(iter(players.values()))
    return {
        f"{tier} ({figures['n']})": {
            label: summary["by_difficulty"][tier]["accuracy_any_format"]
            for label, summary in players.items()
            if tier in summary["by_difficulty"]
        }
        for tier, figures in first["by_difficulty"].items()
        if figures["accuracy_any_format"] is not None
    }
