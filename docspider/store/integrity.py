"""Checks the database for damage, for `docspider doctor`."""

from docspider.store import ids
from docspider.store.connection import Connection, driver


def file_problems(connection: Connection) -> list[str]:
    """Damage to the database file, which cannot be repaired. `fulltext.problems` checks the full-text index."""
    try:
        found = [row[0] for row in connection.execute("PRAGMA quick_check(20)")]
    except driver().DatabaseError as error:
        found = [str(error)]
    return [line for line in found if line != "ok" and "fts" not in line.lower()]


def section_problems(connection: Connection) -> list[str]:
    [(short,)] = connection.execute(
        """SELECT count(*) FROM pages LEFT JOIN page_lengths USING (id) WHERE sections IS NOT (
               SELECT count(*) FROM sections WHERE id BETWEEN pages.id << ?1 AND ((pages.id + 1) << ?1) - 1)""",
        (ids.SECTION_BITS,),
    )
    return [f"Sections are missing from {short:,} of the pages."] if short else []
