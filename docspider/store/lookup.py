"""Questions that readers of pages put to the index: who bears a name, and how old the pages are."""

from collections.abc import Iterable, Sequence

from docspider.store import ids, tokens
from docspider.store.connection import Connection

_NUMBERING = 24  # characters that may stand around a name in a heading, as in "Appendix F.12. Name()"


def pages_naming(connection: Connection, version_id: int, name: str, parents: Sequence[str] = ()) -> list[int]:
    """The ids of pages that may have `name` as their title, a heading or a symbol, under headings like `parents`."""
    under = "".join(f" AND {{title parents}}: {_phrase(parent)}" for parent in parents if tokens.words(parent))
    rows = connection.execute(
        """SELECT s.id >> :bits FROM sections_fts JOIN sections s ON s.id = sections_fts.rowid
           WHERE sections_fts MATCH :heading AND sections_fts.rowid BETWEEN :first AND :last
             AND length(s.heading) <= :longest
           UNION SELECT s.id >> :bits FROM sections_fts JOIN sections s ON s.id = sections_fts.rowid
           WHERE sections_fts MATCH :title AND sections_fts.rowid BETWEEN :first AND :last
             AND (length(s.title) <= :longest OR instr(lower(s.title), :subtitled) = 1)
           UNION SELECT rowid >> :bits FROM sections_fts
           WHERE sections_fts MATCH :symbol AND rowid BETWEEN :first AND :last""",
        {
            "heading": f"heading: {_phrase(name)}{under}",
            "title": f"title: {_phrase(name)}{under}",
            "symbol": f"marks: {_phrase(tokens.mark(name))}{under}",
            "longest": len(name) + _NUMBERING,
            "subtitled": f"{name} ",
            "bits": ids.SECTION_BITS,
            **dict(zip(("first", "last"), ids.section_range(*ids.page_range(version_id)), strict=True)),
        },
    )
    return [page_id for (page_id,) in rows]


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


def _phrase(text: str) -> str:
    return f'"{" ".join(tokens.words(text))}"'
