"""Reads what `history.py` kept, to show a change or to take it back.

An undo is recorded like a crawl, with copies of what it replaces. A redo is therefore the undo of an undo.
"""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from docspider import urls
from docspider.errors import DocspiderError, NotStoredError, StoreError
from docspider.store import bodies, imports, visits
from docspider.store.history import VERSION_FIELDS, OldPage
from docspider.store.reader import Queries
from docspider.store.rows import ChangeRow, VersionRow
from docspider.store.writer import Writer

_SINCE = """SELECT later.id FROM undo_points first JOIN undo_points later USING (source_id, version)
            WHERE first.id = ? AND later.id >= first.id"""  # a point, and the later ones of its version


class NothingToUndoError(DocspiderError):
    """The history has no earlier state of the source."""


@dataclass
class Undone:
    """What an undo did to one version."""

    version: str
    before: float  # when the crawl that was undone began
    dropped: bool = False  # that crawl had added the version
    changes: dict[str, int] = field(default_factory=dict)  # how many pages the undo added, changed and removed


class _Point(NamedTuple):
    """A row of `undo_points`."""

    id: int
    source_id: int
    version: str
    run: int
    at: float
    existed: bool
    is_undo: bool


Reporter = Callable[[VersionRow, Undone], Mapping[str, object]]


def undo(writer: Writer, source: str, version: str, report: Reporter, *, redo: bool = False) -> list[Undone]:
    """Take back the last command that changed a page of the source, or of its `version` if one is named.

    Call it within a transaction. `report` makes each version's entry in the history.
    """
    execute, run = writer.connection.execute, writer.history.run
    points = _last_command(writer, source, version, redo=redo)
    done = [_go_back(writer, source, point, report) for point in points]
    if not redo and not any(row.source.lower() == source.lower() for row in writer.versions()):
        raise NothingToUndoError(
            f"{source} has no state before its first crawl. To forget it, run `docspider remove {source}`."
        )
    execute("UPDATE undo_points SET is_undo = 1, undone_by = ? WHERE run = ?", (run if redo else None, run))
    for point in points:
        own = "source_id = ? AND version = ?", (point.source_id, point.version)
        execute(f"UPDATE undo_points SET undone_by = ? WHERE run = ? AND {own[0]}", (run, point.run, *own[1]))
        execute(f"UPDATE undo_points SET undone_by = NULL WHERE undone_by = ? AND {own[0]}", (point.run, *own[1]))
    writer.tidy()
    return done[::-1]


def _last_command(queries: Queries, source: str, version: str, *, redo: bool) -> list[_Point]:
    """The first point that the command opened on each version, the latest of them first."""
    rows = queries.connection.execute(
        """SELECT p.id, source_id, version, run, at, existed, is_undo FROM undo_points p
           JOIN sources s ON s.id = source_id WHERE s.name = ?1 AND (?2 = '' OR version = ?2)
           AND changed AND undone_by IS NULL AND (?3 OR NOT is_undo) ORDER BY p.id DESC""",
        (source, version, redo),
    )
    points, label = list(map(_Point._make, rows)), f"{source} {version}".strip()
    if redo and not (points and points[0].is_undo):
        raise NothingToUndoError(f"The last change to {label} was no undo, so there is nothing to redo.")
    if not points:
        raise NothingToUndoError(f"There is nothing to undo: no earlier state of {label} is kept. Each lasts 30 days.")
    firsts = {point.version.lower(): point for point in points if point.run == points[0].run}
    return sorted(firsts.values(), reverse=True)


def _go_back(writer: Writer, source: str, point: _Point, report: Reporter) -> Undone:
    execute, done = writer.connection.execute, Undone(point.version, point.at, dropped=not point.existed)
    states = execute(f"SELECT state FROM undo_points WHERE id IN ({_SINCE}) ORDER BY id", (point.id,)).fetchall()
    state: dict[str, Any] = next(filter(None, (bodies.unpack_json(packed) for (packed,) in states)), {})
    if point.existed:
        version = _put_version_back(writer, source, point, state.get("fields", {}))
        crawl_id = writer.begin_crawl(version.id, forget=False)
        _put_visits_back(writer, version, point)
        _put_pages_back(writer, version, point, crawl_id)
        if state:
            inbound = {page.id: state["inbound"].get(page.key, 0) for page in writer.pages(version.id)}
            writer.set_inbound(version.id, inbound)
        writer.touch(version.id)
        done.changes = writer.count_changes(crawl_id)
        writer.end_crawl(crawl_id, report(version, done))
    elif added := imports.version_named(writer, source, point.version):
        done.changes = {"removed": added.pages}
        writer.remove_version(added.id)
    for name, remembered in state.get("remembered", {}).items():
        query = "UPDATE versions SET remembered = ? WHERE source_id = ? AND name = ?"
        execute(query, (remembered, point.source_id, name))
    return done


