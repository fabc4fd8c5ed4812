"""A synchronous MCP client. All sessions of a process share one event loop on one thread."""

import atexit
import os
import sys
import threading
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager, ExitStack, asynccontextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Self

from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import ClientSession, StdioServerParameters, stdio_client, types
from mcp.shared.memory import create_connected_server_and_client_session

import polymath
from polymath.database.reader import Database
from polymath.database.rows import Rows, ToolError
from polymath.database.server import build_server
from polymath.errors import ScoringError, first_line

_START_TIME = timedelta(seconds=60)
_REPLY_TIME = timedelta(seconds=15)  # well over the server's own limit on a query


class Client:
    """One session, safe to share between threads."""

    def __init__(self, session: AbstractAsyncContextManager[ClientSession]) -> None:
        self._portal = _LOOP.portal()
        self._held = ExitStack()
        try:
            self._session = self._held.enter_context(
                self._portal.wrap_async_context_manager(session)
            )
        except Exception as error:
            raise ScoringError(f"The MCP server did not start ({_cause(error)}).") from error
        self.alive = True
        _LOOP.clients.add(self)

    @classmethod
    def in_memory(cls, database: Database) -> "Client":
        return cls(create_connected_server_and_client_session(build_server(database)))

    @classmethod
    def over_stdio(cls, path: str | Path) -> "Client":
        """Start `polymath mcp` on a file. The process ends when the client is closed."""
        Database.of_file(path)  # a bad file is the user's mistake, not a dead server
        return cls(_spawned(Path(path).expanduser().resolve()))

    def call(self, tool: str, arguments: Mapping[str, str]) -> Rows:
        """Raises `ToolError` if the server refuses the call, and `ScoringError` if it is dead."""
        if not self.alive:
            raise ScoringError("The MCP server is not running.")
        try:
            result = self._portal.call(self._session.call_tool, tool, dict(arguments), _REPLY_TIME)
        except Exception as error:  # the SDK lets through whatever its transport raised
            self.close()
            raise ScoringError(f"The MCP server stopped answering ({_cause(error)}).") from error
        if result.isError or result.structuredContent is None:
            raise ToolError(
                " ".join(
                    part.text for part in result.content if isinstance(part, types.TextContent)
                )
            )
        return Rows.from_json(result.structuredContent)

    def close(self) -> None:
        self.alive = False
        _LOOP.clients.discard(self)
        with suppress(Exception):  # a dead server's transport fails once more as it is closed
            self._held.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Loop:
    """Starts on first use. At exit it closes the sessions that are still open, and then stops."""

    def __init__(self) -> None:
        self.clients: set[Client] = set()
        self._lock = threading.Lock()
        self._held = ExitStack()
        self._portal: BlockingPortal | None = None

    def portal(self) -> BlockingPortal:
        with self._lock:
            if self._portal is None:
                self._portal = self._held.enter_context(start_blocking_portal())
                atexit.register(self._stop, self._portal)
            return self._portal

    def _stop(self, portal: BlockingPortal) -> None:
        for client in list(self.clients):
            client.close()
        portal.call(portal.stop, True)  # cancels the calls of threads that were interrupted
        self._held.close()


_LOOP = _Loop()


@asynccontextmanager
async def _spawned(file: Path) -> AsyncIterator[ClientSession]:
    # The SDK passes on almost no variables, and a Space runs the package without installing it.
    search = [str(Path(polymath.__file__).parents[1]), os.environ.get("PYTHONPATH", "")]
    server = StdioServerParameters(
        command=sys.executable,
        args=["-P", "-m", "polymath", "mcp", str(file)],
        env={"PYTHONPATH": os.pathsep.join(filter(None, search))},
    )
    async with (
        stdio_client(server, sys.__stderr__ or sys.stderr) as (reader, writer),
        ClientSession(reader, writer, _START_TIME) as session,
    ):
        await session.initialize()
        yield session


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return first_line(error).rstrip(".")
