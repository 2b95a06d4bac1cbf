"""The SQL behind searches. Users' words reach FTS5 only as quoted strings."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from docspider.store import fulltext, ids
from docspider.store.connection import Connection, format_of

_WEIGHTS = "5, 2, 5, 1, 1, 2"  # title, parents, heading, text, hidden words, marks
_VERSION = f"(rowid >> {ids.SECTION_BITS + ids.PAGE_BITS})"


class SectionRow(NamedTuple):
    """A section together with the facts about its page that ranking needs."""

    id: int
    page_id: int
    key: int
    kind: str
    anchor: str
    title: str
    parents: str
    heading: str | None
    marks: str
    text: str
    url: str
    inbound: int
    fetched_at: float
    ttl: float
    page_sections: int
    start: int  # in the page's Markdown
    end: int

    @property
    def headings(self) -> tuple[str, ...]:
        return fulltext.headings(self.parents, self.heading)


class Size(NamedTuple):
    """How much text a search covers."""

    pages: int
    sections: int
    characters: int


def any_of(phrases: Iterable[str]) -> str:
    """An FTS5 query for the sections that have one of the phrases."""
    return "(" + " OR ".join('"' + phrase.replace('"', " ") + '"' for phrase in dict.fromkeys(phrases)) + ")"


def any_start(starts: Iterable[str]) -> str:
    """An FTS5 query for the sections that have a word with one of these beginnings."""
    return "(" + " OR ".join('"' + start.replace('"', " ") + '"*' for start in starts) + ")"


def all_of(queries: Iterable[str]) -> str:
    return "(" + " AND ".join(queries) + ")"


def in_headings(query: str) -> str:
    return f"({{title heading}} : {query})"


def _only(among: Collection[int] | None) -> str:
    """The condition that a section is among those in the parameter of that name."""
    return "" if among is None else "AND +rowid IN (SELECT value FROM json_each(:among))"


class Matcher:
    """Runs full-text queries against the sections of the given versions."""

    def __init__(self, connection: Connection, version_ids: Collection[int]) -> None:
        self._execute = connection.execute
        self.version_ids = version_ids
        self.has_letters = format_of(connection) > 1  # format 1 did not split Thai and its like into letters
        first, last = ids.section_range(ids.page_range(min(version_ids))[0], ids.page_range(max(version_ids))[1])
        self._matching = "FROM sections_fts WHERE sections_fts MATCH :query"
        # Checking the bounds of each match doubles the cost of counting, so one that excludes nothing is left out.
        [(lowest, highest)] = self._execute("SELECT (SELECT min(id) FROM sections), (SELECT max(id) FROM sections)")
        if lowest is not None:
            self._matching += f" AND rowid >= {first}" * (lowest < first) + f" AND rowid <= {last}" * (highest > last)
        if len(version_ids) <= max(version_ids) - min(version_ids):
            self._matching += f" AND {_VERSION} IN ({', '.join(str(int(id_)) for id_ in version_ids)})"

    def size(self) -> Size:
        sql = "SELECT count(*), total(sections), total(characters) FROM page_lengths WHERE id BETWEEN ? AND ?"
        rows = [self._execute(sql, ids.page_range(version_id)).fetchone() for version_id in self.version_ids]
        return Size(*(int(sum(column)) for column in zip(*rows, strict=True)))

    def count(self, query: str) -> int:
        return int(self._execute(f"SELECT count(*) {self._matching}", {"query": query}).fetchone()[0])

    def matching(self, query: str) -> set[int]:
        return set(self.matching_in_order(query))

    def matching_in_order(self, query: str) -> list[int]:
        """One row of JSON is faster than many rows, each of which would wait for the interpreter lock."""
        [(listed,)] = self._execute(f"SELECT json_group_array(rowid) {self._matching}", {"query": query})
        return sorted(json.loads(listed))

    def some(self, query: str, limit: int, among: Collection[int] | None, *, showing: str = "") -> list[int]:
        """The ids of the first matching sections, which spares scoring them. Each has `showing` exactly."""
        exactly = "AND instr(ifnull(heading, '') || text, :showing)" if showing else ""
        rows = self._execute(
            f"SELECT rowid {self._matching} {_only(among)} {exactly} LIMIT :limit",
            {"query": query, "limit": limit, "among": json.dumps(list(among or ())), "showing": showing},
        )
        return [id_ for (id_,) in rows]

    def on_page(self, query: str, page_id: int) -> list[int]:
        """The ids of a page's matching sections, in reading order."""
        sql = "SELECT json_group_array(rowid) FROM sections_fts WHERE sections_fts MATCH ? AND rowid BETWEEN ? AND ?"
        return sorted(json.loads(self._execute(sql, (query, *ids.section_range(page_id, page_id))).fetchone()[0]))

    def best(self, query: str, limit: int, among: Collection[int] | None = None) -> list[tuple[int, float]]:
        """Section ids with their BM25, highest first."""
        return self._execute(
            f"""SELECT rowid, -bm25(sections_fts, {_WEIGHTS}) {self._matching} {_only(among)}
                ORDER BY 2 DESC, rowid LIMIT :limit""",
            {"query": query, "limit": limit, "among": json.dumps(list(among or ()))},
        ).fetchall()

    def words_in_use(self, words: Sequence[str]) -> list[str]:
        """Return those of the words whose stems occur in the index."""
        matching = self._matching.replace(":query", """'"' || replace(word.value, '"', ' ') || '"'""")
        rows = self._execute(
            f"SELECT word.value FROM json_each(?) word WHERE EXISTS (SELECT 1 {matching})",
            (json.dumps(list(dict.fromkeys(words))),),
        )
        return [word for (word,) in rows]

    def has_exact_word(self, word: str) -> bool:
        """Whether a lower-case word occurs in exactly this spelling.

        The index alone would match any word with its stem.
        """
        sql = f"""SELECT 1 {self._matching} AND EXISTS (
                      SELECT 1 FROM sections s WHERE s.id = sections_fts.rowid
                      AND (s.text LIKE :word OR s.heading LIKE :word OR s.title LIKE :word))"""
        return bool(self._execute(sql, {"query": any_of([word]), "word": f"%{word}%"}).fetchone())

    def section_paths(self) -> Iterator[tuple[int, str, tuple[str, ...]]]:
        """Each section's id, its page's address, and its path of title and headings."""
        for version_id in self.version_ids:
            rows = self._execute(
                f"""SELECT s.id, url, s.title, parents, heading
                    FROM sections s CROSS JOIN pages p ON p.id = s.id >> {ids.SECTION_BITS}
                    WHERE s.id BETWEEN ? AND ?""",
                ids.section_range(*ids.page_range(version_id)),
            )
            yield from ((id_, url, (title, *fulltext.headings(*rest))) for id_, url, title, *rest in rows)

    def sections(self, section_ids: Iterable[int]) -> list[SectionRow]:
        """Load sections by id, in the order given. Ids that do not exist are skipped."""
        if not (wanted := list(section_ids)):
            return []
        rows = self._execute(
            f"""SELECT s.id, p.id, s.key, kind, anchor, s.title, parents, heading, marks, text,
                       url, inbound, fetched_at, ttl, sections, start, end
                FROM json_each(?) wanted CROSS JOIN sections s ON s.id = wanted.value
                CROSS JOIN pages p ON p.id = s.id >> {ids.SECTION_BITS} CROSS JOIN page_lengths l ON l.id = p.id""",
            (json.dumps(wanted),),
        )
        return list(map(SectionRow._make, rows))
