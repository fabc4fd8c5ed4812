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
    public: Annotated[
        bool, typer.Option("--public", help="Make a new repo public, or push to a public one.")
    ] = False,
    as_json: JsonOption = False,
    gguf: Annotated[
        bool, typer.Option("--gguf", help="A GGUF file and a Modelfile, for llama.cpp and Ollama.")
    ] = False,
    gguf_type: Annotated[
        str | None, typer.Option(metavar="TYPE", help="Its weights: Q8_0 (the default) or F16.")
    ] = None,
    quote_rows: Annotated[
        bool, typer.Option("--quote-rows", help="Let the model card quote your own file's rows.")
    ] = False,
) -> None:
    """Export a run's best adapter with a model card, checked against stock transformers."""
    from polymath.runs.home import find_run
    from polymath.runs.hub import check_not_public

    run = find_run(folder)
    if push and not public:
        check_not_public(push)
    from polymath.export import writer as exporting

    kind = (gguf_type or "q8_0").lower() if gguf or gguf_type else None
    report = exporting.export(run, out, merge, kind, quote_rows, push)
    if push:
        report["url"] = exporting.push(Path(report["path"]), push, public)
    if as_json:
        print_json(report)
        return
    print(plain(f"Exported to {report['path']}" + (f" and {report['url']}" if push else "")))
    print(exporting.describe(report))
