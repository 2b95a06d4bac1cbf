"""Section vectors. They are keyed by content, so equal sections share one, and all come from one model."""

import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from docspider.store import fulltext, ids
from docspider.store.connection import Connection

if TYPE_CHECKING:
    from sqlite_utils import Database

_SCHEMA = (
    """CREATE TABLE vector_model (
        id INTEGER PRIMARY KEY CHECK (id = 1), name TEXT NOT NULL, dimension INTEGER NOT NULL
    ) STRICT""",
    # The hash is not the primary key, because inserts in random order leave a third of each database page empty.
    "CREATE TABLE vectors (id INTEGER PRIMARY KEY, key INTEGER NOT NULL UNIQUE, vector BLOB NOT NULL) STRICT",
    "CREATE TABLE unembedded (section_id INTEGER PRIMARY KEY) STRICT",
    # keys of deleted sections, whose vectors may now be unused
    "CREATE TABLE released_keys (key INTEGER PRIMARY KEY) STRICT",
    """CREATE TRIGGER vectors_wanted AFTER INSERT ON sections WHEN new.key NOT IN (SELECT key FROM vectors)
       BEGIN INSERT INTO unembedded VALUES (new.id); END""",
    """CREATE TRIGGER vectors_released AFTER DELETE ON sections BEGIN
       DELETE FROM unembedded WHERE section_id = old.id; INSERT OR IGNORE INTO released_keys VALUES (old.key); END""",
)


class Unembedded(NamedTuple):
    """A section that has no vector yet."""

    key: bytes
    title: str
    headings: tuple[str, ...]
    text: str
    kind: str
    url: str  # of its page
    page_sections: int


def create(db: "Database") -> None:
    for statement in _SCHEMA:
        db.execute(statement)


def model(connection: Connection) -> tuple[str, int] | None:
    """The name and dimension of the model that made the vectors."""
    row = connection.execute("SELECT name, dimension FROM vector_model").fetchone()
    return (row[0], row[1]) if row else None


def missing(connection: Connection) -> int:
    """How many sections have no vector."""
    return int(connection.execute("SELECT count(*) FROM unembedded").fetchone()[0])


def total(connection: Connection) -> int:
    """How many sections there are."""
    return int(connection.execute("SELECT total(sections) FROM page_lengths").fetchone()[0])


def unembedded(connection: Connection, limit: int) -> list[Unembedded]:
    """Some sections that have no vector, each with a different key.

    A section whose page is damaged is included, since the caller asks until none is `missing`.
    """
    rows = connection.execute(
        """SELECT s.key, s.title, parents, heading, text, kind, ifnull(url, ''), max(ifnull(l.sections, 1), 1)
           FROM unembedded CROSS JOIN sections s ON s.id = section_id
           LEFT JOIN pages p ON p.id = s.id >> ? LEFT JOIN page_lengths l ON l.id = p.id
           ORDER BY section_id LIMIT ?""",
        (ids.SECTION_BITS, limit),
    )
    distinct = {
        key: Unembedded(key.to_bytes(8, signed=True), title, fulltext.headings(parents, heading), *rest)
        for key, title, parents, heading, *rest in rows
    }
    return list(distinct.values())


def by_section(connection: Connection, version_id: int) -> Iterator[tuple[list[int], bytes]]:
    """Yield a version's section ids in batches, each with its vectors joined. Sections without one are skipped.

    Batches are faster than rows, because each row would wait for the interpreter lock while the server is starting.
    """
    first, last = ids.section_range(*ids.page_range(version_id))
    while True:
        [(listed, joined)] = connection.execute(
            """SELECT json_group_array(id), CAST(group_concat(vector, '') AS BLOB) FROM (
                   SELECT s.id, vector FROM sections s CROSS JOIN vectors USING (key)
                   WHERE s.id BETWEEN ? AND ? ORDER BY s.id LIMIT 4096)""",
            (first, last),
        )
        if not (section_ids := json.loads(listed)):
            return
        yield section_ids, joined
        first = section_ids[-1] + 1


def of_version(connection: Connection, version_id: int) -> Iterator[tuple[bytes, bytes]]:
    """The content keys and vectors that a version uses, by key."""
    rows = connection.execute(
        "SELECT key, vector FROM vectors WHERE key IN (SELECT key FROM sections WHERE id BETWEEN ? AND ?) ORDER BY key",
        ids.section_range(*ids.page_range(version_id)),
    )
    return ((key.to_bytes(8, signed=True), vector) for key, vector in rows)


def adopt(connection: Connection, name: str, dimension: int, rows: Iterable[tuple[bytes, bytes]]) -> bool:
    """Store content keys with their vectors. False, with nothing stored, if another model is recorded.

    Call it after storing the sections: a row that no section needs, or that has the wrong size, is passed over.
    """
    if dimension < 1 or model(connection) not in (None, (name, dimension)):
        return False
    sound = {int.from_bytes(key, signed=True): v for key, v in rows if len(key) == 8 and len(v) == dimension}
    connection.execute("INSERT OR IGNORE INTO vector_model VALUES (1, ?, ?)", (name, dimension))
    connection.executemany(
        "INSERT OR IGNORE INTO vectors (key, vector) SELECT ?1, ?2 WHERE ?1 IN (SELECT key FROM sections)",
        sound.items(),
    )
    served = connection.execute(
        """DELETE FROM unembedded
           WHERE section_id IN (SELECT id FROM sections WHERE key IN (SELECT value FROM json_each(?)))
           RETURNING section_id""",
        (json.dumps(list(sound)),),
    ).fetchall()
    versions = {ids.version_of(ids.page_of(section_id)) for (section_id,) in served}
    connection.executemany("UPDATE versions SET revision = revision + 1 WHERE id = ?", [(id_,) for id_ in versions])
    return True


def reset(connection: Connection) -> None:
    """Forget the model and all of its vectors."""
    connection.execute("DELETE FROM vector_model")
    connection.execute("DELETE FROM vectors")
    connection.execute("INSERT OR IGNORE INTO unembedded SELECT id FROM sections")
    connection.execute("UPDATE versions SET revision = revision + 1")


def collect_garbage(connection: Connection) -> None:
    """Drop the vectors that no section needs any more."""
    connection.execute(
        """DELETE FROM vectors
           WHERE key IN (SELECT key FROM released_keys WHERE key NOT IN (SELECT key FROM sections))"""
    )
    connection.execute("DELETE FROM released_keys")
