"""Keeps what a crawl replaces or removes, so that `undo.py` can put it back.

A crawl opens an undo point on its version. The first time that it changes a page or a visit, the old one is copied to
that point. Only this module and `undo.py` read the copies, so no search, answer or pack can show them.
"""

import dataclasses
import json
import time
from collections.abc import Iterable
from typing import Any, NamedTuple

from docspider import urls
from docspider.store import bodies, fulltext, ids
from docspider.store.connection import Connection
from docspider.store.content import Content
from docspider.store.reader import Queries
from docspider.store.rows import PageRow

VERSION_FIELDS = ("config", "profile", "toc", "incomplete", "started_at", "crawled_at")

# The statement that fires a trigger overrides the trigger's OR IGNORE, so these test for an earlier copy themselves.
_KEEP_VISIT = """INSERT INTO old_visits
    SELECT point_id, {0}.url, outcome, detail, visited_at, menu, links
    FROM open_points p LEFT JOIN visits v ON v.version_id = p.version_id AND v.url = {0}.url
    WHERE p.version_id = {0}.version_id AND keeps
      AND NOT EXISTS (SELECT 1 FROM old_visits WHERE point_id = p.point_id AND url = {0}.url);"""
_SETUP = (
    "CREATE TEMP TABLE open_points (version_id INTEGER PRIMARY KEY, point_id INTEGER, keeps INTEGER)",
    f"""CREATE TEMP TRIGGER keep_replaced_visit BEFORE INSERT ON main.visits WHEN NOT EXISTS (
            SELECT 1 FROM visits WHERE (version_id, url, outcome, detail, menu, links)
                = (new.version_id, new.url, new.outcome, new.detail, new.menu, new.links))
        BEGIN {_KEEP_VISIT.format("new")} END""",
    f"CREATE TEMP TRIGGER keep_deleted_visit BEFORE DELETE ON main.visits BEGIN {_KEEP_VISIT.format('old')} END",
    """CREATE TEMP TRIGGER keep_deleted_menu BEFORE DELETE ON main.menus BEGIN INSERT INTO old_menus
       SELECT point_id, old.digest, old.entries FROM open_points WHERE version_id = old.version_id AND keeps; END""",
)
POINTS_OF = "SELECT p.id FROM undo_points p JOIN sources s ON s.id = source_id WHERE s.name = ? AND version = ?"


class Before(NamedTuple):
    """A version as a crawl found it."""

    existed: bool  # False before its first crawl, and after it was dropped
    state: dict[str, Any]  # empty for a fetch, which changes only pages and visits


class OldPage(NamedTuple):
    """A page as it was before a crawl replaced or removed it."""

    row: PageRow
    content: Content

    @classmethod
    def unpack(cls, page: bytes, markdown: bytes, body: bytes, traits: bytes | None) -> "OldPage":
        fields, sections = bodies.unpack_json(page)
        row = PageRow(**fields)
        hashes = row.body_hash, row.content_hash, row.text_hash
        return cls(row, Content(row.title, body, markdown, *hashes, row.size, list(map(tuple, sections)), traits))

    def markdown(self) -> str:
        return bodies.decompress(self.content.markdown, like=fulltext.prepared_text(self.content.sections)).decode()


