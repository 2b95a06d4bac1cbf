"""The tables. A released migration never changes: add the next one, and raise `connection.FORMAT` with it."""

from sqlite_utils import Database, Migrations

from docspider.store import additions, fulltext, vectors
from docspider.store.connection import FORMAT, Connection

migrations = Migrations("docspider")


def migrate(connection: Connection) -> None:
    """Bring a database up to FORMAT, within the caller's transaction."""
    migrations.apply(Database(connection, execute_plugins=False))
    connection.execute(f"PRAGMA user_version = {FORMAT}")


@migrations()
def format_1(db: Database) -> None:
    for statement in _FORMAT_1.split(";\n"):
        db.execute(statement)
    db.table("pages").create_index(["key", "version_id"], unique=True)
    db.table("pages").create_index(["path_key"], unique=True)
    db.table("crawls").create_index(["version_id"])
    db.table("changes").create_index(["crawl_id"])
    fulltext.create(db)
    vectors.create(db)


@migrations()
def format_2(db: Database) -> None:
    for statement in additions.STATEMENTS:
        db.execute(statement)
    fulltext.split_words_again(db.conn)
    db.execute("UPDATE versions SET revision = revision + 1")  # a running server may have cached word counts


# Times are seconds since 1970.
_FORMAT_1 = """
CREATE TABLE sources (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE COLLATE NOCASE,
    title TEXT NOT NULL
) STRICT;
CREATE TABLE versions (
    id INTEGER PRIMARY KEY,
    source_id INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
    name TEXT NOT NULL COLLATE NOCASE,
    config TEXT NOT NULL,                   -- the Source that it was last crawled with, as JSON
    remembered INTEGER NOT NULL DEFAULT 0,  -- crawled by `docspider crawl` although no file lists it
    profile TEXT NOT NULL DEFAULT '',       -- what was learnt about the site, as JSON
    toc TEXT NOT NULL DEFAULT '[]',         -- [url, title, level] for each menu entry
    incomplete TEXT NOT NULL DEFAULT '',    -- why pages may be missing
    revision INTEGER NOT NULL DEFAULT 0,    -- differs after any change to what a search would find
    started_at REAL NOT NULL DEFAULT 0,
    crawled_at REAL NOT NULL DEFAULT 0,
    UNIQUE (source_id, name)
) STRICT;
CREATE TABLE pages (
    id INTEGER PRIMARY KEY,                 -- see ids.py
    version_id INTEGER NOT NULL REFERENCES versions ON DELETE CASCADE,
    key TEXT NOT NULL,                      -- urls.page_key
    url TEXT NOT NULL,
    title TEXT NOT NULL,
    path TEXT NOT NULL,                     -- of the .md file, within the docs folder
    path_key TEXT NOT NULL,                 -- the path as a file system that ignores case sees it
    via TEXT NOT NULL,                      -- crawl, fetch or text
    etag TEXT NOT NULL,
    last_modified TEXT NOT NULL,
    body_hash TEXT NOT NULL,                -- of what was downloaded
    content_hash TEXT NOT NULL,             -- of the Markdown
    text_hash TEXT NOT NULL,                -- of its text without links, which copies of a page share
    size INTEGER NOT NULL,                  -- of the Markdown, in bytes
    fetched_at REAL NOT NULL,               -- last downloaded or confirmed
    changed_at REAL NOT NULL,
    ttl REAL NOT NULL,                      -- infinite for text that has no site to ask
    inbound INTEGER NOT NULL DEFAULT 0      -- pages whose content links here
) STRICT;
CREATE TABLE bodies (
    page_id INTEGER PRIMARY KEY REFERENCES pages ON DELETE CASCADE,
    markdown BLOB NOT NULL,                 -- zstd, with the text of the page's sections as prefix
    body BLOB NOT NULL                      -- see bodies.py
) STRICT;
CREATE TABLE visits (                       -- what each address answered, so that a crawl can pass it without asking
    version_id INTEGER NOT NULL REFERENCES versions ON DELETE CASCADE,
    url TEXT NOT NULL,
    outcome TEXT NOT NULL,
    detail TEXT NOT NULL,
    visited_at REAL NOT NULL,
    menu TEXT NOT NULL,
    links BLOB NOT NULL,
    UNIQUE (version_id, url)
) STRICT;
CREATE INDEX visits_aliases ON visits (url) WHERE outcome IN ('redirect', 'duplicate');
CREATE TABLE menus (
    version_id INTEGER NOT NULL REFERENCES versions ON DELETE CASCADE,
    digest TEXT NOT NULL,
    entries BLOB NOT NULL,
    UNIQUE (version_id, digest)
) STRICT;
CREATE TABLE crawls (
    id INTEGER PRIMARY KEY,
    version_id INTEGER NOT NULL REFERENCES versions ON DELETE CASCADE,
    started_at REAL NOT NULL,
    finished_at REAL,
    report TEXT NOT NULL DEFAULT '{}'
) STRICT;
CREATE TABLE changes (
    crawl_id INTEGER NOT NULL REFERENCES crawls ON DELETE CASCADE,
    at REAL NOT NULL,
    change TEXT NOT NULL,                   -- added, changed or removed
    url TEXT NOT NULL,
    title TEXT NOT NULL
) STRICT;
CREATE TABLE pending_files (                -- files that do not yet match the database, which outlives a kill
    path TEXT PRIMARY KEY,
    markdown INTEGER NOT NULL               -- 0: only the sidecar is behind
) STRICT, WITHOUT ROWID
"""
