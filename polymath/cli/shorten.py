"""`polymath shorten`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from polymath.cli import options
from polymath.cli.output import draw, note, plain, print_json
from polymath.files.weights import read_object
from polymath.runs.folder import Run
from polymath.runs.presets import DEFAULT_MINUTES, DEFAULT_RANK
from polymath.runs.recipe import DEFAULT_ACCURACY
from polymath.runs.storage import Row


def shorten(
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="Questions and answers: a file, or hf:OWNER/NAME."),
    ],
    model: Annotated[
        str | None,
        typer.Option(metavar="ID", help="A chat model: id or folder. By default the probe picks."),
    ] = None,
    minutes: Annotated[float, typer.Option(help="How long it may take in all.")] = DEFAULT_MINUTES,
    test: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A test set, in place of a part of FILE.")
    ] = None,
    teacher: Annotated[
        str | None,
        typer.Option(
            metavar="POLICY",
            help="A model to answer the rows that have no answer, such as openai:MODEL@URL. "
            "It gets the system prompt, which the tuned model does without.",
        ),
    ] = None,
    accuracy: Annotated[
        float, typer.Option(help="The accuracy that a reply must have to be called sure.")
    ] = DEFAULT_ACCURACY,
    system_prompt: options.SystemPromptOption = None,
    reward: options.RewardOption = None,
    rubric: options.RubricOption = None,
    example: options.ExampleOption = None,
    column: options.ColumnOption = None,
    sheet: options.SheetOption = None,
    database: options.DatabaseOption = None,
    seed: options.SeedOption = 0,
    rank: Annotated[
        int, typer.Option(help="LoRA's. A lower one gives a smaller adapter.")
    ] = DEFAULT_RANK,
    out: options.OutOption = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Stop after the probe.")] = False,
    probe: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A dry run's JSON, so as not to probe again."),
    ] = None,
    parallel: options.ParallelOption = False,
    as_json: options.JsonOption = False,
    thinking: options.ThinkingOption = None,
    precision: options.PrecisionOption = None,
) -> None:
    """Train a model to answer FILE's questions in fewer tokens, and say whether to use it."""
    from polymath.training import launch
    from polymath.training.shorten import command

    with launch.joined() as leads:
        if not leads:
            return
        result = command.shorten(
            file,
            model=model,
            minutes=minutes,
            test=test,
            teacher=teacher,
            accuracy=accuracy,
            system_prompt=system_prompt,
            reward=reward or (),
            rubric=rubric,
            example=example,
            columns=options.columns_of(column, sheet),
            database=database,
            thinking=bool(thinking),
            precision=precision,
            seed=seed,
            rank=rank,
            out=out,
            dry_run=dry_run,
            probe=read_object(probe).get("probe") or {} if probe else None,
            alone=not parallel,
            tell=note,
        )
    report_shortening(result, as_json)


def report_shortening(result: Row, as_json: bool) -> None:
    from polymath.results.report import Report
    from polymath.results.run_report import run_report

    if as_json:
        print_json(result)
    elif result["run"]:
        draw(run_report(Run(Path(result["run"]))).blocks())
    else:
        draw(Report(result["summary"], result["decision"], result["caveats"]).blocks())
    if result.get("status") == "stopped":
        note(f"Stopped and saved. Continue with `{Run(Path(result['run'])).resume_command}`.")
    elif result["run"] and result["decision"] not in ("none", "unclear") and not as_json:
        run = shlex.quote(result["run"])
        print(plain(f"Use it with `polymath predict {run} FILE`, `polymath serve {run}`"), end=" ")
        print(plain(f"or `polymath export {run} --out DIR`."))
