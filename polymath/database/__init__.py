"""Read-only SQLite, an MCP server over it, and a client.

The SDK is slow to import, so only `server`, `stdio` and `client` do.
"""
