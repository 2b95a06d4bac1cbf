"""The `.md` and `.meta.json` files.

A change to a page notes its path in `pending_files`, in the same transaction. The files are written afterwards, from
the database, so a kill or a full disk at any point leaves work for the next run and never a wrong file.
"""

import contextlib
import json
import os
import time
from collections.abc import Iterable
from pathlib import Path

from docspider.store import names
from docspider.store.connection import encrypted
from docspider.store.rows import PageRow, VersionRow
from docspider.store.writer import Writer
from docspider.terminal import iso_time

BATCH = 200
_exists = os.path.exists  # a third of the cost of pathlib, and it never raises
_to_json = json.JSONEncoder(ensure_ascii=False).encode
_RETRY_WAITS = (0.05, 0.2, 0.5)  # on Windows, an editor or a virus scanner may hold a file for a moment


def sidecar(page: PageRow, version: VersionRow) -> bytes:
    fields = {
        "url": page.url,
        "title": page.title,
        "source": version.source,
        "version": version.name,
        "fetched_at": iso_time(page.fetched_at),
        "content_hash": page.content_hash,
        "size_bytes": page.size,
        "etag": page.etag or None,
        "last_modified": page.last_modified or None,
    }
    lines = (f'  "{key}": {_to_json(value)}' for key, value in fields.items())
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode(errors="replace")


def note_missing(writer: Writer, pages: Iterable[PageRow]) -> None:
    """Queue the pages whose files are missing, so that deleted files come back and a new docs folder is filled."""
    root = writer.settings.docs_dir
    for page in () if encrypted() else pages:
        if not (_exists(f"{root}/{page.path}") and _exists(f"{root}/{names.sidecar_of(page.path)}")):
            writer.note_file(page.path)


def write_pending(writer: Writer, failures: dict[str, str] | None = None) -> dict[str, str]:
    """Bring the files in step with the database. Returns the cause for each path that failed and stays pending.

    Paths already in `failures` are not tried again, and new ones are added to it.
    """
    failures = {} if failures is None else failures
    after = ""
    while writer.connection.execute("SELECT 1 FROM pending_files WHERE path > ?", (after,)).fetchone():
        # Within the transaction no other process can change these pages, or write their files.
        with writer.transaction():
            batch = writer.connection.execute(
                "SELECT path, markdown FROM pending_files WHERE path > ? ORDER BY path LIMIT ?", (after, BATCH)
            ).fetchall()
            versions = {version.id: version for version in writer.versions()}
            for path, markdown in batch:
                after = path
                if path in failures:
                    continue
                try:
                    if not encrypted():
                        _sync_page_files(writer, versions, path, markdown=markdown)
                    writer.connection.execute("DELETE FROM pending_files WHERE path = ?", (path,))
                except OSError as error:
                    failures[path] = error.strerror or str(error)
    return failures


def _sync_page_files(writer: Writer, versions: dict[int, VersionRow], path: str, *, markdown: bool) -> None:
    root = writer.settings.docs_dir
    page = writer.page_by_path(path)
    if page is None or page.path != path:
        remove(root, path)
    if page is None:
        return
    file = f"{root}/{page.path}"
    if markdown or page.path != path or not _exists(file):
        write_atomically(file, writer.encoded_markdown(page.id))
    write_atomically(names.sidecar_of(file), sidecar(page, versions[page.version_id]))


def write_atomically(path: str | Path, data: bytes) -> None:
    """Write a file through a temporary one, so that readers never see it half written."""
    temporary = Path(f"{path}.tmp")
    try:
        try:
            temporary.write_bytes(data)
        except FileNotFoundError:
            temporary.parent.mkdir(parents=True, exist_ok=True)
            temporary.write_bytes(data)
        for wait in _RETRY_WAITS:
            with contextlib.suppress(PermissionError):
                os.replace(temporary, path)  # noqa: PTH105
                return
            time.sleep(wait)
        temporary.replace(path)
    except OSError:
        with contextlib.suppress(OSError):
            temporary.unlink()
        raise


def remove(root: Path, path: str) -> None:
    """Delete a page's files, and the folders that this leaves empty."""
    for name in (path, names.sidecar_of(path)):
        (root / name).unlink(missing_ok=True)
        (root / f"{name}.tmp").unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        for folder in Path(path).parents[:-1]:
            (root / folder).rmdir()
