"""Keeps the cookies of a sign-in between runs.

A session is a file that only its user can read. Where the system has a keyring, the file is encrypted and the keyring
holds its key. The cookies themselves would not fit there: Windows allows an entry 2,560 bytes.
"""

import contextlib
import dataclasses
import functools
import hashlib
import json
import os
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from docspider import urls
from docspider.config.model import Config, Source
from docspider.errors import ConfigError, StoreError
from docspider.signin.cookies import Cookie

_SERVICE = "docspider session {}"  # an entry of its own for each, since Windows keeps one user for a service
_USER = "docspider"


class Session:
    """A stored session as it was when it was read. Raises ConfigError if it cannot be read."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._id, self._is_encrypted, self.cookies = _read(path)

    def renew(self, cookies: Iterable[Cookie]) -> None:
        """Store how these cookies differ from the last ones. Raises StoreError.

        What other processes have renewed meanwhile stays, and a later `login` or `logout` is not undone.
        """
        before, now = set(self.cookies), set(cookies)
        if before == now:
            return
        self.cookies, replaced = list(now), {cookie.place for cookie in before ^ now}
        with _locked(self._path), contextlib.suppress(ConfigError):
            stored_id, _, stored = _read(self._path)
            if stored_id == self._id:
                kept = [cookie for cookie in stored if cookie.place not in replaced]
                _write(self._path, self._id, self._is_encrypted, [*kept, *(now - before)])


def path_of(home: Path, source: Source) -> Path:
    """A session belongs to a name and an origin, so a source that is given another site does not take it along."""
    return home / "sessions" / f"{_digest(source.name.lower())}-{_digest(urls.origin(source.url))}.json"


def signed_in(source: Source, config: Config) -> Source:
    """The source with its session, and with the command that the configuration gives its name and origin.

    The settings that the index remembers hold neither.
    """
    path = path_of(config.settings.home, source)
    tables = (table for table in config.sources if path_of(config.settings.home, table) == path)
    command = source.token_command or next((table.token_command for table in tables if table.token_command), ())
    session = str(path) if os.path.isfile(path) else source.session  # noqa: PTH113 (never raises)
    if session and config.is_found and (key := _route_set_by(config, source)):
        raise ConfigError(
            f"{config.path} sets {key} for {source.name}, which is signed in. A file that is merely found in the "
            "current folder may not decide who can read a session. If you trust it, set DOCSPIDER_SEEDS to its path."
        )
    return dataclasses.replace(source, token_command=command, session=session)


def _route_set_by(config: Config, source: Source) -> str:
    """The key, if any, by which the configuration lets a third party read the source's traffic."""
    for key in ("proxy", "ca_file"):
        given = {config.defaults.get(key), *(getattr(table, key) for table in config.sources)}
        if getattr(source, key) in given - {""}:
            return key
    return ""


def save(path: Path, cookies: Iterable[Cookie], *, use_keyring: bool = True) -> bool:
    """Store a new session in the place of any earlier one. Returns whether the keyring holds its key."""
    session_id = secrets.token_hex(8)
    is_encrypted = use_keyring and _make_key(session_id)
    with _locked(path):
        _delete_key(path)
        _write(path, session_id, is_encrypted, cookies)
    return is_encrypted


def forget(home: Path, name: str) -> bool:
    """Delete a source's sessions and their keys. Returns whether it had any."""
    paths = _paths_of(home, name)
    for path in paths:
        with _locked(path):
            _delete_key(path)
            path.unlink(missing_ok=True)
    return bool(paths)


def rename(home: Path, old: str, new: str) -> None:
    """Hand a source's sessions to its new name, in the place of any that this name has for the same origins."""
    for path in _paths_of(home, old) if old.lower() != new.lower() else ():
        target = path.with_name(f"{_digest(new.lower())}-{path.name.partition('-')[2]}")
        with _locked(path):
            _delete_key(target)
            path.replace(target)


def _paths_of(home: Path, name: str) -> list[Path]:
    return list((home / "sessions").glob(f"{_digest(name.lower())}-*.json"))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[None]:
    import filelock

    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with filelock.FileLock(path.parent / "lock"):
            yield
    except OSError as error:
        raise StoreError(f"Cannot write in {path.parent}: {error.strerror}. Check its permissions.") from None


def _read(path: Path) -> tuple[str, bool, list[Cookie]]:
    from cryptography.fernet import Fernet, InvalidToken

    try:
        stored = json.loads(path.read_bytes())
        text = Fernet(_key(stored["id"])).decrypt(stored["cookies"]) if stored["encrypted"] else stored["cookies"]
        return stored["id"], stored["encrypted"], [Cookie(**fields) for fields in json.loads(text)]
    except (OSError, ValueError, KeyError, TypeError, InvalidToken):
        raise ConfigError(f"its session in {path} cannot be read. Run `docspider login` on it again.") from None


def _write(path: Path, session_id: str, is_encrypted: bool, cookies: Iterable[Cookie]) -> None:
    from cryptography.fernet import Fernet

    text = json.dumps([dataclasses.asdict(cookie) for cookie in cookies])
    text = Fernet(_key(session_id)).encrypt(text.encode()).decode() if is_encrypted else text
    handle, scratch = tempfile.mkstemp(dir=path.parent)  # which only this user can read
    try:
        with os.fdopen(handle, "w", encoding="ascii") as file:
            json.dump({"id": session_id, "encrypted": is_encrypted, "cookies": text}, file)
        Path(scratch).replace(path)
    finally:
        Path(scratch).unlink(missing_ok=True)


def _make_key(session_id: str) -> bool:
    """Whether a keyring has taken a new key. One that is switched off takes anything, so the key is read back."""
    import keyring
    from cryptography.fernet import Fernet

    with contextlib.suppress(Exception):  # each system's keyring has errors of its own
        keyring.set_password(_SERVICE.format(session_id), _USER, Fernet.generate_key().decode())
        return bool(_key(session_id))
    return False


@functools.cache
def _key(session_id: str) -> str:
    import keyring

    with contextlib.suppress(Exception):
        if key := keyring.get_password(_SERVICE.format(session_id), _USER):
            return key
    raise ConfigError(
        "the system's keyring does not give the key of its session. Unlock the keyring, or run `docspider login` on it "
        "again, with --no-keyring if crawls run where no keyring is open."
    )


def _delete_key(path: Path) -> None:
    """A key that stays in a locked keyring does no harm, since it opens nothing once its file is gone."""
    with contextlib.suppress(Exception):
        if (stored := json.loads(path.read_bytes()))["encrypted"]:
            import keyring

            keyring.delete_password(_SERVICE.format(stored["id"]), _USER)
