"""Read-only access, for any number of threads, that sees each commit without a restart."""

import contextlib
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from docspider import urls
from docspider.errors import NoIndexError, NotStoredError, StoreError
from docspider.records import Fetched, MenuEntry, Section
from docspider.store import additions, bodies, fulltext, ids, names
from docspider.store.connection import FORMAT, Connection, connect, explained, format_of
from docspider.store.rows import PAGE_COLUMNS, ChangeRow, CrawlRow, PageRow, VersionRow

_MOST_REDIRECTS = 5

T = TypeVar("T")
# By function and version id: the version's state, and what the function returned for it.
_Derived = dict[tuple[object, int], tuple[object, Any]]


class Queries:
    """The read queries on an open database, which snapshots and the writer share."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def versions(self) -> tuple[VersionRow, ...]:
        """Every version of every source, by source name."""
        rows = self.connection.execute(
            """SELECT v.id, s.name, s.title, v.name, config, remembered, incomplete, revision, started_at, crawled_at,
                      (SELECT count(*) FROM pages WHERE id BETWEEN v.id << :bits AND ((v.id + 1) << :bits) - 1)
               FROM versions v JOIN sources s ON s.id = source_id ORDER BY s.name, v.id""",
            {"bits": ids.PAGE_BITS},
        )
        return tuple(VersionRow(*row) for row in rows)

    def version_named(self, source: str, name: str) -> VersionRow | None:
        wanted = source.lower(), name.lower()
        return next((row for row in self.versions() if (row.source.lower(), row.name.lower()) == wanted), None)

    def pages(self, version_id: int) -> list[PageRow]:
        return self._pages("id BETWEEN ? AND ? ORDER BY url", *ids.page_range(version_id))

    def measure(self, version_id: int) -> tuple[int, int]:
        """How many pages a version has, and the size of their Markdown."""
        query = "SELECT count(*), coalesce(sum(size), 0) FROM pages WHERE id BETWEEN ? AND ?"
        pages, size = self.connection.execute(query, ids.page_range(version_id)).fetchone()
        return pages, size

    def address_range(self, version_id: int) -> list[str]:
        """The first and the last of a version's addresses in sorted order, which share whatever start all do."""
        query = "SELECT min(url), max(url) FROM pages WHERE id BETWEEN ? AND ?"
        return [url for url in self.connection.execute(query, ids.page_range(version_id)).fetchone() if url]

    def page(self, page_id: int) -> PageRow | None:
        return next(iter(self._pages("id = ?", page_id)), None)

    def page_by_key(self, version_id: int, key: str) -> PageRow | None:
        return next(iter(self._pages("key = ? AND version_id = ?", key, version_id)), None)

    def page_by_path(self, path: str) -> PageRow | None:
        return next(iter(self._pages("path_key = ?", names.path_key(path))), None)

    def find_pages(self, url: str) -> list[PageRow]:
        """The page at an address, however it is spelt or redirected, in each version that has it."""
        for _ in range(_MOST_REDIRECTS):
            key, near = urls.near_keys(url)
            if found := self._pages("key = ?", key) or self._pages("key = ?", near):
                return found
            alias = self.connection.execute(
                "SELECT detail FROM visits WHERE url = ? AND outcome IN ('redirect', 'duplicate')",
                (urls.resolve("", url),),
            ).fetchone()
            if alias is None:
                break
            url = alias[0]
        return []

    def _pages(self, where: str, *parameters: object) -> list[PageRow]:
        rows = self.connection.execute(f"SELECT {PAGE_COLUMNS} FROM pages WHERE {where}", parameters)
        return [PageRow(*row) for row in rows]

    def markdown(self, page_id: int) -> str:
        """A page as in its .md file. Its sections' `start` and `end` index this."""
        return self.encoded_markdown(page_id).decode()

    def encoded_markdown(self, page_id: int) -> bytes:
        blob = self._blob("markdown", page_id)
        if bodies.is_huge(blob):
            with contextlib.suppress(StoreError):  # it has no dictionary, unless an earlier release stored it
                return bodies.decompress(blob)
        return bodies.decompress(blob, like=fulltext.stored_text(self.connection, page_id))

    def fetched(self, page: PageRow) -> Fetched:
        """What was downloaded for a page."""
        return bodies.deserialise(page.url, bodies.decompress(self._blob("body", page.id)))

    def _blob(self, column: str, page_id: int) -> bytes:
        row = self.connection.execute(f"SELECT {column} FROM bodies WHERE page_id = ?", (page_id,)).fetchone()
        if row is None:
            raise NotStoredError("The page is no longer in the index. Crawl its source again.")
        return bytes(row[0])

    def sections(self, page_id: int) -> list[Section]:
        """A page's sections, in reading order."""
        return fulltext.sections_of(self.connection, page_id)

    def traits(self, version_id: int) -> dict[int, bytes]:
        """What a version's pages show of their template, by page id. Pages stored in format 1 are not listed."""
        query = "SELECT page_id, traits FROM traits WHERE page_id BETWEEN ? AND ?"
        return dict(self.connection.execute(query, ids.page_range(version_id)).fetchall())

    def toc(self, version_id: int) -> list[MenuEntry]:
        """A version's table of contents in its menus' order. Empty until a crawl of a site ends."""
        return [MenuEntry(*entry) for entry in json.loads(self._version_field("toc", version_id) or "[]")]

    def profile(self, version_id: int) -> str:
        """What was learnt about a version's site, as JSON; empty if nothing."""
        return self._version_field("profile", version_id)

    def _version_field(self, column: str, version_id: int) -> str:
        row = self.connection.execute(f"SELECT {column} FROM versions WHERE id = ?", (version_id,)).fetchone()
        return str(row[0]) if row else ""

    def crawls(self, version_id: int) -> Iterator[CrawlRow]:
        """A version's crawls and fetches of the last 30 days, newest first."""
        rows = self.connection.execute(
            "SELECT id, started_at, finished_at, report FROM crawls WHERE version_id = ? ORDER BY id DESC",
            (version_id,),
        ).fetchall()
        return (CrawlRow(id_, version_id, start, end, json.loads(report)) for id_, start, end, report in rows)

    def changes(self, since: float = 0) -> list[ChangeRow]:
        rows = self.connection.execute(
            """SELECT version_id, at, change, url, title, crawl_id FROM changes JOIN crawls ON crawls.id = crawl_id
               WHERE at >= ? ORDER BY crawl_id, change, url""",
            (since,),
        )
        return [ChangeRow(*row) for row in rows]


