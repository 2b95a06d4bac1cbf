"""Sections and their FTS5 index."""

import hashlib
import io
import json
from collections.abc import Iterable, Mapping
from itertools import chain, islice
from typing import TYPE_CHECKING

from docspider.records import Document, Section
from docspider.store import ids, tokens
from docspider.store.connection import Connection, driver

if TYPE_CHECKING:
    from sqlite_utils import Database

Prepared = list[tuple[int | str | None, ...]]

ROWS_PER_INSERT = 200
_END = "\x1f"  # ends each heading in the `parents` column

_INDEXED = "title, parents, heading, text, hidden, marks"
_OLD, _NEW = (", ".join(f"{row}.{column}" for column in _INDEXED.split(", ")) for row in ("old", "new"))
_ADD = f"INSERT INTO sections_fts (rowid, {_INDEXED}) VALUES (new.id, {_NEW});"
_DROP = f"INSERT INTO sections_fts (sections_fts, rowid, {_INDEXED}) VALUES ('delete', old.id, {_OLD});"
_SCHEMA = (
    """CREATE TABLE sections (
        id INTEGER PRIMARY KEY,       -- see ids.py
        key INTEGER NOT NULL,         -- a hash of the title, headings and text
        kind TEXT NOT NULL,
        start INTEGER NOT NULL,
        end INTEGER NOT NULL,
        anchor TEXT NOT NULL,
        symbols TEXT NOT NULL,        -- JSON, or empty
        other_anchors TEXT NOT NULL,  -- likewise
        title TEXT NOT NULL,          -- the page's
        parents TEXT NOT NULL,        -- the headings above its own
        heading TEXT,
        marks TEXT NOT NULL,          -- tokens for the names that it defines and the operators that it shows
        hidden TEXT NOT NULL,         -- tokens.hidden_words
        text TEXT NOT NULL
    ) STRICT""",
    "CREATE INDEX sections_key ON sections (key)",
    "CREATE TABLE page_lengths (id INTEGER PRIMARY KEY, sections INTEGER NOT NULL, characters INTEGER NOT NULL) STRICT",
    f"""CREATE VIRTUAL TABLE sections_fts
        USING fts5({_INDEXED}, content=sections, content_rowid=id, tokenize='{tokens.TOKENIZER}')""",
    # FTS5 writes one index segment per insert. Merging them 16 at a time causes the fewest rewrites.
    "INSERT INTO sections_fts (sections_fts, rank) VALUES ('automerge', 16), ('crisismerge', 32), ('usermerge', 2)",
    f"CREATE TRIGGER sections_insert AFTER INSERT ON sections BEGIN {_ADD} END",
    f"CREATE TRIGGER sections_delete AFTER DELETE ON sections BEGIN {_DROP} END",
    f"CREATE TRIGGER sections_update AFTER UPDATE OF {_INDEXED} ON sections BEGIN {_DROP} {_ADD} END",
)


def create(db: "Database") -> None:
    for statement in _SCHEMA:
        db.execute(statement)


def prepare(document: Document) -> Prepared:
    """Build the rows of a document's sections. This needs no database, so the worker process does it."""
    return [_row(document.title, section) for section in document.sections]


def _row(title: str, section: Section) -> tuple[int | str | None, ...]:
    parents = "".join([heading.replace(_END, " ") + _END for heading in section.headings[:-1]])
    heading = section.headings[-1] if section.headings else None
    whole = f"{title}\n{parents}\n{heading or ''}\n{section.text}"
    key = hashlib.blake2b(whole.encode(errors="replace"), digest_size=8).digest()
    marks = [mark for symbol in section.symbols for mark in tokens.name_marks(symbol)]
    marks += map(tokens.operator_mark, tokens.operators(f"{heading or ''} {section.text}"))
    texts = [section.anchor, _as_json(section.symbols), _as_json(section.other_anchors), title, parents, heading]
    texts += " ".join(dict.fromkeys(marks)), tokens.hidden_words(whole), section.text
    try:
        (whole + section.anchor).encode()
    except UnicodeEncodeError:  # SQLite refuses lone surrogates
        texts = [text and text.encode(errors="replace").decode() for text in texts]
    return int.from_bytes(key, signed=True), section.kind, section.start, section.end, *texts


def _as_json(names: tuple[str, ...]) -> str:
    return f"[{', '.join(map(json.encoder.encode_basestring_ascii, names))}]" if names else ""


