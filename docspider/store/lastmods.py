"""The dates that a sitemap gave the stored pages, and the page that last proved a sitemap wrong."""

from typing import NamedTuple

from docspider.store import ids, visits
from docspider.store.connection import Connection

DATED = "has dates"  # the `detail` of a visit to a sitemap that gives some page a `lastmod`
_OF_SOURCE = "version_id IN (SELECT id FROM versions WHERE source_id = (SELECT source_id FROM versions WHERE id = ?))"


class Lie(NamedTuple):
    """A page that changed or vanished although its date in the sitemap did not move."""

    at: float
    url: str
    what: str  # changed or vanished

    def __str__(self) -> str:
        return f"{self.url or 'a page'} {self.what} although its date in the sitemap did not move"


class Doubt(NamedTuple):
    """A page that has changed or vanished. That is a lie if a sitemap that is read afterwards has the same date."""

    page_id: int
    url: str
    lastmod: float
    what: str


def load(connection: Connection, version_id: int) -> dict[str, float]:
    """The dates by page key. A date is void once a fetch, an import or an undo has given its page another body."""
    query = """SELECT key, lastmod FROM lastmods JOIN pages ON id = page_id AND pages.body_hash = lastmods.body_hash
               WHERE page_id BETWEEN ? AND ? AND doubt = ''"""
    return dict(connection.execute(query, ids.page_range(version_id)).fetchall())


def count(connection: Connection, version_id: int) -> int:
    """How many pages have a date; none if the site's sitemaps have since stopped giving any."""
    return len(load(connection, version_id)) if visits.links_with_detail(connection, version_id, DATED) else 0


def put(connection: Connection, version_id: int, key: str, lastmod: float) -> None:
    """Record that the site served the page as it is now stored, while its sitemap gave this date."""
    query = "REPLACE INTO lastmods SELECT id, ?, body_hash, '' FROM pages WHERE key = ? AND version_id = ?"
    connection.execute(query, (lastmod, key, version_id))


def forget(connection: Connection, version_id: int) -> None:
    connection.execute("DELETE FROM lastmods WHERE page_id BETWEEN ? AND ?", ids.page_range(version_id))


def doubts(connection: Connection, version_id: int) -> dict[str, Doubt]:
    """By page key."""
    query = """SELECT key, id, url, lastmod, doubt FROM lastmods JOIN pages ON id = page_id
               WHERE page_id BETWEEN ? AND ? AND doubt != ''"""
    return {key: Doubt(*row) for key, *row in connection.execute(query, ids.page_range(version_id))}


def put_doubt(connection: Connection, doubt: Doubt) -> None:
    connection.execute("UPDATE lastmods SET doubt = ? WHERE page_id = ?", (doubt.what, doubt.page_id))


def drop_doubt(connection: Connection, doubt: Doubt) -> None:
    """The page's date goes with it."""
    connection.execute("DELETE FROM lastmods WHERE page_id = ?", (doubt.page_id,))


def last_lie(connection: Connection, version_id: int) -> Lie | None:
    """The latest in any version of this version's source."""
    query = f"SELECT at, url, what FROM sitemap_lies WHERE {_OF_SOURCE} ORDER BY at DESC"
    row = connection.execute(query, (version_id,)).fetchone()
    return Lie(*row) if row else None


def put_lie(connection: Connection, version_id: int, lie: Lie) -> None:
    connection.execute("REPLACE INTO sitemap_lies VALUES (?, ?, ?, ?)", (version_id, *lie))


def forgive(connection: Connection, version_id: int) -> None:
    """Forget the lies of all the versions of this version's source."""
    connection.execute(f"DELETE FROM sitemap_lies WHERE {_OF_SOURCE}", (version_id,))
