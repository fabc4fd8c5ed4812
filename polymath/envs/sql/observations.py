"""A tool's result as the few tokens that a player reads, and as a small table for a person."""

from polymath.core.display import Table
from polymath.database.reader import identifier
from polymath.database.rows import Rows, Value
from polymath.database.tools import DESCRIBE_TABLE, LIST_TABLES, QUERY
from polymath.envs.sql.actions import SqlAction

SHOWN_ROWS = 10
_SHOWN_COLUMNS = 16
_SHOWN_CHARACTERS = 200  # of a value
_SHOWN_NAMES = 200  # of tables, or of one table's columns
_CUT = "(cut)"


def cell(value: Value) -> str:
    if value is None:
        return "NULL"
    # Fifteen digits, as SQLite prints, so that 0.1 + 0.2 is 0.3.
    return repr(float(f"{value:.15g}")) if isinstance(value, float) else str(value)


def shown(tool: str, result: Rows) -> Rows:
    """As much of a result as the player is shown."""
    most = SHOWN_ROWS if tool == QUERY else _SHOWN_NAMES
    rows = tuple(tuple(map(_shortened, row[:_SHOWN_COLUMNS])) for row in result.rows[:most])
    columns = tuple(str(_shortened(name)) for name in result.columns[:_SHOWN_COLUMNS])
    whole = not result.cut and (columns, rows) == (result.columns, result.rows)
    return Rows(columns, rows, "" if whole else _CUT)


def observation(action: SqlAction, result: Rows) -> str:
    if not result.rows:
        lines = ["No rows."]
    elif action.name == LIST_TABLES:
        lines = [_names(result)]
    elif action.name == DESCRIBE_TABLE:
        # A foreign key is written as the condition that joins on it.
        lines = [_names(result)] + [
            f"{_path(action.text, column)}={_path(parent, key)}"
            for column, *_, parent, key in result.rows
            if parent and key
        ]
    elif len(result.rows) == len(result.columns) == 1:
        lines = [cell(result.rows[0][0]).strip() or "''"]
    else:
        lines = ["|".join(map(cell, row)) for row in (result.columns, *result.rows)]
    return "\n".join([*lines, result.cut] if result.cut else lines)


def as_table(action: SqlAction, result: Rows) -> Table:
    subject = {LIST_TABLES: "Tables", QUERY: "Result"}.get(action.name, f"Columns of {action.text}")
    title = f"{subject} {result.cut}".strip()
    if action.name == DESCRIBE_TABLE:
        rows = []
        for name, kind, own, _, parent, key in result.rows:
            role = "primary" if own else ""
            rows.append((str(name), str(kind), _path(parent, key) if parent and key else role))
        return Table(title, ("Column", "Type", "Key"), tuple(rows))
    return Table(title, result.columns, tuple(tuple(map(cell, row)) for row in result.rows))


def _shortened(value: Value) -> Value:
    too_long = isinstance(value, str) and len(value) > _SHOWN_CHARACTERS
    return f"{value:.{_SHOWN_CHARACTERS}}…" if too_long else value


def _names(result: Rows) -> str:
    return ", ".join(identifier(str(row[0])) for row in result.rows)


def _path(table: Value, column: Value) -> str:
    written = str(table) if str(table)[:1] in '"[`' else identifier(str(table))
    return f"{written}.{identifier(str(column))}"
