"""Read a SQLite database and never change it. Each call has a connection of its own."""

import os
import re
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from polymath.database.authorizer import allows
from polymath.database.rows import Rows, ToolError, capped
from polymath.errors import InputError, first_line

QUERY_SECONDS = 3.0
_LOCK_SECONDS = 1.0
_STEPS_BETWEEN_CLOCK_CHECKS = 500
_MOST_NAMES = 2_000  # tables in a list, or columns in a table
_MOST_COMPARED = 100_000  # rows
_HEAP_BYTES = 512 * 2**20  # for all of SQLite in this process
_LONGEST_IN_A_FILE = 64 * 2**20
# SQLite cannot be stopped inside one function call, and `instr` or LIKE on long values is slow.
# An image is served inside the caller's process, so its values are kept too short for that.
_LONGEST_IN_AN_IMAGE = 10_000

READ_ONLY = "The database is read-only. Use one SELECT statement."
_BY_CODE = {
    sqlite3.SQLITE_BUSY: "The database is locked by another program. Try again later.",
    sqlite3.SQLITE_NOTADB: "The file is not a SQLite database, or it is encrypted.",
    sqlite3.SQLITE_CANTOPEN: "The database file is missing or cannot be opened.",
    sqlite3.SQLITE_CORRUPT: "The database file is damaged.",
    sqlite3.SQLITE_TOOBIG: "A value is too long to read. Leave its column out.",
}

_TABLES = r"""
SELECT name, type FROM sqlite_master
WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'
ORDER BY name COLLATE NOCASE"""
_VIRTUAL_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage = 0"
_DESCRIPTION = ("column", "type", "primary_key", "not_null", "references_table", "references")


class Locked(ToolError):
    """Another program is writing. Unlike other failures to open, this one passes."""


class Database:
    """Safe to share between threads. Every method raises `ToolError` for a call that fails."""

    def __init__(
        self, connect: Callable[[], sqlite3.Connection], longest: int, seconds: float
    ) -> None:
        self._connect = connect
        self._longest = longest
        self.seconds = seconds

    @classmethod
    def of_file(cls, path: str | Path, seconds: float = QUERY_SECONDS) -> "Database":
        """Raises `InputError` unless the file is a database. One that is only locked will do."""
        try:
            file = Path(path).expanduser().resolve()
            if not file.is_file():
                raise ToolError("It is not a file." if file.exists() else "There is no such file.")
            database = cls(lambda: _open_file(file), _LONGEST_IN_A_FILE, seconds)
            with suppress(Locked):
                database.list_tables()
        except (ToolError, OSError, ValueError, RuntimeError) as error:
            raise InputError(
                f"Cannot read {str(path)!r:.200}. {first_line(error).rstrip('.')}. "
                "Give a SQLite database file."
            ) from error
        return database

    @classmethod
    def of_image(cls, image: bytes, seconds: float = QUERY_SECONDS) -> "Database":
        """A small database from the bytes of its file."""
        return cls(lambda: open_image(image), _LONGEST_IN_AN_IMAGE, seconds)

    @property
    def too_slow(self) -> str:
        return f"The query timed out and was stopped after {self.seconds:g} s. Ask for less."

    def list_tables(self) -> Rows:
        with self._reading() as connection:
            return capped(("table", "type"), connection.execute(_TABLES), _MOST_NAMES)

    def describe_table(self, table: str) -> Rows:
        with self._reading() as connection:
            columns = _pragma(connection, "table_xinfo", table)
            if not columns and table[:1] + table[-1:] in ('""', "[]", "``", "''"):
                table = table[1:-1].replace(table[-1] * 2, table[-1])  # given as SQL would have it
                columns = _pragma(connection, "table_xinfo", table)
            if not columns:
                raise ToolError(f"no such table: {table:.200}")
            links = {
                key["from"].lower(): (key["table"], key["to"] or _key_column(connection, key))
                for key in _pragma(connection, "foreign_key_list", table)
            }
        described = (
            (c["name"], c["type"], c["pk"], c["notnull"], *links.get(c["name"].lower(), [None] * 2))
            for c in columns
            if c["hidden"] != 1  # a virtual table's own machinery; generated columns are 2 and 3
        )
        return capped(_DESCRIPTION, described, _MOST_NAMES)

    def query(self, sql: str) -> Rows:
        with self._reading() as connection, closing(connection.execute(sql)) as cursor:
            if cursor.description is None:
                raise ToolError(f"That is not a query. {READ_ONLY}")
            return capped([column[0] for column in cursor.description], cursor)

    def all_rows(self, sql: str) -> list[tuple[object, ...]]:
        """Whole, to be compared. What a model or a person reads goes through `query`."""
        with self._reading() as connection, closing(connection.execute(sql)) as cursor:
            rows = cursor.fetchmany(_MOST_COMPARED + 1)
        if len(rows) > _MOST_COMPARED:
            raise ToolError(f"It gives over {_MOST_COMPARED:,} rows.")
        return rows

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        deadline = time.monotonic() + self.seconds
        refused: list[int] = []

        def authorize(action: int, first: str | None, second: str | None, *_: str | None) -> int:
            if allows(action, first, second):
                return sqlite3.SQLITE_OK
            refused.append(action)
            return sqlite3.SQLITE_DENY

        try:
            with closing(self._connect()) as connection:
                connection.set_progress_handler(
                    lambda: time.monotonic() > deadline, _STEPS_BETWEEN_CLOCK_CHECKS
                )
                self._restrict(connection)
                connection.set_authorizer(authorize)
                yield connection
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # the low byte is the kind
            if code == sqlite3.SQLITE_INTERRUPT:
                raise ToolError(self.too_slow) from error
            message = READ_ONLY if refused else _BY_CODE.get(code) or first_line(error)
            raise (Locked if code == sqlite3.SQLITE_BUSY else ToolError)(message) from error
        except MemoryError as error:
            raise ToolError("The query needs too much memory. Ask for less.") from error
        except ValueError as error:  # a NUL, half of a surrogate pair, or a name that is not UTF-8
            raise ToolError(f"SQLite cannot take that text: {first_line(error)}") from error

    def _restrict(self, connection: sqlite3.Connection) -> None:
        connection.text_factory = lambda raw: raw.decode(errors="replace")
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, self._longest)
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        connection.executescript(f"PRAGMA query_only = ON; PRAGMA hard_heap_limit = {_HEAP_BYTES}")
        # An R*Tree compiles its own writes when first touched, which the authorizer would refuse.
        for (name,) in connection.execute(_VIRTUAL_TABLES).fetchall():
            with suppress(sqlite3.OperationalError):  # its module may be absent
                connection.execute(f"SELECT 1 FROM {_quoted(name)} LIMIT 0")


