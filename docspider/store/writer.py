"""Changes to sources, versions and pages."""

import contextlib
import dataclasses
import json
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Self

from docspider import urls
from docspider.config.model import DAY, Settings, Source
from docspider.config.tables import source_to_json
from docspider.errors import StoreError
from docspider.records import MenuEntry
from docspider.store import fulltext, ids, names, vectors
from docspider.store.connection import FORMAT, connect, driver, explained, format_of, transaction
from docspider.store.content import Content
from docspider.store.history import History
from docspider.store.reader import Queries
from docspider.store.rows import PageRow, VersionRow, Via

HISTORY = 30 * DAY


class Writer(Queries):
    """Writes to the database, which it creates or upgrades on opening.

    Call the methods that change it within `transaction()`. Changes to files are only queued here; `files.write_pending`
    carries them out. Whatever they replace or remove goes to `history` first.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._new_sections: dict[int, fulltext.Prepared] | None = None  # by page id, while a batch is open
        try:
            settings.home.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StoreError(f"Cannot make {settings.home}: {error.strerror}. Set DOCSPIDER_HOME.") from None
        with explained(settings.database), contextlib.ExitStack() as on_failure:
            super().__init__(on_failure.enter_context(contextlib.closing(connect(settings.database, write=True))))
            self.connection.execute("PRAGMA foreign_keys = ON")
            self.connection.execute("PRAGMA synchronous = NORMAL")
            self.connection.execute("PRAGMA wal_autocheckpoint = 4000")
            if format_of(self.connection) < FORMAT:
                self._migrate()
            self.history, self._restores = History(self.connection), self._list_restores()
            on_failure.pop_all()

    def _migrate(self) -> None:
        from docspider.store import locks, schema  # sqlite-utils is slow to import, and seldom needed

        # SQLite does not wait for a busy database when it changes the journal mode
        with locks.waiting(self.settings, "migration"):
            self.connection.execute("PRAGMA journal_mode = WAL")
            with transaction(self.connection):
                schema.migrate(self.connection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the database, leaving its WAL files, which users without write access need for reading.

        SQLite deletes those files when the last connection closes, unless it is read-only. So a read-only one closes
        last.
        """
        with contextlib.ExitStack() as last, contextlib.closing(self.connection), contextlib.suppress(driver().Error):
            last.callback(connect(self.settings.database).close)
            self.connection.execute("PRAGMA busy_timeout = 200")
            self.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        with explained(self.settings.database), transaction(self.connection):
            if self._list_restores() != self._restores:  # the ids that the caller holds may now mean other rows
                raise StoreError("A backup was restored meanwhile. Run the command again.")
            yield

    @contextlib.contextmanager
    def batch(self) -> Iterator[None]:
        """A transaction that indexes its new pages together at its end, which costs a third less.

        Until then they have no sections, so their text cannot be read.
        """
        with self.transaction():
            self._new_sections = {}
            try:
                yield
                self._index_new_pages()
            finally:
                self._new_sections = None

    def _index_new_pages(self) -> None:
        if self._new_sections:
            fulltext.insert(self.connection, self._new_sections)
            self._new_sections.clear()

    def _list_restores(self) -> list[tuple[int]]:
        return self.connection.execute("SELECT at FROM restores").fetchall()

    def put_version(self, source: Source, name: str, *, remembered: bool = False, title: str = "") -> VersionRow:
        """Create a version, or record the settings that it is now crawled with.

        `title` is used if the source has none.
        """
        execute, before = self.connection.execute, self.history.before(source.name, name)
        [(source_id,)] = execute(
            """INSERT INTO sources (name, title) VALUES (:name, iif(:given != '', :given, :found))
               ON CONFLICT DO UPDATE SET title = iif(:given != '' OR title = '', excluded.title, title) RETURNING id""",
            {"name": source.name, "given": source.title, "found": title},
        ).fetchall()
        config = source_to_json(dataclasses.replace(source, changes=""))  # a feed's address may hold a token
        # An address such as /stable/, or a choice such as "latest", can come to mean a new version.
        # The old version then stops being remembered, so that only the new one is refreshed.
        execute(
            """UPDATE versions SET remembered = 0 WHERE source_id = ?
               AND (json_extract(config, '$.url') = ? OR (? AND json_extract(config, '$.versions') != 0))""",
            (source_id, source.url, bool(source.versions)),
        )
        [(version_id,)] = execute(
            """INSERT INTO versions (source_id, name, config, remembered, started_at) VALUES (?, ?, ?, ?, ?)
               ON CONFLICT DO UPDATE
               SET config = excluded.config, remembered = excluded.remembered, started_at = excluded.started_at
               RETURNING id""",
            (source_id, name, config, remembered, time.time()),
        ).fetchall()
        self.history.open(version_id, before)
        return next(version for version in self.versions() if version.id == version_id)

    def set_profile(self, version_id: int, profile: str) -> None:
        self.connection.execute("UPDATE versions SET profile = ? WHERE id = ?", (profile, version_id))

    def set_toc(self, version_id: int, toc: Iterable[MenuEntry]) -> None:
        entries = json.dumps([(entry.url, entry.title, entry.level) for entry in toc])
        self.connection.execute("UPDATE versions SET toc = ? WHERE id = ?", (entries, version_id))

    def set_incomplete(self, version_id: int, why: str) -> None:
        self.connection.execute("UPDATE versions SET incomplete = ? WHERE id = ?", (why, version_id))

    def set_crawled(self, version_id: int, at: float) -> None:
        self.connection.execute("UPDATE versions SET crawled_at = ? WHERE id = ?", (at, version_id))

    def set_inbound(self, version_id: int, counts: Mapping[int, int]) -> None:
        """Store how many pages link to each page. `counts` is by page id."""
        changed = self.connection.executemany(
            "UPDATE pages SET inbound = ?2 WHERE id = ?1 AND inbound != ?2", counts.items()
        )
        if changed.rowcount > 0:
            self.touch(version_id)

    def touch(self, version_id: int) -> None:
        """Tell readers that what they cached of a version is out of date."""
        self.connection.execute(
            "UPDATE versions SET revision = max(revision + 1, ?) WHERE id = ?", (time.time_ns(), version_id)
        )

    def put_page(
        self,
        version: VersionRow,
        url: str,
        content: Content,
        *,
        fetched_at: float,
        ttl: float,
        via: Via = "crawl",
        etag: str = "",
        last_modified: str = "",
        base: str = "",
        path: str = "",
        crawl_id: int | None = None,
    ) -> str:
        """Store a page, and return added, changed or unchanged.

        A new page's file takes `path` if that is free, and is otherwise named after its address below `base`.
        """
        key = urls.page_key(url)
        old = self.page_by_key(version.id, key)
        if old:
            self._index_new_pages()  # it may be one of them
        page_id = old.id if old else self._next_page_id(version.id)
        path = old.path if old else self._free_path(version, url, base, path)
        change = "added" if old is None else "unchanged" if old.content_hash == content.content_hash else "changed"
        changed_at = old.changed_at if old and change == "unchanged" else fetched_at
        differs = old is None or change == "changed" or old.url != url or self._sections_differ(page_id, content)
        # Old links go with the old body and validators, or the site would confirm links that it no longer has.
        if differs or (old and old.via != via) or self.history.kept_visit(version.id, url):
            self.history.keep(version.id, key, old, changed=change != "unchanged")
        self.connection.execute(
            """INSERT INTO pages (id, version_id, key, path, path_key, url, title, via, etag, last_modified, body_hash,
                                  content_hash, text_hash, size, fetched_at, changed_at, ttl)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
               ON CONFLICT (id) DO UPDATE SET
                   (url, title, via, etag, last_modified, body_hash, content_hash, text_hash, size, fetched_at,
                    changed_at, ttl) = (?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17)""",
            (
                *(page_id, version.id, key, path, names.path_key(path), url, content.title, via, etag, last_modified),
                *(content.body_hash, content.content_hash, content.text_hash, content.size),
                *(fetched_at, changed_at, ttl),
            ),
        )
        self.connection.execute("REPLACE INTO bodies VALUES (?, ?, ?)", (page_id, content.markdown, content.body))
        self.set_traits(page_id, content.traits)
        if differs:
            self.replace_sections(page_id, content, fresh=old is None)
        if change != "unchanged":
            self._note_change(crawl_id, change, url, content.title)
        self.note_file(path, markdown=change != "unchanged")
        return change

    def _sections_differ(self, page_id: int, content: Content) -> bool:
        """Whether the sections changed. Equal Markdown can still have other anchors, another title or another split."""
        query = "SELECT * FROM sections WHERE id BETWEEN ? AND ?"
        return [
            row[1:] for row in self.connection.execute(query, ids.section_range(page_id, page_id))
        ] != content.sections

    def reconvert_page(self, page: PageRow, content: Content) -> None:
        """Replace a page's Markdown and sections after its stored body was converted again.

        A crawl keeps the old ones. A reindex does not, because no crawl is open and the body stays.
        """
        self._index_new_pages()
        if self.history.is_open(page.version_id) and content.content_hash != page.content_hash:
            self.history.keep(page.version_id, page.key, page)
        self.connection.execute(
            "UPDATE pages SET title = ?, content_hash = ?, text_hash = ?, size = ? WHERE id = ?",
            (content.title, content.content_hash, content.text_hash, content.size, page.id),
        )
        self.connection.execute("UPDATE bodies SET markdown = ? WHERE page_id = ?", (content.markdown, page.id))
        self.set_traits(page.id, content.traits)
        self.replace_sections(page.id, content)
        self.note_file(page.path)

    def set_traits(self, page_id: int, traits: bytes | None) -> None:
        if traits is None:
            self.connection.execute("DELETE FROM traits WHERE page_id = ?", (page_id,))
        else:
            self.connection.execute("REPLACE INTO traits VALUES (?, ?)", (page_id, traits))

    def force_download(self, page: PageRow) -> None:
        """Make the next crawl download a page in full. Its sections stay until then."""
        self.connection.execute(
            "UPDATE pages SET etag = '', last_modified = '', body_hash = '', fetched_at = 0 WHERE id = ?", (page.id,)
        )

    def replace_sections(self, page_id: int, content: Content, *, fresh: bool = False) -> None:
        if not fresh:
            fulltext.delete(self.connection, page_id, page_id)
        if fresh and self._new_sections is not None:
            self._new_sections[page_id] = content.sections
        else:
            fulltext.insert(self.connection, {page_id: content.sections})
        self.touch(ids.version_of(page_id))

    def confirm_page(self, page: PageRow, *, at: float, ttl: float, etag: str, last_modified: str) -> None:
        """Record that the site still serves the page as it is stored."""
        self.connection.execute(
            "UPDATE pages SET fetched_at = ?, ttl = ?, etag = ?, last_modified = ? WHERE id = ? AND body_hash = ?",
            (at, ttl, etag, last_modified, page.id, page.body_hash),
        )
        self.note_file(page.path, markdown=False)

    def set_ttls(self, ttls: Mapping[int, float]) -> None:
        """Set the TTL of pages. `ttls` is by page id."""
        self.connection.executemany("UPDATE pages SET ttl = ?2 WHERE id = ?1", ttls.items())

    def remove_page(self, page: PageRow, *, crawl_id: int | None = None, keep: bool = True) -> None:
        self._index_new_pages()
        if keep:
            self.history.keep(page.version_id, page.key, page)
        fulltext.delete(self.connection, page.id, page.id)
        self.connection.execute("DELETE FROM pages WHERE id = ?", (page.id,))
        self._note_change(crawl_id, "removed", page.url, page.title)
        self.note_file(page.path)
        self.touch(page.version_id)

    def remove_version(self, version_id: int, *, erase: bool = False) -> None:
        """Drop a version with all that belongs to it. With `erase`, no copy stays, old or new."""
        pages, named = ids.page_range(version_id), self.history.names(version_id)
        if not erase:
            before = self.history.before(*named)
            self.history.open(version_id, before)
            for page in self.pages(version_id):
                self.history.keep(version_id, page.key, page)
        execute = self.connection.execute
        execute("REPLACE INTO pending_files SELECT path, 1 FROM pages WHERE id BETWEEN ? AND ?", pages)
        fulltext.delete(self.connection, *pages)
        execute("DELETE FROM versions WHERE id = ?", (version_id,))
        self.history.close(version_id)
        if erase or not self.history.has_copies(*named):
            self.history.erase(*named)
        vectors.collect_garbage(self.connection)

    def tidy(self) -> None:
        """Merge the full-text index and drop unused vectors. Call it after a series of changes to pages."""
        fulltext.tidy(self.connection)
        vectors.collect_garbage(self.connection)

    def note_file(self, path: str, *, markdown: bool = True) -> None:
        """Queue a page's files for `files.write_pending`. Without `markdown`, only the sidecar is out of date."""
        self.connection.execute(
            "INSERT INTO pending_files VALUES (?1, ?2) ON CONFLICT DO UPDATE SET markdown = max(markdown, ?2)",
            (path, markdown),
        )

    def begin_crawl(self, version_id: int, *, forget: bool = True) -> int:
        if forget:
            self.forget_history(time.time() - HISTORY)
        query = "INSERT INTO crawls (version_id, started_at) VALUES (?, ?)"
        crawl_id = self.connection.execute(query, (version_id, time.time())).lastrowid or 0
        self.history.attach(version_id, crawl_id)
        return crawl_id

    def set_progress(self, crawl_id: int, progress: Mapping[str, object]) -> None:
        """Until a crawl ends, its report holds only how far it has come."""
        query = "UPDATE crawls SET report = ? WHERE id = ? AND finished_at IS NULL"
        self.connection.execute(query, (json.dumps({"progress": progress}), crawl_id))

    def end_crawl(self, crawl_id: int, report: Mapping[str, object]) -> None:
        query = "UPDATE crawls SET finished_at = ?, report = ? WHERE id = ? RETURNING version_id"
        for (version_id,) in self.connection.execute(query, (time.time(), json.dumps(report), crawl_id)).fetchall():
            self.history.close(version_id)

    def count_changes(self, crawl_id: int) -> dict[str, int]:
        query = "SELECT change, count(*) FROM changes WHERE crawl_id = ? GROUP BY change"
        return dict(self.connection.execute(query, (crawl_id,)).fetchall())

    def forget_history(self, before: float) -> int:
        self.history.forget(before)
        return self.connection.execute("DELETE FROM crawls WHERE started_at < ?", (before,)).rowcount

    def _note_change(self, crawl_id: int | None, change: str, url: str, title: str) -> None:
        if crawl_id is None:
            return
        undo = "DELETE FROM changes WHERE crawl_id = ? AND change = 'added' AND url = ?"
        if change != "removed" or not self.connection.execute(undo, (crawl_id, url)).rowcount:
            row = crawl_id, time.time(), change, url, title
            self.connection.execute("INSERT INTO changes VALUES (?, ?, ?, ?, ?)", row)

    def _next_page_id(self, version_id: int) -> int:
        first, last = ids.page_range(version_id)
        [(highest,)] = self.connection.execute("SELECT max(id) FROM pages WHERE id BETWEEN ? AND ?", (first, last))
        return int(highest or first) + 1

    def rename_if_free(self, version: VersionRow, page: PageRow, base: str) -> None:
        """Give a new page its plain file name, if the page that had it is gone, as after a site's move."""
        if "~" in page.path and len(path := self._free_path(version, page.url, base, "")) < len(page.path):
            self.move_page(page, path)

    def move_page(self, page: PageRow, path: str) -> None:
        query = "UPDATE pages SET path = ?, path_key = ? WHERE id = ?"
        self.connection.execute(query, (path, names.path_key(path), page.id))
        self.note_file(page.path)
        self.note_file(path)

    @property
    def path_room(self) -> int:
        """How many characters a path within the docs folder may have."""
        return names.LONGEST_PATH - len(str(self.settings.docs_dir)) - 1

    def _free_path(self, version: VersionRow, url: str, base: str, wanted: str) -> str:
        folder = names.version_folder(version.source, version.name)
        path = wanted or names.page_path(folder, url, base=base, room=self.path_room)
        while self.connection.execute("SELECT 1 FROM pages WHERE path_key = ?", (names.path_key(path),)).fetchone():
            path = names.alternative(path, url)
        return path
