"""Counts of sections, for manifests and metrics."""

from docspider.store import ids
from docspider.store.connection import Connection


def section_counts(connection: Connection, version_id: int) -> dict[int, int]:
    """By page id."""
    query = "SELECT id, sections FROM page_lengths WHERE id BETWEEN ? AND ?"
    return dict(connection.execute(query, ids.page_range(version_id)).fetchall())


def stale_sections(connection: Connection, version_id: int, now: float) -> int:
    """How many of a version's sections are on pages past their TTL."""
    query = """SELECT total(sections) FROM pages JOIN page_lengths USING (id)
               WHERE id BETWEEN ? AND ? AND ? - fetched_at > ttl"""
    return int(connection.execute(query, (*ids.page_range(version_id), now)).fetchone()[0])
