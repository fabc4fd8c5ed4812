"""`polymath check`: whether an environment keeps the promises that everything else rests on."""

import typer

from polymath.cli import options
from polymath.cli.output import print_json
from polymath.envs import get_environment


def check(env: options.EnvOption, as_json: options.JsonOption = False) -> None:
    """Check an environment's splits, secrets, gold player and rewards. Exits 1 on a problem."""
    from polymath.audit.checker import check_environment

    problems = check_environment(get_environment(env))
    if as_json:
        print_json({"env": env, "problems": problems})
    else:
        print("\n".join(problems) or f"{env} passes every check.")
    raise typer.Exit(int(bool(problems)))