class History:
    """The undo points that one Writer has open."""

    def __init__(self, connection: Connection) -> None:
        self._execute = connection.execute
        self.run = time.time_ns()  # the points of one command share this, and are undone together
        for statement in _SETUP:
            connection.execute(statement)

    def before(self, source: str, version: str, *, with_state: bool = True) -> Before:
        """Read what `open` needs, before anything changes the version."""
        named = "FROM versions v JOIN sources s ON s.id = source_id WHERE s.name = ?"
        columns = ", ".join(("v.id", *VERSION_FIELDS) if with_state else ["v.id"])
        row = self._execute(f"SELECT {columns} {named} AND v.name = ?", (source, version)).fetchone()
        pages = ids.page_range(row[0] if row else -1)
        has_pages = self._execute("SELECT 1 FROM pages WHERE id BETWEEN ? AND ?", pages).fetchone()
        existed = bool(has_pages or (row and self.has_copies(source, version)))
        if not with_state:
            return Before(existed, {})
        inbound = self._execute("SELECT key, inbound FROM pages WHERE id BETWEEN ? AND ? AND inbound", pages)
        state = {
            "fields": dict(zip(VERSION_FIELDS, row[1:], strict=True)) if row else {},
            "inbound": dict(inbound.fetchall()),
            "remembered": dict(self._execute(f"SELECT v.name, remembered {named}", (source,)).fetchall()),
        }
        return Before(existed, state)

    def open(self, version_id: int, before: Before | None = None) -> None:
        """Begin a point. A version's first crawl keeps nothing, because undoing it drops the version."""
        self.close(version_id)
        names = self.names(version_id)
        existed, state = before or self.before(*names, with_state=False)
        keeps = existed or self.has_copies(*names)
        point = self._execute(
            """INSERT INTO undo_points (source_id, version, run, at, existed, changed, state)
               SELECT source_id, name, ?, ?, ?, 0, ? FROM versions WHERE id = ?""",
            (self.run, time.time(), existed, bodies.pack_json(state), version_id),
        )
        self._execute("INSERT INTO open_points VALUES (?, ?, ?)", (version_id, point.lastrowid, keeps))

    def attach(self, version_id: int, crawl_id: int) -> None:
        """Tie a crawl's entry in the history to the point that `put_version` opened for it, or to a new one."""
        tie = """UPDATE undo_points SET crawl_id = ?
                 WHERE crawl_id IS NULL AND id = (SELECT point_id FROM open_points WHERE version_id = ?)"""
        if not self._execute(tie, (crawl_id, version_id)).rowcount:
            self.open(version_id)
            self._execute(tie, (crawl_id, version_id))

    def close(self, version_id: int) -> None:
        """End the open point. If it changed no page, it stays only for the visits that an earlier point needs."""
        self._execute(
            """DELETE FROM undo_points AS p WHERE id = (SELECT point_id FROM open_points WHERE version_id = ?)
               AND NOT changed AND NOT (id IN (SELECT point_id FROM old_visits) AND EXISTS (
                   SELECT 1 FROM undo_points
                   WHERE source_id = p.source_id AND version = p.version AND changed AND existed))""",
            (version_id,),
        )
        self._execute("DELETE FROM open_points WHERE version_id = ?", (version_id,))

    def is_open(self, version_id: int) -> bool:
        return bool(self._execute("SELECT 1 FROM open_points WHERE version_id = ?", (version_id,)).fetchone())

    def kept_visit(self, version_id: int, url: str) -> bool:
        """Whether the open point has changed an address's links or menu."""
        query = "SELECT 1 FROM open_points JOIN old_visits USING (point_id) WHERE version_id = ? AND url = ?"
        return bool(self._execute(query, (version_id, url)).fetchone())

    def keep(self, version_id: int, key: str, page: PageRow | None, *, changed: bool = True) -> None:
        """Copy a page that is about to be replaced or removed. With None, note that there was no such page."""
        query = "SELECT point_id, keeps FROM open_points WHERE version_id = ?"
        if (found := self._execute(query, (version_id,)).fetchone()) is None:
            self.open(version_id)
            found = self._execute(query, (version_id,)).fetchone()
        point_id, keeps = found
        if changed:
            self._execute("UPDATE undo_points SET changed = 1 WHERE id = ? AND NOT changed", (point_id,))
        if not keeps:
            return
        if page is None:
            self._execute("INSERT OR IGNORE INTO old_pages (point_id, key) VALUES (?, ?)", (point_id, key))
            return
        sections = self._execute("SELECT * FROM sections WHERE id BETWEEN ? AND ?", ids.section_range(page.id, page.id))
        packed = bodies.pack_json([dataclasses.asdict(page), [row[1:] for row in sections]])
        confirmed_at = time.time() if page.url.startswith("file:") else page.fetched_at  # a load confirms its files
        self._execute(
            """INSERT OR IGNORE INTO old_pages SELECT ?, ?, ?, ?, traits, markdown, body
               FROM bodies LEFT JOIN traits USING (page_id) WHERE page_id = ?""",
            (point_id, key, confirmed_at, packed, page.id),
        )

    def names(self, version_id: int) -> tuple[str, str]:
        query = "SELECT s.name, v.name FROM versions v JOIN sources s ON s.id = source_id WHERE v.id = ?"
        source, version = self._execute(query, (version_id,)).fetchone() or ("", "")
        return source, version

    def has_copies(self, source: str, version: str) -> bool:
        query = f"SELECT 1 FROM old_pages WHERE point_id IN ({POINTS_OF}) AND page NOTNULL"
        return bool(self._execute(query, (source, version)).fetchone())

    def forget(self, before: float) -> None:
        """Erase the points that are older than that, and the sources of which nothing is left."""
        if self._execute("DELETE FROM undo_points WHERE at < ?", (before,)).rowcount:
            self._forget_empty_sources()

    def erase(self, source: str, version: str) -> None:
        """Erase all that is kept of a version."""
        self._execute(f"DELETE FROM undo_points WHERE id IN ({POINTS_OF})", (source, version))
        self._forget_empty_sources()

    def erase_pages(self, source: str, version: str, keys: Iterable[str]) -> None:
        """Erase every copy of these pages, with their links and their entries in old tables of contents."""
        gone, names = set(keys), (source, version)
        for table, column in (("old_pages", "key"), ("old_visits", "url")):
            rows = self._execute(f"SELECT rowid, {column} FROM {table} WHERE point_id IN ({POINTS_OF})", names)
            for rowid, name in rows.fetchall():
                if (name if column == "key" else urls.page_key(name)) in gone:
                    self._execute(f"DELETE FROM {table} WHERE rowid = ?", (rowid,))
        self._rewrite_states(names, gone)

    def _rewrite_states(self, names: tuple[str, str], gone: set[str]) -> None:
        points = self._execute(f"SELECT id, state FROM undo_points WHERE id IN ({POINTS_OF})", names)
        for point_id, packed in points.fetchall():
            if fields := (state := bodies.unpack_json(packed)).get("fields"):
                fields["toc"] = json.dumps([it for it in json.loads(fields["toc"]) if urls.page_key(it[0]) not in gone])
                state["inbound"] = {key: links for key, links in state["inbound"].items() if key not in gone}
                self._execute("UPDATE undo_points SET state = ? WHERE id = ?", (bodies.pack_json(state), point_id))

    def _forget_empty_sources(self) -> None:
        self._execute(
            """DELETE FROM sources
               WHERE id NOT IN (SELECT source_id FROM versions UNION SELECT source_id FROM undo_points)"""
        )


def dropped_versions(queries: Queries, source: str) -> list[str]:
    """The names of a source's versions of which only old copies are left."""
    rows = queries.connection.execute(
        """SELECT DISTINCT version FROM undo_points p JOIN sources s ON s.id = p.source_id WHERE s.name = ?
           AND NOT EXISTS (SELECT 1 FROM versions WHERE source_id = s.id AND name = p.version)""",
        (source,),
    )
    return [name for (name,) in rows]
