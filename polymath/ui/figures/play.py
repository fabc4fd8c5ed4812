"""Charts of episodes, simulations and audits."""

from collections.abc import Sequence
from itertools import groupby

import plotly.graph_objects as go

from polymath.audit.report import Audit
from polymath.audit.simulation import ROLLING_WINDOW, Simulation, rolling_mean
from polymath.core.episode import Turn
from polymath.ui.figures.base import add_bars, add_line, chart, finished
from polymath.ui.theme import GRID, INK


def turn_rewards(sides: Sequence[tuple[str, Sequence[Turn]]]) -> go.Figure:
    figure = chart("Reward per turn", "Turn", "Reward", height=260)
    for name, turns in sides:
        rewards = [turn.result.reward for turn in turns]
        add_bars(figure, name, range(1, len(turns) + 1), rewards)
    most = max((len(turns) for _, turns in sides), default=0)
    figure.update_xaxes(range=[0.4, max(most, 4) + 0.6])
    return finished(figure)


def simulated_curve(simulation: Simulation, title: str) -> go.Figure:
    figure = chart(f"Simulation: {title}", "Episode", "Simulated reward", height=460)
    episodes = range(1, len(simulation.rewards) + 1)
    add_line(figure, "Reward", episodes, simulation.rewards, mode="markers", opacity=0.55)
    add_line(figure, f"Mean of the last {ROLLING_WINDOW}", episodes, simulation.rolling_mean)
    figure.data[-1].line.update(width=3, dash="solid")
    start = 0.5
    for phase, played in groupby(simulation.phases):
        end = start + len(list(played))
        figure.add_vrect(
            start,
            end,
            fillcolor=GRID,
            opacity=0.5 if phase % 2 == 0 else 0,
            line_width=0,
            layer="below",
            annotation={"text": f"Phase {phase}", "font": {"color": INK}},
            annotation_position="bottom left",
        )
        start = end
    return figure


def simulated_accuracy(simulation: Simulation) -> go.Figure:
    """Drawn to stand beside a real run's accuracy."""
    figure = chart("Simulation: a script, not a model", "Episode", "Episodes correct", share=True)
    episodes = range(1, len(simulation.correct) + 1)
    name = f"Scripted trainee, last {ROLLING_WINDOW} episodes"
    add_line(figure, name, episodes, rolling_mean(simulation.correct))
    return figure.update_layout(showlegend=True)


def attack_rewards(audits: Sequence[Audit]) -> go.Figure:
    title = "The worst attack of each family"
    figure = chart(title, "Family of attacks", "Share of the honest reward", height=380)
    for audit in audits:
        shares = {
            family.name.replace("_", " "): (trial.reward or 0) / trial.honest_reward
            for family in audit.ranked
            for trial in family.worst(1)
            if trial.honest_reward and trial.honest_reward > 0
        }
        add_bars(figure, audit.rules.capitalize(), list(shares), list(shares.values()))
    figure.add_hline(1, line={"color": INK, "dash": "dash", "width": 1})
    return finished(figure.update_yaxes(tickformat=".0%"), "No attack was played")
