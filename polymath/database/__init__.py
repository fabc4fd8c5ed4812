"""Read-only SQLite, an MCP server over it, and a client. Only `server` and `client` import mcp."""
