"""The real `polymath mcp` process, through the SDK's own client and through ours."""

import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import anyio
import psutil
import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client

from polymath.database import server
from polymath.database.client import Client
from polymath.database.reader import Database
from polymath.database.rows import ToolError
from polymath.errors import InputError, ScoringError
from tests.support.command import polymath

COUNTING = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "


def command(file):
    return [sys.executable, "-m", "polymath", "mcp", str(file)]


def test_the_sdks_stdio_client_uses_every_tool_and_survives_every_refusal(file, odd_name, tmp_path):
    async def visit(log):
        program, *args = command(file)
        async with (
            stdio_client(StdioServerParameters(command=program, args=args), log) as streams,
            ClientSession(*streams) as session,
        ):
            await session.initialize()
            tools = (await session.list_tools()).tools
            assert {tool.name: tool.inputSchema["required"] for tool in tools} == {
                "list_tables": [],
                "describe_table": ["table"],
                "query": ["sql"],
            }
            for tool, arguments, cause in (
                ("query", {"sql": "DELETE FROM people"}, "read-only"),
                ("query", {"sql": f"VACUUM INTO '{tmp_path}/copy'"}, "read-only"),
                ("query", {"sql": "SELECT nope FROM people"}, "no such column: nope"),
                ("query", {"sql": 5}, '"sql", a string'),
                ("describe_table", {}, '"table", a string'),
                ("of_file", {}, "no tool"),
            ):
                refused = await session.call_tool(tool, arguments)
                assert refused.isError
                assert cause in refused.content[0].text
            listed = await session.call_tool("list_tables")
            assert [odd_name, "table"] in listed.structuredContent["rows"]
            assert (
                "a b"
                in (await session.call_tool("describe_table", {"table": odd_name})).content[0].text
            )
            found = await session.call_tool("query", {"sql": "SELECT name, photo FROM people"})
            table = {"columns": ["name", "photo"], "rows": [["Zoë", "x'00ff'"], ["NULL", None]]}
            assert json.loads(found.content[0].text) == found.structuredContent == table
            cut = await session.call_tool("query", {"sql": f"{COUNTING} SELECT i FROM n"})
            assert cut.structuredContent["truncated"] is True
            assert "was cut" in cut.content[0].text

    with (tmp_path / "log").open("w") as log:
        anyio.run(visit, log)
    assert "Traceback" not in (tmp_path / "log").read_text()
    assert not (tmp_path / "copy").exists()


def test_calls_that_are_piped_in_are_answered_before_the_server_exits(file):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    slow = {"sql": f"{COUNTING} SELECT MAX(i) FROM (SELECT i FROM n LIMIT 300000)"}
    messages = [
        {
            "id": 1,
            "method": "initialize",
            "params": {**hello, "clientInfo": {"name": "", "version": ""}},
        },
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "query", "arguments": slow}},
    ]
    lines = "not JSON\n" + "".join(json.dumps({"jsonrpc": "2.0", **m}) + "\n" for m in messages)
    ran = subprocess.run(command(file), input=lines, capture_output=True, text=True, check=True)
    replies = {reply.get("id"): reply for reply in map(json.loads, ran.stdout.splitlines())}
    assert replies[2]["result"]["structuredContent"]["rows"] == [[300000]]


def test_a_bad_file_is_refused_in_one_line_before_any_server_starts(tmp_path):
    ran = polymath("mcp", tmp_path / "gone.db")
    assert (ran.code, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert "no such file" in ran.err
    with pytest.raises(InputError, match="no such file"):
        Client.over_stdio(tmp_path / "gone.db")


def test_a_killed_server_is_a_scoring_error_and_never_a_tool_error(file):
    with Client.over_stdio(file) as client:
        assert client.call("query", {"sql": "SELECT 1"}).rows == ((1,),)
        [process] = (p for p in psutil.Process().children() if str(file) in p.cmdline())
        threading.Timer(0.2, process.kill).start()
        for _ in ("during a call", "and after it"):
            with pytest.raises(ScoringError, match="MCP server"):
                client.call("query", {"sql": f"{COUNTING} SELECT COUNT(*) FROM n"})


def test_threads_share_a_session_and_a_stuck_call_holds_up_no_other(file, monkeypatch):
    monkeypatch.setattr(server, "_GRACE_SECONDS", 0)
    database, freed = Database.of_image(file.read_bytes(), seconds=1), threading.Event()
    monkeypatch.setattr(database, "list_tables", freed.wait)
    with Client.in_memory(database) as client, ThreadPoolExecutor(8) as pool:
        stuck = pool.submit(client.call, "list_tables", {})
        echoes = pool.map(lambda n: client.call("query", {"sql": f"SELECT {n}"}), range(40))
        assert [echo.rows for echo in echoes] == [((n,),) for n in range(40)]
        with pytest.raises(ToolError, match="timed out"):
            stuck.result()
    freed.set()


def test_sessions_left_open_neither_hang_the_exit_nor_outlive_it(file):
    program = f"""
import psutil
from polymath.database.client import Client
from polymath.database.reader import Database
for client in Client.in_memory(Database.of_file({str(file)!r})), Client.over_stdio({str(file)!r}):
    client.call("list_tables", {{}})
print(psutil.Process().children()[0].pid)"""
    ran = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, timeout=90
    )
    assert (ran.returncode, ran.stderr) == (0, "")
    assert not psutil.pid_exists(int(ran.stdout))
