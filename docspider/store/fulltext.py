"""Sections and their FTS5 index."""

import json
from typing import TYPE_CHECKING, Any

from docspider.records import Document, Section
from docspider.store import ids
from docspider.store.connection import Connection

if TYPE_CHECKING:
    from sqlite_utils import Database

Prepared = list[tuple[Any, ...]]


def create(db: "Database") -> None:
    db.execute(
        """CREATE TABLE sections (id INTEGER PRIMARY KEY, anchor TEXT, other_anchors TEXT, title TEXT, headings TEXT,
           text TEXT, start INTEGER, end INTEGER, kind TEXT, symbols TEXT) STRICT"""
    )
    db.execute(
        "CREATE VIRTUAL TABLE sections_fts USING fts5(title, headings, text, content=sections, content_rowid=id)"
    )
    db.execute(
        """CREATE TRIGGER sections_insert AFTER INSERT ON sections BEGIN
           INSERT INTO sections_fts (rowid, title, headings, text) VALUES (new.id, new.title, new.headings, new.text); END"""
    )
    db.execute(
        """CREATE TRIGGER sections_delete AFTER DELETE ON sections BEGIN
           INSERT INTO sections_fts (sections_fts, rowid, title, headings, text)
           VALUES ('delete', old.id, old.title, old.headings, old.text); END"""
    )


def prepare(document: Document) -> Prepared:
    """The work of indexing that needs no database. It runs in the conversion process."""
    return [
        (
            s.anchor,
            json.dumps(s.other_anchors),
            document.title,
            json.dumps(s.headings, ensure_ascii=False),
            s.text,
            s.start,
            s.end,
            s.kind,
            json.dumps(s.symbols),
        )
        for s in document.sections
    ]


def insert(connection: Connection, page_id: int, prepared: Prepared) -> None:
    first, _ = ids.section_range(page_id, page_id)
    rows = [(first + n, *row) for n, row in enumerate(prepared)]
    connection.executemany("INSERT INTO sections VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)


def delete(connection: Connection, first_page_id: int, last_page_id: int) -> None:
    connection.execute("DELETE FROM sections WHERE id BETWEEN ? AND ?", ids.section_range(first_page_id, last_page_id))


def sections_of(connection: Connection, page_id: int) -> list[Section]:
    rows = connection.execute(
        "SELECT anchor, headings, text, start, end, kind, symbols, other_anchors FROM sections WHERE id BETWEEN ? AND ?",
        ids.section_range(page_id, page_id),
    )
    return [
        Section(
            anchor,
            tuple(json.loads(headings)),
            text,
            start,
            end,
            kind,
            tuple(json.loads(symbols)),
            tuple(json.loads(others)),
        )
        for anchor, headings, text, start, end, kind, symbols, others in rows
    ]


def tidy(connection: Connection, version_id: int) -> None:
    """Called in the last transaction of a crawl, fetch or import that changed a version."""


def problems(connection: Connection) -> list[str]:
    """What is wrong with the full-text index, for `docspider doctor`."""
    return []


def rebuild(connection: Connection) -> None:
    """Make the full-text index again from the sections, whatever state it is in."""
    connection.execute("INSERT INTO sections_fts (sections_fts) VALUES ('rebuild')")
