"""`polymath predict` and `polymath serve`."""

import contextlib
import csv
import json
import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from polymath.cli import options
from polymath.cli.output import note, print_json
from polymath.cli.runs import RunArgument
from polymath.errors import InputError
from polymath.runs.storage import Row

if TYPE_CHECKING:
    from polymath.inference.predictor import Predictor

_FallbackOption = Annotated[
    str | None,
    typer.Option(
        metavar="POLICY", help="Who answers when it is not sure: openai:MODEL@URL or hf:ID."
    ),
]
_SECONDS_BETWEEN_LINES = 5
_NUMBER = re.compile(r"[-+]\d+(?:[.,]\d+)?")  # which is no formula, though it starts like one


def predict(
    folder: RunArgument,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Questions. They need no answers.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write .jsonl or .csv, in place of stdout.")
    ] = None,
    fallback: _FallbackOption = None,
    column: options.ColumnOption = None,
    sheet: options.SheetOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Answer FILE's rows with what a run recommends, each with a confidence."""
    from polymath.inference.predict import ADDED, column_name, lines, read_rows
    from polymath.policies.asking import load_model_policy

    if out and (out.suffix not in (".jsonl", ".csv") or not out.parent.is_dir() or out.is_dir()):
        raise InputError("--out takes a .jsonl or .csv file in a folder that exists.")
    if out and out.exists() and file.exists() and out.samefile(file):
        raise InputError("--out is the file of questions. Choose another name.")
    predictor = _predictor(folder)
    rows = read_rows(predictor, file, options.columns_of(column, sheet), note)
    other = load_model_policy(fallback) if fallback else None
    own = (column_name(name) for row in rows for name in row.given)
    counts, told = Counter({"rows": 0, "sure": 0, "handed_on": 0, "errors": 0}), time.monotonic()
    with _writing(out, [*dict.fromkeys(own), *ADDED]) as write:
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
    host: Annotated[
        str, typer.Option(help="Any but this machine's own needs POLYMATH_ADMIN_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
) -> None:
    """Serve a run as an OpenAI-compatible endpoint, which hands on what it is not sure of."""
    from polymath.policies.asking import load_model_policy
    from polymath.serving import completions

    with completions.listening(host, port) as (listener, access):
        predictor = _predictor(folder)
        app = completions.app(predictor, load_model_policy(fallback) if fallback else None, access)
        shown = f"[{host}]" if ":" in host else host
        note(f"Serving {predictor.policy.name} at http://{shown}:{port}/v1")
        completions.run(app, listener)


def _predictor(folder: str) -> "Predictor":
    from polymath.inference.predictor import Predictor
    from polymath.runs.home import find_run

    predictor = Predictor(find_run(folder))
    if predictor.threshold is None:
        note(f"Run {predictor.run.name} has no threshold, so no reply will be called sure.")
    return predictor


@contextlib.contextmanager
def _writing(out: Path | None, columns: Sequence[str]) -> Iterator[Callable[[Row], object]]:
    """A file gets its name once it is whole. Until then, and after a failure, it is `.partial`."""
    from polymath.results.records import csv_cell

    def as_json(value: Any) -> str:
        return json.dumps(value, default=str)

    def as_cell(value: Any) -> object:
        text = as_json(value) if isinstance(value, list | dict) else value
        return text if _NUMBER.fullmatch(str(text)) else csv_cell(text)

    if out is None:
        yield lambda line: sys.stdout.write(as_json(line) + "\n")
        return
    draft, is_csv = out.with_name(f"{out.name}.partial"), out.suffix == ".csv"
    with draft.open(
        "w", encoding="utf-8-sig" if is_csv else "utf-8", errors="replace", newline=""
    ) as file:
        if not is_csv:
            yield lambda line: file.write(as_json(line) + "\n")
        else:
            table = csv.writer(file)
            table.writerow(map(csv_cell, columns))
            yield lambda line: table.writerow(map(as_cell, map(line.get, columns)))
    draft.replace(out)