def insert(connection: Connection, pages: Mapping[int, Prepared]) -> None:
    """Insert sections by page id. Each statement takes many rows, because FTS5 flushes to disk after every one."""
    kept = {page_id: prepared[: 1 << ids.SECTION_BITS] for page_id, prepared in pages.items()}
    rows = (
        (section_id, *row)
        for page_id, prepared in kept.items()
        for section_id, row in enumerate(prepared, ids.section_range(page_id, page_id)[0])
    )
    while batch := list(islice(rows, ROWS_PER_INSERT)):
        slots = ", ".join([f"({', '.join('?' * len(batch[0]))})"] * len(batch))
        connection.execute(f"INSERT INTO sections VALUES {slots}", list(chain.from_iterable(batch)))
    for page_id, prepared in kept.items():
        characters = sum(len(str(row[-1])) for row in prepared)
        connection.execute("REPLACE INTO page_lengths VALUES (?, ?, ?)", (page_id, len(prepared), characters))


def delete(connection: Connection, first_page_id: int, last_page_id: int) -> None:
    connection.execute("DELETE FROM sections WHERE id BETWEEN ? AND ?", ids.section_range(first_page_id, last_page_id))
    connection.execute("DELETE FROM page_lengths WHERE id BETWEEN ? AND ?", (first_page_id, last_page_id))


def prepared_text(prepared: Prepared) -> bytes:
    """The text that `stored_text` will return once these rows are inserted."""
    return _joined(str(row[-1]).encode() for row in prepared[: 1 << ids.SECTION_BITS])


def stored_text(connection: Connection, page_id: int) -> bytes:
    """The texts of a page's sections, joined. The page's Markdown is compressed with this as its dictionary."""
    query = "SELECT CAST(text AS BLOB) FROM sections WHERE id BETWEEN ? AND ? ORDER BY id"
    return _joined(text for (text,) in connection.execute(query, ids.section_range(page_id, page_id)))


def _joined(texts: Iterable[bytes]) -> bytes:
    """Unlike `join`, this does not hold all the parts beside the whole."""
    whole = io.BytesIO()
    whole.writelines(texts)
    return whole.getvalue()


def headings(parents: str, heading: str | None) -> tuple[str, ...]:
    """Rebuild a section's heading path from its `parents` and `heading` columns."""
    return () if heading is None else (*parents.split(_END)[:-1], heading)


def names(column: str) -> tuple[str, ...]:
    return tuple(json.loads(column)) if column else ()


def sections_of(connection: Connection, page_id: int) -> list[Section]:
    rows = connection.execute(
        """SELECT anchor, parents, heading, text, start, end, kind, symbols, other_anchors
           FROM sections WHERE id BETWEEN ? AND ?""",
        ids.section_range(page_id, page_id),
    )
    return [
        Section(anchor, headings(parents, heading), text, start, end, kind, names(symbols), names(others))
        for anchor, parents, heading, text, start, end, kind, symbols, others in rows
    ]


def tidy(connection: Connection) -> None:
    """Merge the full-text index's segments, which is quick after a small change.

    A query looks each word up in every segment, and spelling correction tries hundreds of words, so fewer segments mean
    faster searches.
    """
    connection.execute("INSERT INTO sections_fts (sections_fts, rank) VALUES ('merge', 1000000000)")


def split_words_again(connection: Connection) -> None:
    """Index the words within the sections' words anew, after a change to the scripts that `tokens` splits."""
    rows = connection.execute(
        """SELECT id, title || char(10) || parents || char(10) || coalesce(heading, '') || char(10) || text AS whole,
           hidden FROM sections WHERE length(whole) < length(CAST(whole AS BLOB))"""
    )
    changed = [(new, section_id) for section_id, whole, old in rows if (new := tokens.hidden_words(whole)) != old]
    connection.executemany("UPDATE sections SET hidden = ? WHERE id = ?", changed)


def problems(connection: Connection) -> list[str]:
    """What is wrong with the full-text index, for `docspider doctor`. It needs a connection that may write."""
    try:
        connection.execute("INSERT INTO sections_fts (sections_fts, rank) VALUES ('integrity-check', 1)")
    except driver().DatabaseError as error:
        if "locked" in str(error) or "readonly" in str(error):
            raise
        return [f"The full-text index does not match the stored sections ({error})."]
    return []


def rebuild(connection: Connection) -> None:
    """Make the full-text index again from the sections, whatever state it is in."""
    connection.execute("INSERT INTO sections_fts (sections_fts) VALUES ('rebuild')")
