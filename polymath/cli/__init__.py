"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import sys

import typer

from polymath.errors import InputError, PolymathError, first_line

app = typer.Typer(
    help="Teach a small language model to be right in fewer tokens, and check its reward.",
    add_completion=False,
    pretty_exceptions_enable=False,
)


def main() -> None:
    app()
