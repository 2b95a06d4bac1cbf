"""The writes that only an import or an undo needs."""

from docspider import urls
from docspider.config.model import Source
from docspider.config.tables import source_to_json
from docspider.store.connection import Connection
from docspider.store.reader import Queries
from docspider.store.rows import VersionRow
from docspider.store.writer import Writer


def version_named(queries: Queries, source: str, name: str) -> VersionRow | None:
    row = queries.connection.execute(
        "SELECT v.id FROM versions v JOIN sources s ON s.id = source_id WHERE s.name = ? AND v.name = ?", (source, name)
    ).fetchone()
    return next((version for version in queries.versions() if row and version.id == row[0]), None)


def put_version(writer: Writer, source: Source, name: str, title: str, *, keep_config: bool) -> int:
    """Create or update an imported version, and return its id.

    Unlike `Writer.put_version`, this never makes a version remembered and changes no other version.
    """
    connection, before = writer.connection, writer.history.before(source.name, name)
    [(source_id,)] = connection.execute(
        """INSERT INTO sources (name, title) VALUES (?, ?)
           ON CONFLICT DO UPDATE SET title = iif(title = '', excluded.title, title) RETURNING id""",
        (source.name, title),
    ).fetchall()
    [(version_id,)] = connection.execute(
        """INSERT INTO versions (source_id, name, config) VALUES (?1, ?2, ?3)
           ON CONFLICT DO UPDATE SET config = iif(?4, config, excluded.config), remembered = remembered AND ?4
           RETURNING id""",
        (source_id, name, source_to_json(source), keep_config),
    ).fetchall()
    writer.history.open(version_id, before)
    return int(version_id)


def set_config(connection: Connection, version_id: int, source: Source) -> None:
    connection.execute("UPDATE versions SET config = ? WHERE id = ?", (source_to_json(source), version_id))


def set_crawl_times(connection: Connection, version_id: int, started_at: float, crawled_at: float) -> None:
    query = "UPDATE versions SET started_at = ?, crawled_at = ? WHERE id = ?"
    connection.execute(query, (started_at, crawled_at, version_id))


def set_changed(connection: Connection, version_id: int, url: str, at: float) -> int:
    """Set when a page last changed, and return the page's id."""
    query = "UPDATE pages SET changed_at = ? WHERE key = ? AND version_id = ? RETURNING id"
    return int(connection.execute(query, (at, urls.page_key(url), version_id)).fetchall()[0][0])


def put_menu(connection: Connection, version_id: int, digest: str, packed: bytes) -> None:
    connection.execute("INSERT OR IGNORE INTO menus VALUES (?, ?, ?)", (version_id, digest, packed))
