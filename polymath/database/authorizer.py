"""What SQLite may do for a caller. SQLite asks as it compiles, so no SQL text is matched here."""

import sqlite3

_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE}
_UNSAFE_FUNCTIONS = {"load_extension", "fts3_tokenizer"}  # the second takes a raw pointer
# Their argument names what to look at.
_LOOKING_PRAGMAS = {
    "foreign_key_list",
    "index_info",
    "index_list",
    "index_xinfo",
    "table_info",
    "table_list",
    "table_xinfo",
}
# An argument would set them.
_SETTING_PRAGMAS = {
    "application_id",
    "data_version",
    "encoding",
    "foreign_keys",
    "freelist_count",
    "journal_mode",
    "page_count",
    "page_size",
    "schema_version",
    "user_version",
}


def allows(action: int, first: str | None, second: str | None) -> bool:
    """Anything that is not known to be a read is refused."""
    if action == sqlite3.SQLITE_FUNCTION:
        return (second or "").lower() not in _UNSAFE_FUNCTIONS
    if action == sqlite3.SQLITE_PRAGMA:
        name = (first or "").lower()
        return name in _LOOKING_PRAGMAS or (name in _SETTING_PRAGMAS and second is None)
    if action == sqlite3.SQLITE_UPDATE:
        # SQLite asks this when it sets up json_each and its like, and writes nothing. It refuses
        # a real update of its schema table before it asks.
        return first == "sqlite_master"
    return action in _READING
