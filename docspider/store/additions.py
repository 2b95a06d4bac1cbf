"""The tables that format 2 adds.

A reader cannot upgrade a database, so it gives one of format 1 an empty temporary table for each of these. A new table
or index therefore only needs its statement here, and a reader that can do without its rows.
"""

from docspider.store.connection import Connection

STATEMENTS = (
    # what a page shows of its site's template; see navigation/template.py
    "CREATE TABLE traits (page_id INTEGER PRIMARY KEY REFERENCES pages ON DELETE CASCADE, traits BLOB NOT NULL) STRICT",
    # the state of a version before a crawl; see history.py
    """CREATE TABLE undo_points (
        id INTEGER PRIMARY KEY,
        source_id INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
        version TEXT NOT NULL COLLATE NOCASE,  -- by name, since the point outlives a version that is dropped
        crawl_id INTEGER REFERENCES crawls ON DELETE SET NULL,
        run INTEGER NOT NULL,                  -- the same for all the points of one command
        at REAL NOT NULL,
        existed INTEGER NOT NULL,
        changed INTEGER NOT NULL,              -- whether the crawl added, changed or removed a page
        is_undo INTEGER NOT NULL DEFAULT 0,
        undone_by INTEGER,                     -- the run that took it back
        state BLOB NOT NULL                    -- see history.Before
    ) STRICT""",
    "CREATE INDEX undo_points_version ON undo_points (source_id, version)",
    "CREATE INDEX undo_points_crawl ON undo_points (crawl_id)",
    "CREATE INDEX undo_points_at ON undo_points (at)",
    """CREATE TABLE old_pages (                -- `page` is NULL if there was no such page
        point_id INTEGER NOT NULL REFERENCES undo_points ON DELETE CASCADE,
        key TEXT NOT NULL,
        confirmed_at REAL,
        page BLOB,                             -- its rows in `pages` and `sections`, as compressed JSON
        traits BLOB,
        markdown BLOB,
        body BLOB,
        UNIQUE (point_id, key)
    ) STRICT""",
    """CREATE TABLE old_visits (               -- `outcome` is NULL if there was no such visit
        point_id INTEGER NOT NULL REFERENCES undo_points ON DELETE CASCADE,
        url TEXT NOT NULL,
        outcome TEXT,
        detail TEXT,
        visited_at REAL,
        menu TEXT,
        links BLOB,
        UNIQUE (point_id, url)
    ) STRICT""",
    """CREATE TABLE old_menus (
        point_id INTEGER NOT NULL REFERENCES undo_points ON DELETE CASCADE, digest TEXT NOT NULL, entries BLOB NOT NULL
    ) STRICT""",
    "CREATE INDEX old_menus_point ON old_menus (point_id)",
    # finds the indexes that state names; see names/stated.py
    "CREATE INDEX visits_details ON visits (detail, version_id)",
    # when a backup replaced the index, in nanoseconds
    "CREATE TABLE restores (at INTEGER NOT NULL) STRICT",
)


def stand_in(connection: Connection) -> None:
    """Let a read-only connection query a database of format 1. The stand-ins last until the connection closes."""
    connection.execute("PRAGMA temp_store = MEMORY")
    for statement in STATEMENTS:
        for kind in ("TABLE", "VIRTUAL TABLE"):
            if statement.startswith(f"CREATE {kind} "):
                connection.execute(statement.replace(f"{kind} ", f"{kind} temp.", 1))
