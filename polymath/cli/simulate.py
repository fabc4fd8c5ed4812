"""`polymath simulate`: the learning curve of a scripted trainee."""

from statistics import fmean
from typing import Annotated

import typer

from polymath.audit import simulation
from polymath.cli import options
from polymath.cli.output import print_json, print_table, reward_text
from polymath.envs import get_environment

_TABLE_ROWS = 10

_EpisodesOption = Annotated[
    int,
    typer.Option("--episodes", help=f"{simulation.MIN_EPISODES} to {simulation.MAX_EPISODES}."),
]


def simulate(
    env: options.EnvOption,
    episodes: _EpisodesOption = simulation.DEFAULT_EPISODES,
    rules: options.RulesOption = "strict",
    seed: options.SeedOption = 0,
    as_json: options.JsonOption = False,
) -> None:
    """Simulate a scripted trainee whose skill rises from 0 to 1. No model is trained."""
    result = simulation.simulate(get_environment(env), episodes, seed=seed, rules=rules)
    if as_json:
        print_json(result.to_json())
        return
    print(simulation.LABEL)
    edges = [episodes * row // _TABLE_ROWS for row in range(_TABLE_ROWS + 1)]
    print_table(
        f"{env}, {rules} rules, seed {seed}",
        ("Episodes", "Skill", "Phase", "Correct", "Mean reward"),
        (
            (
                f"{part.start + 1}-{part.stop}",
                f"{fmean(result.skills[part]):.2f}",
                str(result.phases[part][-1]),
                f"{fmean(result.correct[part]):.0%}",
                reward_text(fmean(result.rewards[part])),
            )
            for part in map(slice, edges, edges[1:])
        ),
    )
