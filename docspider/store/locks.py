"""Locks between processes. The system releases them when their holder dies."""

import contextlib
import sys
from collections.abc import Iterator

from docspider.config import Settings
from docspider.errors import DocspiderError, StoreError
from docspider.store import names


class BusyError(DocspiderError):
    """Another process holds the lock."""


def crawling(settings: Settings, source: str) -> contextlib.AbstractContextManager[None]:
    """Lock a source for crawling, replacing or removing it. Raises BusyError at once if another process holds it."""
    busy = f"{source} is being crawled by another process, and was left alone."
    return _held(settings, _name_of(source), busy)


def is_busy(settings: Settings, source: str) -> bool:
    """Whether a process holds the source's lock. Except on Windows, asking needs no write access."""
    return _is_held(settings, _name_of(source))


def is_any_busy(settings: Settings) -> bool:
    return any(_is_held(settings, path.stem) for path in (settings.home / "locks").glob("source-*.lock"))


def _is_held(settings: Settings, name: str) -> bool:
    try:
        if sys.platform == "win32":
            with _held(settings, name, "It is held."):
                return False
        else:
            import fcntl

            with (settings.home / "locks" / f"{name}.lock").open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                return False
    except (BusyError, BlockingIOError):
        return True
    except (OSError, StoreError):
        return False


def _name_of(source: str) -> str:
    return f"source-{names.safe_name(source.lower())}"


def require_no_crawl(settings: Settings) -> None:
    """Raise BusyError if another process holds the lock of any source."""
    for path in (settings.home / "locks").glob("source-*.lock"):
        name = path.stem.removeprefix("source-")
        with _held(settings, path.stem, f"{name} is being crawled. Try again when that has finished."):
            pass


def waiting(settings: Settings, name: str) -> contextlib.AbstractContextManager[None]:
    """Take the named lock, waiting for as long as another process holds it."""
    return _held(settings, name, "")


@contextlib.contextmanager
def _held(settings: Settings, name: str, busy: str) -> Iterator[None]:
    import filelock

    lock = filelock.FileLock(settings.home / "locks" / f"{name}.lock", thread_local=False)
    try:
        lock.acquire(blocking=not busy, poll_interval=0.005)
    except filelock.Timeout:
        raise BusyError(busy) from None
    except OSError as error:
        raise StoreError(
            f"Cannot write in {settings.home}: {error.strerror}. Check its permissions and free space."
        ) from None
    try:
        yield
    finally:
        lock.release()
