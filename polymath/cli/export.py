"""`polymath export`."""

from pathlib import Path
from typing import Annotated

import typer

from polymath.cli.options import JsonOption
from polymath.cli.output import plain, print_json
from polymath.cli.runs import RunArgument


def export(
    folder: RunArgument,
    out: Annotated[Path, typer.Option(metavar="DIR2", help="A new or empty folder.")],
    merge: Annotated[bool, typer.Option("--merge", help="A whole model, not an adapter.")] = False,
    push: Annotated[str | None, typer.Option(metavar="REPO", help="Upload it to the Hub.")] = None,
    public: Annotated[bool, typer.Option("--public", help="Make a new repo public.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Export a run's best adapter with a model card, checked against stock transformers."""
    from polymath.runs.home import find_run

    run = find_run(folder)
    from polymath.training import export as exporting

    report = exporting.export(run, out, merge)
    if push:
        report["url"] = exporting.push(Path(report["path"]), push, private=not public)
    if as_json:
        print_json(report)
        return
    print(plain(f"Exported to {report['path']}" + (f" and {report['url']}" if push else "")))
    print(exporting.describe(report))
