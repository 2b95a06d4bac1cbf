"""Opens the database, plain or encrypted, and turns its errors into messages for the user."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

from docspider.errors import ConfigError, StoreError

FORMAT = 2  # PRAGMA user_version; one per migration in schema.py
BUSY_SECONDS = 60

Connection = sqlite3.Connection


def encrypted() -> bool:
    key = os.environ.get("DOCSPIDER_KEY")
    if key == "":  # a failed `$(cat key-file)` leaves it empty, and going on would store plain text
        raise ConfigError("DOCSPIDER_KEY is set but empty. Give it the key, or unset it to use no encryption.")
    if key and key.encode(errors="replace").decode() != key:
        raise ConfigError("DOCSPIDER_KEY is not text. Use a key such as `openssl rand -hex 32` prints.")
    return key is not None


def driver() -> Any:
    """The DB-API module in use. SQLCipher's exceptions do not derive from those of `sqlite3`."""
    if not encrypted():
        return sqlite3
    try:
        from sqlcipher3 import dbapi2
    except ImportError:
        raise ConfigError('DOCSPIDER_KEY is set, but SQLCipher is missing. Install the "encryption" extra.') from None
    return dbapi2


def connect(path: Path, *, write: bool = False) -> Connection:
    """A connection in autocommit mode that any one thread at a time may use."""
    module = driver()
    mode = "rwc" if write else "ro"
    if not write and not os.access(path.parent, os.W_OK) and not Path(f"{path}-wal").exists():
        mode += "&immutable=1"  # SQLite cannot create its WAL index in a read-only folder
    connection: Connection = module.connect(
        f"{file_uri(path.absolute())}?mode={mode}",
        uri=True,
        timeout=BUSY_SECONDS,
        isolation_level=None,
        check_same_thread=False,
    )
    try:
        if encrypted():
            key = os.environ["DOCSPIDER_KEY"].replace("'", "''")  # a pragma takes no parameters
            connection.execute("PRAGMA cipher_log_level = NONE")
            connection.execute(f"PRAGMA key = '{key}'")
            connection.execute("PRAGMA temp_store = MEMORY")
        if format_of(connection) > FORMAT:
            raise StoreError(f"{path} was written by a newer docspider. Upgrade docspider to use it.")
    except BaseException:
        connection.close()
        raise
    return connection


def file_uri(path: PurePath) -> str:
    """SQLite refuses a host in a URI, so the server of a Windows share has to be part of the path."""
    return "file:///" + quote(os.fsencode(path.as_posix().removeprefix("/")), safe="/:")


def format_of(connection: Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


@contextlib.contextmanager
def transaction(connection: Connection) -> Iterator[None]:
    """A write transaction, which may be nested. It takes the write lock at the start, where waiting cannot deadlock."""
    if connection.in_transaction:
        yield
        return
    connection.execute("BEGIN IMMEDIATE")
    try:
        yield
        connection.execute("COMMIT")
    finally:
        if connection.in_transaction:
            connection.execute("ROLLBACK")


@contextlib.contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn the database's errors into StoreError."""
    failure = driver().Error
    try:
        yield
    except failure as error:
        raise StoreError(_explain(str(error), path)) from error


def _explain(error: str, path: Path) -> str:
    if "not a database" in error:
        if not encrypted():
            return f"{path} is encrypted or damaged. If it is encrypted, set DOCSPIDER_KEY to its key."
        with path.open("rb") as file:
            if file.read(6) == b"SQLite":
                return f"DOCSPIDER_KEY is set, but {path} is not encrypted. Unset it, or use another DOCSPIDER_HOME."
        return f"DOCSPIDER_KEY is not the key of {path}. Set it to the key that the index was made with."
    if "is full" in error or "I/O error" in error:
        return f"Cannot use {path}: {error}. Check for free disk space; what was stored before is intact."
    if "FOREIGN KEY" in error:
        return "The source was removed or replaced meanwhile. Run the command again."
    if "locked" in error:
        return f"{path} stayed locked by another process for {BUSY_SECONDS} s. Try again when it has finished."
    if "readonly" in error or "unable to open" in error:
        return f"Cannot use {path}: {error}. Check the folder's permissions and free space, or set DOCSPIDER_HOME."
    return f"Cannot use {path}: {error}. Run `docspider doctor`."
