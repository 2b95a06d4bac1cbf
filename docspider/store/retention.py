"""Deletes expired pages so that no trace of them stays in the database file."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from docspider import urls
from docspider.config.model import Source
from docspider.config.tables import source_from_json
from docspider.store import bodies, visits
from docspider.store.connection import Connection, explained
from docspider.store.history import POINTS_OF
from docspider.store.rows import PageRow
from docspider.store.writer import Writer


def old_crawls(connection: Connection, before: float) -> int:
    return int(connection.execute("SELECT count(*) FROM crawls WHERE started_at < ?", (before,)).fetchone()[0])


def expire(writer: Writer, version_id: int, pages: Collection[PageRow]) -> None:
    """Remove pages with their links, vectors and old copies, and their entries in the contents and the history."""
    connection, keys = writer.connection, {page.key for page in pages}
    connection.execute("PRAGMA secure_delete = ON")
    for page in pages:
        writer.remove_page(page, keep=False)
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
    for (url,) in connection.execute("SELECT url FROM sitemap_lies WHERE version_id = ?", (version_id,)).fetchall():
        if not left or urls.page_key(url) in keys:
            connection.execute("UPDATE sitemap_lies SET url = '' WHERE version_id = ?", (version_id,))
    if left:
        writer.history.erase_pages(*writer.history.names(version_id), keys)
    else:
        writer.history.erase(*writer.history.names(version_id))
        writer.set_profile(version_id, "")  # the profile quotes the site's headers and footers
    writer.tidy()


class Copies(NamedTuple):
    """A version that has old copies of pages."""

    source: str
    version: str
    config: Source  # for a version that was dropped, its last settings
    oldest: float  # when the oldest copy was last confirmed


def versions_with_copies(connection: Connection) -> Iterator[Copies]:
    rows = connection.execute(
        """SELECT s.name, version, config, min(confirmed_at) AS oldest,
                  (SELECT state FROM undo_points WHERE source_id = s.id AND version = p.version ORDER BY id DESC)
           FROM old_pages JOIN undo_points p ON p.id = point_id JOIN sources s ON s.id = p.source_id
           LEFT JOIN versions v ON v.source_id = s.id AND v.name = version
           GROUP BY s.id, version HAVING oldest NOTNULL"""
    )
    for source, version, config, oldest, state in rows.fetchall():
        yield Copies(source, version, source_from_json(config or bodies.unpack_json(state)["fields"]["config"]), oldest)


def expire_copies(writer: Writer, source: str, version: str, before: float) -> None:
    """Erase the old copies that their site last confirmed before that time."""
    execute = writer.connection.execute
    keys = execute(
        f"DELETE FROM old_pages WHERE point_id IN ({POINTS_OF}) AND confirmed_at < ? RETURNING key",
        (source, version, before),
    ).fetchall()
    if not writer.history.has_copies(source, version):
        writer.history.erase(source, version)
        return
    row = writer.version_named(source, version)
    kept = execute(f"SELECT key FROM old_pages WHERE point_id IN ({POINTS_OF}) AND page NOTNULL", (source, version))
    alive = {key for (key,) in kept} | {page.key for page in (writer.pages(row.id) if row else ())}
    writer.history.erase_pages(source, version, {key for (key,) in keys} - alive)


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
