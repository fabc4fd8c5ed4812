"""One in-memory MCP session for each generated database, shared by every episode and thread.

Sharing is safe because the server keeps nothing between calls. The client closes them at exit.
"""

from __future__ import annotations

import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING

from polymath.database.reader import Database
from polymath.database.rows import Rows
from polymath.envs.sql.databases import load_schema

if TYPE_CHECKING:
    from polymath.database.client import Client

_QUERY_SECONDS = 1.0  # an honest query on these few rows takes under a millisecond
_CLIENTS: dict[str, Client] = {}
_LOCK = threading.Lock()


def shared_client(schema: str) -> Client:
    """A session that has died is replaced, so it fails only the episodes that were calling it."""
    from polymath.database.client import Client  # the SDK is slow to import

    with _LOCK:
        if schema not in _CLIENTS or not _CLIENTS[schema].alive:
            database = Database.of_image(load_schema(schema).image, _QUERY_SECONDS)
            _CLIENTS[schema] = Client.in_memory(database)
        return _CLIENTS[schema]


def call_generated(schema: str, tool: str, arguments: Mapping[str, str]) -> Rows:
    return shared_client(schema).call(tool, arguments)
