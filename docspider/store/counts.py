"""Counts of pages and sections, for manifests, status and metrics."""

from collections.abc import Iterable

from docspider.store import ids
from docspider.store.connection import Connection


def section_counts(connection: Connection, version_id: int) -> dict[int, int]:
    """The number of sections on each page of a version, by page id."""
    query = "SELECT id, sections FROM page_lengths WHERE id BETWEEN ? AND ?"
    return dict(connection.execute(query, ids.page_range(version_id)).fetchall())


def stale_sections(connection: Connection, version_id: int, now: float) -> int:
    """How many of a version's sections are on pages past their TTL."""
    query = """SELECT total(sections) FROM pages JOIN page_lengths USING (id)
               WHERE id BETWEEN ? AND ? AND ? - fetched_at > ttl"""
    return int(connection.execute(query, (*ids.page_range(version_id), now)).fetchone()[0])


def freshness(connection: Connection, version_ids: Iterable[int], now: float) -> tuple[int, int, float]:
    """How many pages the versions have, how many of them are past their TTL, and their mean age."""
    pages, stale, ages = 0, 0, 0.0
    for version_id in version_ids:
        row = connection.execute(
            """SELECT count(*), total(?1 - fetched_at > ttl), total(max(?1 - fetched_at, 0))
               FROM pages WHERE id BETWEEN ?2 AND ?3""",
            (now, *ids.page_range(version_id)),
        ).fetchone()
        pages, stale, ages = pages + row[0], stale + int(row[1]), ages + row[2]
    return pages, stale, ages / (pages or 1)
