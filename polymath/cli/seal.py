"""`polymath seal`."""

from typing import Annotated, Literal

import typer

from polymath.cli.options import JsonOption, OutOption, ParallelOption
from polymath.cli.runs import RunArgument
from polymath.cli.train import report_run
from polymath.runs.folder import Run
from polymath.runs.presets import FOLLOW_UP_SETTINGS, follow_up


def seal(
    context: typer.Context,
    folder: RunArgument,
    steps: Annotated[
        int | None, typer.Option("--steps", "--rounds", help="Rounds of edits. Default: 6.")
    ] = None,
    edits: Annotated[int | None, typer.Option(help="Edits written in a round.")] = None,
    edit_examples: Annotated[int | None, typer.Option(help="Solutions shown to it.")] = None,
    inner_steps: Annotated[int | None, typer.Option(help="LoRA steps on each edit.")] = None,
    inner_learning_rate: Annotated[float | None, typer.Option(help="Their rate.")] = None,
    tolerance: Annotated[
        float | None, typer.Option(help="The accuracy that may be lost; 0.02 is two points.")
    ] = None,
    warmup_steps: Annotated[int | None, typer.Option(help="On the edit format.")] = None,
    learning_rate: Annotated[
        float | None, typer.Option(help="The outer loop's rate, or a control's.")
    ] = None,
    control: Annotated[
        Literal["shortest", "grpo"] | None, typer.Option(help="Run this control in SEAL's place.")
    ] = None,
    time_limit: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Take no step after this much training.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Fixes every random draw. Default: 0.")] = None,
    out: OutOption = None,
    parallel: ParallelOption = False,
    as_json: JsonOption = False,
) -> None:
    """Shorten a finished run's reasoning with edits that the model writes, as a new run."""
    from polymath.runs.home import find_run, new_run
    from polymath.training import launch, worker

    with launch.joined() as leads:
        if not leads:
            return
        first = find_run(folder)
        changes = {name: context.params[name] for name in FOLLOW_UP_SETTINGS}
        config = follow_up(first.config(), str(first.path), control or "seal", **changes)
        run = Run(out.expanduser().resolve()) if out else new_run(config)
        worker.train(config, run, alone=not parallel)
    report_run(run, as_json)
