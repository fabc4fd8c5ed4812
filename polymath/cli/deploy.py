"""`polymath deploy`."""

import re
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from polymath.cli.output import note
from polymath.core.display import counted
from polymath.errors import InputError
from polymath.serving.space import FILE_LIST, upload_space, write_space

_REPO = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_NAMED = 5  # of the files that are left out


def deploy(
    repo: Annotated[str, typer.Argument(metavar="REPO", help="The Space, as OWNER/NAME.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Write the Space's folder, and upload nothing.")
    ] = False,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the folder here.")] = None,
    public: Annotated[
        bool,
        typer.Option("--public/--private", help="Make a new Space public, or update a public one."),
    ] = False,
) -> None:
    """Create or update a Hugging Face Space that runs the page."""
    if not _REPO.fullmatch(repo):
        raise InputError(f"{repo!r:.80} cannot name a Space. Write OWNER/NAME.")
    if dry_run and out is None:
        raise InputError("A dry run only writes a folder. Name one with --out.")
    with tempfile.TemporaryDirectory() as scratch:
        folder = out.expanduser() if out else Path(scratch)
        if others := write_space(folder):
            note(
                f"Left out {counted(len(others), 'file')} of your own, such as "
                f"{', '.join(others[:_NAMED])}. To upload one, add its line to {FILE_LIST}."
            )
        print(folder if dry_run else upload_space(folder, repo, public))
