"""Deletes expired pages so that no trace of them stays in the database file."""

from collections.abc import Collection

from docspider import urls
from docspider.store import visits
from docspider.store.connection import Connection, explained
from docspider.store.rows import PageRow
from docspider.store.writer import Writer


def old_crawls(connection: Connection, before: float) -> int:
    return int(connection.execute("SELECT count(*) FROM crawls WHERE started_at < ?", (before,)).fetchone()[0])


def expire(writer: Writer, version_id: int, pages: Collection[PageRow]) -> None:
    """Remove pages with their links, their vectors, and their entries in the contents and the history."""
    connection, keys = writer.connection, {page.key for page in pages}
    connection.execute("PRAGMA secure_delete = ON")
    for page in pages:
        writer.remove_page(page)
    left = writer.measure(version_id)[0]
    known = visits.load(connection, version_id)
    visits.forget(connection, version_id, [url for url in known if not left or urls.page_key(url) in keys])
    writer.set_toc(version_id, [e for e in writer.toc(version_id) if left and urls.page_key(e.url) not in keys])
    changes = connection.execute(
        "SELECT changes.rowid, url FROM changes JOIN crawls ON crawls.id = crawl_id WHERE version_id = ?", (version_id,)
    ).fetchall()
    connection.executemany(
        "DELETE FROM changes WHERE rowid = ?",
        [(id_,) for id_, url in changes if not left or urls.page_key(url) in keys],
    )
    if not left:
        writer.set_profile(version_id, "")  # the profile quotes the site's headers and footers
    writer.tidy()


def purge_deleted_text(writer: Writer) -> bool:
    """Rewrite the database so that it holds no deleted text. Returns False if an open reader prevented that.

    Deleted text stays in the full-text index until its segments are merged, in free pages until a VACUUM, and in the
    write-ahead log until that is truncated.
    """
    with writer.transaction():
        writer.connection.execute("INSERT INTO sections_fts (sections_fts) VALUES ('optimize')")
    with explained(writer.settings.database):
        writer.connection.execute("VACUUM")
        return not writer.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
