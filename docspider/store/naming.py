"""The SQL that narrows the stored sections down to those that may define a name."""

import array
import json
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from docspider.store import fulltext, ids, tokens
from docspider.store.connection import Connection
from docspider.store.matching import any_of
from docspider.store.reader import Snapshot
from docspider.store.rows import VersionRow

_MATCHING = "SELECT rowid FROM sections_fts WHERE sections_fts MATCH ? AND rowid BETWEEN ? AND ?"
_OPENING = "substr(s.text, 1, 300)"  # enough to tell two sections apart
_ABOVE = "url || s.title || parents || ifnull(heading, '') || symbols"
_EVERYTHING = f"replace({_ABOVE} || anchor || other_anchors || s.text, '-', '')"  # a folder may be in kebab case
_UNESCAPED = r"replace(ifnull(heading, '') || ' ' || text, '\_', '_')"
_MOST_READ = 500  # sections of a version in which a name's exact spelling is looked for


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


class _Anchors:
    """A version's anchors as one text with a line for each section, since no index finds a part of an anchor."""

    def __init__(self, connection: Connection, version_id: int) -> None:
        [(listed, lines)] = connection.execute(
            """SELECT json_group_array(id), group_concat(replace(anchor || other_anchors, char(10), ' '), char(10))
               FROM sections WHERE id BETWEEN ? AND ?""",
            ids.section_range(*ids.page_range(version_id)),
        )
        self._ids = array.array("q", json.loads(listed))
        self._lines = f"{lines}\n".encode().lower() if self._ids else b""

    def having(self, parts: Sequence[str]) -> Iterator[int]:
        """The ids of the sections whose anchors have each of these parts of words, in any case."""
        wanted = [part.lower().encode() for part in parts]
        longest, number, start = max(wanted, key=len, default=b"\n"), 0, 0
        while start < len(self._lines) and (at := self._lines.find(longest, start)) >= 0:
            number += self._lines.count(b"\n", start, at)
            start = self._lines.index(b"\n", at) + 1
            line = self._lines[self._lines.rfind(b"\n", 0, at) + 1 : start]
            if all(map(line.__contains__, wanted)):
                yield self._ids[number]
            number += 1


class SectionFinder:
    """Finds sections of the given versions by a name's words. It errs on the side of returning too many."""

    def __init__(self, snapshot: Snapshot, versions: Collection[VersionRow]) -> None:
        self._snapshot = snapshot
        self._execute = snapshot.connection.execute
        self._versions = versions
        self._ranges = [ids.section_range(*ids.page_range(version.id)) for version in versions]

    def headed_by(self, names: Collection[str], near: Collection[str]) -> list[NamedSection]:
        """The sections with one of the names in their heading or symbols, and the first of each page so titled.

        Each has the words `near` somewhere in or above it.
        """
        phrases = any_of(" ".join(tokens.words(name)) for name in names)
        within = f"heading: {phrases} OR marks: {any_of(map(tokens.mark, names))}"
        having, likes = _having(_EVERYTHING, list(near))
        return self._select(
            f"s.id IN ({_MATCHING} UNION SELECT rowid FROM ({_MATCHING}) WHERE rowid & ? = 0){having}",
            lambda bounds: (within, *bounds, f"title: {phrases}", *bounds, (1 << ids.SECTION_BITS) - 1, *likes),
        )

    def mentioning(self, name: str, most: int, near: Collection[str]) -> list[NamedSection]:
        """Up to `most` sections of each version whose text has a name. Those with an anchor like it are preferred."""
        words, found = tokens.words(name), []
        for version, bounds in zip(self._versions, self._ranges, strict=True):
            query = f"SELECT json_group_array(rowid) FROM ({_MATCHING})"
            matches = json.loads(self._execute(query, (any_of([" ".join(words)]), *bounds)).fetchone()[0])
            if len(matches) > most:
                matches.sort(key=set(self._anchors(version).having(words[-1:])).__contains__, reverse=True)
            found += matches[:most]
        return self._listed(found, near)

    def pages_spelling(self, name: str, most: int) -> list[int]:
        """Up to `most` pages of each version that have a name exactly, and not just words with its stems."""
        query = f"""SELECT DISTINCT id >> {ids.SECTION_BITS} FROM sections
                    WHERE id IN ({_MATCHING} LIMIT {_MOST_READ}) AND instr({_UNESCAPED}, ?) LIMIT ?"""
        phrase = any_of([" ".join(tokens.words(name))])
        return [page for bounds in self._ranges for (page,) in self._execute(query, (phrase, *bounds, name, most))]

    def containing(self, parts: Sequence[str]) -> list[NamedSection]:
        """The sections that have each of these parts of words in their address, title, headings or symbols."""
        having, likes = _having(_ABOVE, parts)
        return self._select(f"s.id BETWEEN ? AND ?{having}", lambda bounds: (*bounds, *likes))

    def anchoring(self, parts: Sequence[str], near: Collection[str] = ()) -> list[NamedSection]:
        """The sections that have each of these parts of words in their anchors, and the words `near` anywhere."""
        parts = _plain_parts(parts)
        return self._listed([id_ for it in self._versions for id_ in self._anchors(it).having(parts)], near)

    def on_page(self, page_id: int) -> list[NamedSection]:
        return self._rows("s.id BETWEEN ? AND ?", ids.section_range(page_id, page_id), "s.text")

    def _anchors(self, version: VersionRow) -> _Anchors:
        return self._snapshot.derived(_Anchors, version)

    def _listed(self, section_ids: list[int], near: Collection[str] = ()) -> list[NamedSection]:
        having, likes = _having(_EVERYTHING, list(near))
        where = f"s.id IN (SELECT value FROM json_each(?)){having}"
        return self._rows(where, [json.dumps(section_ids), *likes], "s.text")

    def _select(self, where: str, parameters: Callable[[tuple[int, int]], Sequence[object]]) -> list[NamedSection]:
        return [row for bounds in self._ranges for row in self._rows(where, parameters(bounds), _OPENING)]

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


def _having(text: str, parts: Sequence[str]) -> tuple[str, list[str]]:
    """The conditions that an SQL expression has each of these parts of words, and their parameters."""
    likes = [f"%{part}%" for part in _plain_parts(parts)]
    return f" AND {text} LIKE ?" * len(likes), likes


def _plain_parts(parts: Sequence[str]) -> list[str]:
    """The parts that are safe to look for. Only ASCII letters match in any case, and JSON escapes the others."""
    return [part for part in parts[:8] if part.isascii()]
