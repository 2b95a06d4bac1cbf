"""Copies the whole database to and from a file, with SQLite's own backup, which is safe beside other processes."""

import contextlib
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from docspider.config import Settings
from docspider.errors import ConfigError, StoreError
from docspider.store import integrity, locks, schema
from docspider.store.connection import Connection, connect, driver, encrypted, explained, format_of, transaction
from docspider.store.reader import Index, Queries
from docspider.store.rows import VersionRow
from docspider.store.writer import Writer

_SUFFIXES = ("", "-wal", "-shm", "-journal")  # of the files that make up a database
_BUSY = (5, 6)  # SQLITE_BUSY and SQLITE_LOCKED


def back_up(settings: Settings, file: Path) -> tuple[VersionRow, ...]:
    """Write the index as it is at one moment, and return what it holds. The file appears whole or not at all."""
    with contextlib.closing(Index(settings.database)) as index, index.snapshot() as snapshot:
        _refuse_own_file(settings, file)
        if file.is_dir():
            raise ConfigError(f"{file} is a folder. Name a file, such as {file / 'docspider.backup'}.")
        if file.exists() and file.stat().st_size and not _is_backup(file):
            raise ConfigError(f"{file} exists, and is no backup that opens here. Delete it, or name another file.")
        with _scratch(file.with_name(f"{file.name}.{os.getpid()}.tmp")) as partial:
            shutil.copymode(settings.database, partial)
            partial.chmod(partial.stat().st_mode | 0o600)
            with explained(file), contextlib.closing(connect(partial, write=True)) as copy:
                copy.execute("PRAGMA locking_mode = EXCLUSIVE")  # needs no shared memory, which a share may lack
                _copy(snapshot.connection, copy)
                if damage := integrity.file_problems(copy):
                    raise StoreError(f"The index is damaged ({damage[0]}), so no backup was written. Restore one.")
                copy.execute("PRAGMA journal_mode = DELETE")  # one file, which opens in a read-only folder too
            _delete(file, _SUFFIXES[1:])  # SQLite would apply an older file's log to the new one
            partial.replace(file)
        return snapshot.versions()


@contextlib.contextmanager
def staged(settings: Settings, file: Path) -> Iterator[Queries]:
    """A checked and upgraded copy of a backup, for `restore`. The backup itself is only read."""
    _refuse_own_file(settings, file)
    with (
        _open_backup(file) as backup,
        locks.waiting(settings, "restore"),
        _scratch(Path(f"{settings.database}.restoring")) as path,
        explained(path),
        contextlib.closing(connect(path, write=True)) as copy,
    ):
        with _explain_backup(file):
            _copy(backup, copy)
            if damage := integrity.file_problems(copy):
                raise StoreError(f"{file} is damaged ({damage[0]}). Restore another backup.")
        with transaction(copy):
            schema.migrate(copy)
        yield Queries(copy)


def restore(settings: Settings, backup: Queries) -> Path | None:
    """Replace the index, in one transaction. The files are only queued, for `files.write_pending`.

    An index too damaged to be written is moved aside, and its new path is returned.
    """
    locks.require_no_crawl(settings)
    try:
        _overwrite(settings, backup.connection)
    except StoreError as error:
        cause = str(error.__cause__)
        is_plain_under_a_key = encrypted() and _is_plain(settings.database)
        if is_plain_under_a_key or not ("malformed" in cause or "not a database" in cause):
            raise
        aside = Path(f"{settings.database}.unreadable-{time.strftime('%Y%m%d-%H%M%S')}")
        for suffix in _SUFFIXES:
            with contextlib.suppress(FileNotFoundError):
                Path(f"{settings.database}{suffix}").rename(f"{aside}{suffix}")
        _overwrite(settings, backup.connection)
        return aside
    return None


