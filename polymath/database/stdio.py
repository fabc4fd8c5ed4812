"""Run the server on this process's stdin and stdout."""

import signal
import sys

import anyio
from anyio.abc import ObjectReceiveStream, ObjectSendStream
from anyio.from_thread import start_blocking_portal
from mcp import types
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from polymath.database.reader import Database
from polymath.database.server import build_server

_Incoming = SessionMessage | Exception
_POLL_SECONDS = 0.01


def serve_stdio(database: Database) -> None:
    """Serve until stdin closes and what was asked before that has been answered."""
    # The SDK waits for stdin on a thread that Ctrl-C cannot end, and there is nothing to save.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # The portal's threads are daemons, so a query that cannot be stopped does not delay the exit.
    with start_blocking_portal() as portal:
        portal.call(_serve, database)


async def _serve(database: Database) -> None:
    server = build_server(database)
    unanswered: set[types.RequestId] = set()
    to_server, requests = anyio.create_memory_object_stream[_Incoming]()
    replies, from_server = anyio.create_memory_object_stream[SessionMessage]()

    async def pass_in(reader: ObjectReceiveStream[_Incoming]) -> None:
        # The SDK drops the calls in flight when its input ends, as a pipe's does at once.
        async with to_server:
            async for item in reader:
                root = item.message.root if isinstance(item, SessionMessage) else None
                if isinstance(root, types.JSONRPCRequest):
                    unanswered.add(root.id)
                await to_server.send(item)
            with anyio.move_on_after(2 * database.seconds):
                while unanswered:
                    await anyio.sleep(_POLL_SECONDS)

    async def pass_out(writer: ObjectSendStream[SessionMessage]) -> None:
        async with writer:
            async for item in from_server:
                await writer.send(item)
                if isinstance(
                    root := item.message.root, types.JSONRPCResponse | types.JSONRPCError
                ):
                    unanswered.discard(root.id)

    # Given no files, the SDK would close the process's own.
    with (
        open(sys.stdin.fileno(), encoding="utf-8", errors="replace", closefd=False) as stdin,
        open(sys.stdout.fileno(), "w", encoding="utf-8", closefd=False) as stdout,
    ):
        async with (
            stdio_server(anyio.wrap_file(stdin), anyio.wrap_file(stdout)) as (reader, writer),
            anyio.create_task_group() as relays,
        ):
            relays.start_soon(pass_in, reader)
            relays.start_soon(pass_out, writer)
            await server.run(requests, replies, server.create_initialization_options())
