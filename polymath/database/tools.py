"""The three tools, as the server offers them and as a player may name them."""

from dataclasses import dataclass

from polymath.database.rows import MAX_ROWS

LIST_TABLES, DESCRIBE_TABLE, QUERY = "list_tables", "describe_table", "query"


@dataclass(frozen=True)
class Tool:
    description: str
    argument: str | None = None  # no tool takes more than one, and it is a string
    argument_description: str = ""


TOOLS = {
    LIST_TABLES: Tool("List the tables and views of the SQLite database."),
    DESCRIBE_TABLE: Tool(
        "List a table's columns, with their types, primary key and foreign keys.",
        "table",
        "The name of a table or a view.",
    ),
    QUERY: Tool(
        f"Run one read-only SQLite statement. At most {MAX_ROWS} rows come back. "
        "Blobs are written as x'hex'.",
        "sql",
        "One SELECT statement.",
    ),
}