def _overwrite(settings: Settings, backup: Connection) -> None:
    with Writer(settings) as writer, explained(settings.database):
        paths = "SELECT path FROM pages UNION SELECT path FROM pending_files"
        with transaction(backup):
            backup.execute("REPLACE INTO pending_files SELECT path, 1 FROM pages")
            backup.executemany("REPLACE INTO pending_files VALUES (?, 1)", writer.connection.execute(paths))
            # Readers cache by revision, and writers stop when they see a new row in `restores`.
            backup.execute("UPDATE versions SET revision = max(revision + 1, ?)", (time.time_ns(),))
            backup.execute("INSERT INTO restores VALUES (?)", (time.time_ns(),))
        _copy(backup, writer.connection)


def _copy(source: Connection, target: Connection) -> None:
    def give_up_if_busy(status: int, *_: int) -> None:
        if status in _BUSY:  # SQLite has waited already, and Python would try again for ever
            raise driver().OperationalError("database is locked")

    source.backup(target, progress=give_up_if_busy)


@contextlib.contextmanager
def _open_backup(file: Path) -> Iterator[Connection]:
    if not os.path.isfile(file):  # noqa: PTH113 (pathlib raises for a folder that cannot be entered)
        raise ConfigError(f"There is no file {file}. Name one that `docspider backup` wrote.")
    with contextlib.ExitStack() as stack:
        with _explain_backup(file):
            backup = stack.enter_context(contextlib.closing(connect(file)))
            tables = {name for (name,) in backup.execute("SELECT name FROM sqlite_schema")}
            if not (format_of(backup) and {"pages", "bodies", "sections", "_sqlite_migrations"} <= tables):
                raise StoreError(f"{file} is no docspider backup. Name a file that `docspider backup` wrote.")
        yield backup


@contextlib.contextmanager
def _explain_backup(file: Path) -> Iterator[None]:
    failure = driver().Error
    try:
        yield
    except failure as error:
        if "malformed" in str(error):
            raise StoreError(f"{file} is damaged or cut short. Restore another backup.") from None
        if "not a database" not in str(error):
            raise StoreError(f"Cannot copy {file}: {error}. Check its permissions, and the free space.") from None
        if _start(file).startswith(b"docspider pack"):
            raise StoreError(f"{file} is a pack, not a backup. Use `docspider import`.") from None
        if not encrypted():
            cause = "is no backup, or is encrypted. If it is encrypted, set DOCSPIDER_KEY to its key"
        elif _is_plain(file):
            cause = "is not encrypted, but DOCSPIDER_KEY is set. Unset it, and restore into another DOCSPIDER_HOME"
        else:
            cause = "is no backup, or DOCSPIDER_KEY is not its key. Set the key that it was made with"
        raise StoreError(f"{file} {cause}.") from None


def _is_backup(file: Path) -> bool:
    """Another data folder's index is no backup, and its write-ahead log gives it away."""
    with contextlib.suppress(StoreError, ConfigError), _open_backup(file) as backup:
        return bool(backup.execute("PRAGMA journal_mode").fetchone()[0] != "wal")
    return False


def _is_plain(file: Path) -> bool:
    return _start(file).startswith(b"SQLite")


def _start(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(16)


def _refuse_own_file(settings: Settings, file: Path) -> None:
    if file.resolve() in [Path(f"{settings.database}{suffix}").resolve() for suffix in _SUFFIXES]:
        raise ConfigError(f"{file} is the index itself. Name another file.")


@contextlib.contextmanager
def _scratch(path: Path) -> Iterator[Path]:
    """An empty file for a database that is deleted afterwards."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _delete(path, _SUFFIXES)
        path.touch(0o600)
        yield path
    except OSError as error:
        raise StoreError(f"Cannot write in {path.parent}: {error.strerror}. Check it and its free space.") from None
    finally:
        with contextlib.suppress(OSError):
            _delete(path, _SUFFIXES)


def _delete(path: Path, suffixes: tuple[str, ...]) -> None:
    for suffix in suffixes:
        Path(f"{path}{suffix}").unlink(missing_ok=True)
