"""The SQL that narrows the stored sections down to those that may define a name."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from docspider.store import fulltext, ids, tokens
from docspider.store.connection import Connection
from docspider.store.matching import any_of

_MATCHING = "SELECT rowid FROM sections_fts WHERE sections_fts MATCH ? AND rowid BETWEEN ? AND ?"
_OPENING = "substr(s.text, 1, 300)"  # enough to tell two sections apart


class NamedSection(NamedTuple):
    """A section, with what may show the names that it defines."""

    id: int
    kind: str
    anchor: str
    start: int
    title: str
    url: str
    inbound: int
    text: str  # only its opening, unless the section was found by its text
    headings: tuple[str, ...]
    symbols: tuple[str, ...]
    other_anchors: tuple[str, ...]

    @property
    def heading(self) -> str:
        return self.headings[-1] if self.headings else ""

    @property
    def page_id(self) -> int:
        return ids.page_of(self.id)

    @property
    def version_id(self) -> int:
        return ids.version_of(self.page_id)

    @property
    def opens_page(self) -> bool:
        return self.id == ids.section_range(self.page_id, self.page_id)[0]


class SectionFinder:
    """Finds sections of the given versions by a name's words. It errs on the side of returning too many."""

    def __init__(self, connection: Connection, version_ids: Collection[int]) -> None:
        self._execute = connection.execute
        self._ranges = [ids.section_range(*ids.page_range(version_id)) for version_id in version_ids]

    def headed_by(self, names: Collection[str]) -> list[NamedSection]:
        """The sections with one of the names in their heading or symbols, and the first of each page so titled."""
        phrases = any_of(" ".join(tokens.words(name)) for name in names)
        within = f"heading: {phrases} OR marks: {any_of(map(tokens.mark, names))}"
        return self._select(
            f"s.id IN ({_MATCHING} UNION SELECT rowid FROM ({_MATCHING}) WHERE rowid & ? = 0)",
            lambda bounds: (within, *bounds, f"title: {phrases}", *bounds, (1 << ids.SECTION_BITS) - 1),
        )

    def mentioning(self, name: str, most: int) -> list[NamedSection]:
        """The sections whose text has a name, those with an anchor like it first."""
        words = tokens.words(name)
        return self._select(
            f"s.id IN ({_MATCHING}) ORDER BY instr(lower(anchor || other_anchors), ?) = 0, s.id LIMIT ?",
            lambda bounds: (any_of([" ".join(words)]), *bounds, "".join(words[-1:]).lower(), most),
            text="s.text",
        )

    def pages_mentioning(self, name: str, most: int) -> list[int]:
        query = f"SELECT DISTINCT rowid >> {ids.SECTION_BITS} FROM ({_MATCHING}) LIMIT ?"
        phrase = any_of([" ".join(tokens.words(name))])
        return [page_id for bounds in self._ranges for (page_id,) in self._execute(query, (phrase, *bounds, most))]

    def containing(self, parts: Sequence[str]) -> list[NamedSection]:
        """The sections that have each of these parts of words in their address, title, headings or symbols."""
        above = "url || s.title || parents || ifnull(heading, '') || symbols"
        return self._scan(above, parts, _OPENING)

    def anchoring(self, parts: Sequence[str]) -> list[NamedSection]:
        """The sections that have each of these parts of words in their anchors."""
        return self._scan("anchor || other_anchors", parts, "s.text")

    def on_page(self, page_id: int) -> list[NamedSection]:
        return self._rows("s.id BETWEEN ? AND ?", ids.section_range(page_id, page_id), "s.text")

    def _scan(self, column: str, parts: Sequence[str], text: str) -> list[NamedSection]:
        # LIKE ignores the case of ASCII letters only, and JSON escapes the others.
        likes = [f"%{part}%" for part in parts[:8] if part.isascii()]
        where = "s.id BETWEEN ? AND ?" + f" AND {column} LIKE ?" * len(likes)
        return self._select(where, lambda bounds: (*bounds, *likes), text=text)

    def _select(
        self, where: str, parameters: Callable[[tuple[int, int]], Sequence[object]], *, text: str = _OPENING
    ) -> list[NamedSection]:
        return [row for bounds in self._ranges for row in self._rows(where, parameters(bounds), text)]

    def _rows(self, where: str, parameters: Sequence[object], text: str) -> list[NamedSection]:
        rows = self._execute(
            f"""SELECT s.id, kind, anchor, start, s.title, url, inbound, {text},
                       parents, heading, symbols, other_anchors
                FROM sections s CROSS JOIN pages p ON p.id = s.id >> {ids.SECTION_BITS} WHERE {where}""",
            parameters,
        )
        return [
            NamedSection._make((*row, fulltext.headings(parents, heading), *map(fulltext.names, (symbols, anchors))))
            for *row, parents, heading, symbols, anchors in rows
        ]