def _put_version_back(writer: Writer, source: str, point: _Point, fields: Mapping[str, object]) -> VersionRow:
    before = writer.history.before(source, point.version)
    if fields:
        columns, slots = ", ".join(VERSION_FIELDS), ", ".join(f":{name}" for name in VERSION_FIELDS)
        writer.connection.execute(
            f"""INSERT INTO versions (source_id, name, {columns}) VALUES (:source_id, :name, {slots})
                ON CONFLICT DO UPDATE SET ({columns}) = ({slots})""",
            {**fields, "source_id": point.source_id, "name": point.version},
        )
    version = imports.version_named(writer, source, point.version)
    assert version  # a version is dropped only after its fields were kept
    writer.history.open(version.id, before)
    return version


def _put_visits_back(writer: Writer, version: VersionRow, point: _Point) -> None:
    connection = writer.connection
    # With min(), SQLite takes the other columns from the row that has the minimum.
    rows = connection.execute(
        f"""SELECT min(point_id), url, outcome, detail, visited_at, menu, links FROM old_visits
            WHERE point_id IN ({_SINCE}) GROUP BY url""",
        (point.id,),
    ).fetchall()
    for _, *row in rows:
        if row[1] is not None:
            visits.put(connection, version.id, visits.Visit(*row))
    connection.execute(
        f"INSERT OR IGNORE INTO menus SELECT ?, digest, entries FROM old_menus WHERE point_id IN ({_SINCE})",
        (version.id, point.id),
    )
    visits.forget(connection, version.id, [url for _, url, outcome, *_ in rows if outcome is None])


def _put_pages_back(writer: Writer, version: VersionRow, point: _Point, crawl_id: int) -> None:
    """The added pages go first, as they may have taken the file names of removed ones."""
    copies = writer.connection.execute(
        f"""SELECT min(point_id), key, page NOTNULL AS was_stored FROM old_pages
            WHERE point_id IN ({_SINCE}) GROUP BY key ORDER BY was_stored""",
        (point.id,),
    ).fetchall()
    for point_id, key, _ in copies:
        if old := _old_page(writer, point_id, key):
            row = old.row
            fields = {"etag": row.etag, "last_modified": row.last_modified, "path": row.path}
            writer.put_page(
                version,
                row.url,
                old.content,
                fetched_at=row.fetched_at,
                ttl=row.ttl,
                via=row.via,
                crawl_id=crawl_id,
                **fields,
            )
            page_id = imports.set_changed(writer.connection, version.id, row.url, row.changed_at)
            writer.set_inbound(version.id, {page_id: row.inbound})
        elif page := writer.page_by_key(version.id, key):
            writer.remove_page(page, crawl_id=crawl_id)


def _old_page(queries: Queries, point_id: int, key: str) -> OldPage | None:
    query = "SELECT page, markdown, body, traits FROM old_pages WHERE point_id = ? AND key = ? AND page NOTNULL"
    row = queries.connection.execute(query, (point_id, key)).fetchone()
    return OldPage.unpack(*row) if row else None


def texts_around(queries: Queries, change: ChangeRow) -> tuple[str, str] | None:
    """A changed or removed page's Markdown before and after the change. None if either is not kept."""
    execute, key = queries.connection.execute, urls.page_key(change.url)
    point = execute("SELECT id FROM undo_points WHERE crawl_id = ?", (change.crawl_id,)).fetchone()
    with contextlib.suppress(StoreError, NotStoredError):
        if not (point and (old := _old_page(queries, point[0], key))):
            return None
        if change.change == "removed":
            return old.markdown(), ""
        query = f"SELECT min(point_id) FROM old_pages WHERE point_id IN ({_SINCE}) AND point_id > ?1 AND key = ?2"
        if later := execute(query, (point[0], key)).fetchone()[0]:
            return (old.markdown(), new.markdown()) if (new := _old_page(queries, later, key)) else None
        if page := queries.page_by_key(change.version_id, key):
            return old.markdown(), queries.markdown(page.id)
    return None
