"""The names that a version's own indexes state, which the crawl has kept in the link graph."""

import functools
from collections.abc import Iterator, Sequence

from docspider.names.spelling import key, steps
from docspider.records import GENERATED_INDEX, Statement
from docspider.store import visits
from docspider.store.connection import Connection

_FILES_KEPT = 256


class StatedNames:
    """Finds a version's statements by name."""

    def __init__(self, connection: Connection, version_id: int) -> None:
        self._files = list(map(_unpacked, visits.links_with_detail(connection, version_id, GENERATED_INDEX)))

    def named(self, step: str) -> list[Statement]:
        """Those whose name has this as its last step, or is this as a whole."""
        own = key(step)
        return [it for it in self._having(f"{own}\n") if own in (key(it[0]), key(steps(it[0])[-1]))]

    def containing(self, words: Sequence[str]) -> list[Statement]:
        return list(self._having(max(words, key=len, default="\n").casefold()))

    def _having(self, part: str) -> Iterator[Statement]:
        for names, statements in self._files:
            line, start = 0, 0
            while (at := names.find(part, start)) >= 0:
                line += names.count("\n", start, at)
                yield statements[line]
                line, start = line + 1, names.index("\n", at) + 1


@functools.lru_cache(maxsize=_FILES_KEPT)
def _unpacked(links: bytes) -> tuple[str, Sequence[Statement]]:
    """A file's statements, and their names as the lines of one text, which is far quicker to search than a list."""
    statements = visits.Visit("", "listing", links=links).unpack_names()
    return "".join(name.replace("\n", " ") + "\n" for name, _, _ in statements).casefold(), statements
