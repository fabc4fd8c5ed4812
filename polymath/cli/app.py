"""`polymath app`."""

import os
from typing import Annotated

import typer

from polymath.cli.options import JudgeOption, PrecisionOption
from polymath.runs.presets import default_precision


def app(
    host: Annotated[
        str | None, typer.Option(help="Default: GRADIO_SERVER_NAME, or this machine only.")
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(min=1, max=65535, envvar="GRADIO_SERVER_PORT", help="Default: 7860 or later."),
    ] = None,
    judge: JudgeOption = "auto",
    open_browser: Annotated[bool, typer.Option("--open", help="Open it in a browser.")] = False,
    precision: PrecisionOption = None,
) -> None:
    """Serve the page and the JSON routes."""
    from polymath.ui.page import serve

    os.environ["POLYMATH_PRECISION"] = precision or default_precision()  # its workers inherit it
    serve(host, port, judge, open_browser)