class Snapshot(Queries):
    """A view of the database at one moment, which caches the list of versions until another connection commits."""

    def __init__(self, connection: Connection, file_id: tuple[int, int], derived: _Derived) -> None:
        super().__init__(connection)
        self._derived = derived
        self.file_id = file_id
        self.format = format_of(connection)
        if self.format < FORMAT:
            additions.stand_in(connection)
        self._versions: tuple[VersionRow, ...] = ()
        self._data_version = -1

    def versions(self) -> tuple[VersionRow, ...]:
        data_version = self.connection.execute("PRAGMA data_version").fetchone()[0]
        if data_version != self._data_version:
            self._versions, self._data_version = super().versions(), data_version
        return self._versions

    def derived(self, make: Callable[[Connection, int], T], version: VersionRow) -> T:
        """What `make` returns for a version's id. All of an index's snapshots share it until the version changes."""
        state = self.file_id, version.revision
        if (held := self._derived.get((make, version.id))) is None or held[0] != state:
            current = {row.id for row in self.versions()}
            for removed in [key for key in self._derived.copy() if key[1] not in current]:
                self._derived.pop(removed, None)
            held = self._derived[make, version.id] = state, make(self.connection, version.id)
        value: T = held[1]
        return value


class Index:
    """Hands out read-only snapshots of a data folder's database, which need not exist yet."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._idle: list[Snapshot] = []
        self._derived: _Derived = {}

    @contextlib.contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        """One read transaction. Raises NoIndexError before the first crawl, and StoreError."""
        with explained(self.path):
            snapshot = self._take()
            try:
                snapshot.connection.execute("BEGIN")
                while (found := format_of(snapshot.connection)) != snapshot.format:  # it has been upgraded
                    outdated, snapshot = snapshot, Snapshot(connect(self.path), snapshot.file_id, self._derived)
                    outdated.connection.close()
                    snapshot.connection.execute("BEGIN")
                if not found:
                    raise NoIndexError.in_folder(self.path.parent)
                yield snapshot
            finally:
                snapshot.connection.rollback()
                self._idle.append(snapshot)

    def versions(self) -> tuple[VersionRow, ...]:
        """Every version of every source; none before the first crawl."""
        with contextlib.suppress(NoIndexError), self.snapshot() as snapshot:
            return snapshot.versions()
        return ()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().connection.close()

    def _take(self) -> Snapshot:
        try:
            status = self.path.stat()
        except (FileNotFoundError, NotADirectoryError):
            raise NoIndexError.in_folder(self.path.parent) from None
        except OSError as error:
            raise StoreError(f"Cannot read {self.path}: {error.strerror}. Check its permissions.") from None
        file_id = status.st_dev, status.st_ino
        with contextlib.suppress(IndexError):
            while (snapshot := self._idle.pop()).file_id != file_id:  # the file was replaced
                snapshot.connection.close()
            return snapshot
        return Snapshot(connect(self.path), file_id, self._derived)
