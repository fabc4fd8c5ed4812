"""`polymath mcp`: a read-only MCP server over a SQLite file."""

from pathlib import Path
from typing import Annotated

import typer

DatabaseArgument = Annotated[Path, typer.Argument(metavar="DB", help="A SQLite database file.")]


def mcp(database: DatabaseArgument) -> None:
    """Serve a SQLite file, read-only, to an MCP client on stdin and stdout."""
    from polymath.database.reader import Database

    opened = Database.of_file(database)  # refused before the SDK's slow import
    from polymath.database.stdio import serve_stdio

    serve_stdio(opened)