def open_image(image: bytes) -> sqlite3.Connection:
    """A private copy in memory."""
    connection = sqlite3.connect(":memory:", isolation_level=None)
    connection.deserialize(image)
    return connection


@lru_cache(maxsize=4096)
def identifier(name: str) -> str:
    """A table's or a column's name, in quotes unless SQLite reads it without."""
    if re.fullmatch(r"[^\W\d]\w*", name):
        with closing(sqlite3.connect(":memory:")) as connection, suppress(sqlite3.Error):
            connection.execute(f"SELECT 1 AS {name}")  # fails for a reserved word, such as Order
            return name
    return _quoted(name)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _open_file(file: Path) -> sqlite3.Connection:
    uri = f"{file.as_uri()}?mode=ro"
    if _is_sealed_wal(file):
        uri += "&immutable=1"
    return sqlite3.connect(uri, uri=True, timeout=_LOCK_SECONDS, isolation_level=None)


def _is_sealed_wal(file: Path) -> bool:
    """A reader of a WAL database must create a log beside it, unless told that none can appear."""
    if os.access(file.parent, os.W_OK) or Path(f"{file}-wal").exists():
        return False
    try:
        with file.open("rb") as stream:
            return stream.read(19)[18:] == b"\x02"  # the header's "file format write version"
    except OSError:
        return False


def _pragma(connection: sqlite3.Connection, name: str, table: str) -> list[sqlite3.Row]:
    connection.row_factory = sqlite3.Row
    return connection.execute(f"PRAGMA {name}({_quoted(table)})").fetchall()


def _key_column(connection: sqlite3.Connection, key: sqlite3.Row) -> str | None:
    """What a foreign key that names no column points to: its part of the parent's primary key."""
    parent = _pragma(connection, "table_xinfo", key["table"])
    return next((column["name"] for column in parent if column["pk"] == key["seq"] + 1), None)
