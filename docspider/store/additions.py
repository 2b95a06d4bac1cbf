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
    """CREATE TABLE lastmods (                 -- see crawling/trust.py
        page_id INTEGER PRIMARY KEY REFERENCES pages ON DELETE CASCADE,
        lastmod REAL NOT NULL,                 -- the page's date in the sitemap,
        body_hash TEXT NOT NULL,               -- while the site served this body
        doubt TEXT NOT NULL                    -- empty, or that the page has since changed or vanished
    ) STRICT""",
    """CREATE TABLE sitemap_lies (             -- the last page that changed or vanished under an unmoved date
        version_id INTEGER PRIMARY KEY REFERENCES versions ON DELETE CASCADE,
        at REAL NOT NULL,
        url TEXT NOT NULL,
        what TEXT NOT NULL
    ) STRICT""",
    # when a backup replaced the index, in nanoseconds
    "CREATE TABLE restores (at INTEGER NOT NULL) STRICT",
)


def stand_in(connection: Connection) -> None:
    """Give a read-only connection the tables that its database lacks. They last until the connection closes."""
    present = {name for (name,) in connection.execute("SELECT name FROM sqlite_schema")}
    connection.execute("PRAGMA temp_store = MEMORY")
    for statement in STATEMENTS:
        start, is_table, rest = statement.partition(" TABLE ")
        if is_table and rest.split()[0] not in present:
            connection.execute(f"{start} TABLE temp.{rest}")
