"""The tables that format 2 adds.

A reader cannot upgrade a database, so it gives one of format 1 an empty temporary table for each of these. A new table
or index therefore only needs its statement here, and a reader that can do without its rows.
"""

from docspider.store.connection import Connection

STATEMENTS = (
    # what a page shows of its site's template; see navigation/template.py
    "CREATE TABLE traits (page_id INTEGER PRIMARY KEY REFERENCES pages ON DELETE CASCADE, traits BLOB NOT NULL) STRICT",
)


def stand_in(connection: Connection) -> None:
    """Let a read-only connection query a database of format 1. The stand-ins last until the connection closes."""
    connection.execute("PRAGMA temp_store = MEMORY")
    for statement in STATEMENTS:
        for kind in ("TABLE", "VIRTUAL TABLE"):
            if statement.startswith(f"CREATE {kind} "):
                connection.execute(statement.replace(f"{kind} ", f"{kind} temp.", 1))
