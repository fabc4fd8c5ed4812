"""An MCP server over one database, on the SDK's low-level server."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import anyio
from mcp import types
from mcp.server.lowlevel import Server

import polymath
from polymath.database.reader import Database
from polymath.database.rows import Rows, ToolError, compact_json
from polymath.database.tools import TOOLS, Tool

_GRACE_SECONDS = 1.0


def build_server(database: Database) -> Server[Any, Any]:
    server: Server[Any, Any] = Server("polymath", polymath.__version__)

    async def list_tools() -> list[types.Tool]:
        return [_declared(name, tool) for name, tool in TOOLS.items()]

    async def call_tool(name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        try:
            rows = (await _in_time(_bound(database, name, arguments), database)).to_json()
        except ToolError as error:
            return types.CallToolResult(content=[_text(str(error))], isError=True)
        return types.CallToolResult(content=[_text(compact_json(rows))], structuredContent=rows)

    server.list_tools()(list_tools)  # type: ignore[no-untyped-call]
    # The SDK's validation checks the schema itself anew on each call, at more than a query's cost.
    server.call_tool(validate_input=False)(call_tool)
    return server


def _declared(name: str, tool: Tool) -> types.Tool:
    argument = {"type": "string", "description": tool.argument_description}
    properties = {tool.argument: argument} if tool.argument else {}
    return types.Tool(
        name=name,
        description=tool.description,
        inputSchema={"type": "object", "properties": properties, "required": list(properties)},
        annotations=types.ToolAnnotations(readOnlyHint=True, openWorldHint=False),
    )


def _bound(database: Database, name: str, arguments: Mapping[str, Any]) -> Callable[[], Rows]:
    if name not in TOOLS:
        raise ToolError(f"There is no tool {name!r:.60}. Use {', '.join(TOOLS)}.")
    argument = TOOLS[name].argument
    if argument and not isinstance(arguments.get(argument), str):
        raise ToolError(f'{name} needs the argument "{argument}", a string.')
    return partial(getattr(database, name), *([arguments[argument]] if argument else []))


async def _in_time(read: Callable[[], Rows], database: Database) -> Rows:
    """On a thread, so that a slow query holds up no other call.

    SQLite stops itself at the time limit, except inside one long function call. The caller is
    answered on time even then.
    """
    with anyio.move_on_after(database.seconds + _GRACE_SECONDS):
        return await anyio.to_thread.run_sync(read, abandon_on_cancel=True)
    raise ToolError(database.too_slow)


def _text(text: str) -> types.TextContent:
    return types.TextContent(type="text", text=text)
