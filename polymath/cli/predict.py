"""`polymath predict` and `polymath serve`."""

import time
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from polymath.cli import options
from polymath.cli.output import note, print_json
from polymath.cli.runs import RunArgument
from polymath.errors import InputError

if TYPE_CHECKING:
    from polymath.inference.predictor import Predictor

_FallbackOption = Annotated[
    str | None,
    typer.Option(
        metavar="POLICY", help="Who answers when it is not sure: openai:MODEL@URL or hf:ID."
    ),
]
_AccuracyOption = Annotated[
    float | None, typer.Option(help="That a sure reply must have, in place of the run's own.")
]
_SECONDS_BETWEEN_LINES = 5


def predict(
    folder: RunArgument,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Questions. They need no answers.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write .jsonl or .csv, in place of stdout.")
    ] = None,
    fallback: _FallbackOption = None,
    accuracy: _AccuracyOption = None,
    column: options.ColumnOption = None,
    sheet: options.SheetOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Answer FILE's rows with what a run recommends, each with a confidence."""
    from polymath.inference.output import writing
    from polymath.inference.predict import lines, read_rows
    from polymath.policies.asking import load_model_policy

    if out and (out.suffix not in (".jsonl", ".csv") or not out.parent.is_dir() or out.is_dir()):
        raise InputError("--out takes a .jsonl or .csv file in a folder that exists.")
    if out and out.exists() and file.exists() and out.samefile(file):
        raise InputError("--out is the file of questions. Choose another name.")
    predictor = _predictor(folder, accuracy)
    rows = read_rows(predictor, file, options.columns_of(column, sheet), note)
    other = load_model_policy(fallback) if fallback else None
    counts, told = Counter({"rows": 0, "sure": 0, "handed_on": 0, "errors": 0}), time.monotonic()
    with writing(out, rows) as write:
        for line in lines(predictor, rows, other):
            write(line)
            handed_on = line["answered_by"] == "fallback"
            counts.update(
                rows=1, sure=line["sure"], handed_on=handed_on, errors=bool(line["error"])
            )
            if time.monotonic() - told >= _SECONDS_BETWEEN_LINES:
                note(f"{counts['rows']:,} of {len(rows):,} rows")
                told = time.monotonic()
    note(
        f"Answered {counts['rows']:,} rows: {counts['sure']:,} sure, {counts['handed_on']:,} "
        f"handed on, and {counts['errors']:,} with an error."
    )
    if out and as_json:
        print_json({"out": str(out), **counts})


def serve(
    folder: RunArgument,
    fallback: _FallbackOption = None,
    accuracy: _AccuracyOption = None,
    host: Annotated[
        str, typer.Option(help="Any but this machine's own needs POLYMATH_ADMIN_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
) -> None:
    """Serve a run as an OpenAI-compatible endpoint, which hands on what it is not sure of."""
    from polymath.policies.asking import load_model_policy
    from polymath.serving import completions

    with completions.listening(host, port) as (listener, access):
        predictor = _predictor(folder, accuracy)
        app = completions.app(predictor, load_model_policy(fallback) if fallback else None, access)
        shown = f"[{host}]" if ":" in host else host
        note(f"Serving {predictor.policy.name} at http://{shown}:{port}/v1")
        completions.run(app, listener)


def _predictor(folder: str, accuracy: float | None) -> "Predictor":
    from polymath.inference.predictor import Predictor
    from polymath.runs.home import find_run

    predictor = Predictor(find_run(folder)).wanting(accuracy)
    if predictor.threshold is None:
        note(f"Run {predictor.run.name} has no threshold, so no reply will be called sure.")
    return predictor
