"""Gives a source another name, in all that the index keeps of it."""

import json

from docspider.errors import ConfigError
from docspider.store import bodies, names
from docspider.store.writer import Writer

_ID = "SELECT id FROM sources WHERE name = ?"


def rename(writer: Writer, old: str, new: str) -> None:
    """Call it within a transaction, which queues the moves of the files. Raises ConfigError if `new` is taken."""
    execute = writer.connection.execute
    [(source_id,)] = execute(_ID, (old,))
    for other_id, other in execute("SELECT id, name FROM sources").fetchall():
        if other_id != source_id and other.lower() == new.lower():
            raise ConfigError(f"There is a source {other} already. Choose another name, or first remove that source.")
    execute("UPDATE sources SET name = ? WHERE id = ?", (new, source_id))
    execute("UPDATE versions SET config = json_set(config, '$.name', ?) WHERE source_id = ?", (new, source_id))
    for version in (row for row in writer.versions() if row.source == new):
        execute(
            "UPDATE crawls SET report = json_replace(report, '$.source', ?) WHERE version_id = ?", (new, version.id)
        )
        for page in writer.pages(version.id):
            writer.move_page(page, _moved(writer, page.path, page.url, new, version.name))
        writer.touch(version.id)
    _rename_in_history(writer, source_id, new)


def _rename_in_history(writer: Writer, source_id: int, new: str) -> None:
    """Rewrite the old copies too, or an undo would bring back the old name and the old folder."""
    execute = writer.connection.execute
    points = execute("SELECT id, version, state FROM undo_points WHERE source_id = ?", (source_id,)).fetchall()
    for point_id, version, packed in points:
        if fields := (state := bodies.unpack_json(packed)).get("fields"):
            fields["config"] = json.dumps(json.loads(fields["config"]) | {"name": new}, ensure_ascii=False)
            execute("UPDATE undo_points SET state = ? WHERE id = ?", (bodies.pack_json(state), point_id))
        copies = execute("SELECT rowid, page FROM old_pages WHERE point_id = ? AND page NOTNULL", (point_id,))
        for rowid, copy in copies.fetchall():
            page, sections = bodies.unpack_json(copy)
            page["path"] = _moved(writer, page["path"], page["url"], new, version)
            execute("UPDATE old_pages SET page = ? WHERE rowid = ?", (bodies.pack_json([page, sections]), rowid))


def _moved(writer: Writer, path: str, url: str, source: str, version: str) -> str:
    return names.moved(path, names.version_folder(source, version), url, room=writer.path_room)
