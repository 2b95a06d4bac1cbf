"""Spreads a steady stream of searches over several processes.

Most of a search holds the interpreter's lock, so further threads alone answer no more queries a second.
"""

import contextlib
import logging
import math
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from typing import Any

from docspider._version import __version__
from docspider.config.model import Settings
from docspider.search.results import Hit, Results
from docspider.search.searcher import Searcher
from docspider.store.reader import Snapshot
from docspider.store.rows import VersionRow

logger = logging.getLogger(__name__)

# A process takes a second to start and much memory, so neither an agent's burst of parallel calls nor a few slow ones
# may start one. The load is therefore measured over at least this much time and this many searches.
MEASURED_SECONDS, MEASURED_SEARCHES = 2.0, 30
OVERLOAD = 0.5  # how many more searches than processes must be running, on average
IDLE_SECONDS = 300.0  # after which an extra process ends, or one that failed may be replaced
LONGEST_SEARCH = 10.0  # seconds, after which an extra process counts as hung
WATCH_SECONDS = 1.0  # how often those two are checked

# An extra process loads the code that is installed when it starts. After an upgrade, its answers may not fit ours.
EDITION = __version__, Results.__match_args__, Hit.__match_args__
_PIPE_ERRORS = OSError, ValueError, EOFError, pickle.UnpicklingError  # when the process has ended

Identity = tuple[int, str, str]  # a version's id, source and name


def identities(versions: Sequence[VersionRow]) -> list[Identity]:
    """What names the versions to another process. An id alone could be another version's after a restore."""
    return [(version.id, version.source, version.name) for version in versions]


class SearchPool:
    """Searches in this process, and under load in extra ones too, up to `processes` in all. Thread-safe."""

    def __init__(self, settings: Settings, processes: int) -> None:
        self.own = Searcher(settings)
        self._settings, self._most = settings, processes
        self._owner = os.getpid()  # a forked copy shares the extra processes' pipes, and must leave them alone
        self._lock = threading.Lock()
        self._extra: list[_ExtraProcess] = []
        self._running_here = 0
        self._measured_since = time.monotonic()
        self._durations: list[float] = []  # of the searches since then

    def search(self, snapshot: Snapshot, versions: Sequence[VersionRow], query: str, **options: Any) -> Results:
        """`Searcher.search`. What an extra process cannot answer is searched here, so every error is raised here."""
        if os.getpid() != self._owner:
            return self.own.search(snapshot, versions, query, **options)
        began = time.monotonic()
        try:
            for process in self._extra if self._running_here else ():
                if (results := process.search(versions, query, options)) is not None:
                    return results
            return self._search_here(snapshot, versions, query, options)
        finally:
            self._note_load(began, versions)

    def close(self) -> None:
        """End the extra processes, and start no more."""
        if os.getpid() != self._owner:
            return
        with self._lock:
            self._most = 1
        for process in self._extra:
            process.close()

    def _search_here(
        self, snapshot: Snapshot, versions: Sequence[VersionRow], query: str, options: dict[str, Any]
    ) -> Results:
        with self._lock:
            self._running_here += 1
        try:
            return self.own.search(snapshot, versions, query, **options)
        finally:
            with self._lock:
                self._running_here -= 1

    def _note_load(self, began: float, versions: Sequence[VersionRow]) -> None:
        with self._lock:
            now = time.monotonic()
            self._durations.append(now - max(began, self._measured_since))
            if (measured := now - self._measured_since) < MEASURED_SECONDS or len(self._durations) < MEASURED_SEARCHES:
                return
            load, self._measured_since, self._durations = sum(self._durations) / measured, now, []
            self._extra = [process for process in self._extra if not process.has_ended]
            if (processes := 1 + len(self._extra)) < self._most and load > processes + OVERLOAD:
                with contextlib.suppress(RuntimeError):  # no thread starts once a program's main thread has ended
                    self._extra = [*self._extra, _ExtraProcess(self._settings, versions)]


class _ExtraProcess:
    """A process that runs `extra_process.py`. A thread starts it, and ends it when it hangs or has long been unused."""

    def __init__(self, settings: Settings, versions: Sequence[VersionRow]) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._free = threading.Semaphore(0)  # it is not free while it starts or searches, nor after a failure
        self._closing = threading.Event()
        self._deadline = math.inf  # of the search that it is working on
        self._used_at = time.monotonic()
        self._keeper = threading.Thread(target=self._keep, args=(settings, versions), name="search", daemon=True)
        self._keeper.start()

    @property
    def has_ended(self) -> bool:
        return not self._keeper.is_alive()

    def search(self, versions: Sequence[VersionRow], query: str, options: dict[str, Any]) -> Results | None:
        """None if the process is not free, or has no answer."""
        try:
            request = pickle.dumps((identities(versions), query, options))
        except (pickle.PicklingError, TypeError, AttributeError):  # an argument such as a generator
            return None
        if not self._free.acquire(blocking=False):
            return None
        self._deadline = time.monotonic() + LONGEST_SEARCH
        try:
            results: Results | None = self._ask(request)
        except _PIPE_ERRORS:  # the keeper reports it
            return None
        self._deadline, self._used_at = math.inf, time.monotonic()
        self._free.release()
        return results

    def close(self) -> None:
        self._closing.set()
        if self._process:
            self._process.kill()  # which is safe at any time, since it only reads
        self._keeper.join()

    def _keep(self, settings: Settings, versions: Sequence[VersionRow]) -> None:
        try:
            with _start() as self._process:
                try:
                    edition = self._ask(pickle.dumps((settings, identities(versions))))
                    problem = self._serve(self._process) if edition == EDITION else "docspider has been upgraded"
                finally:
                    self._process.kill()
        except _PIPE_ERRORS as error:
            problem = _ending(self._process) if self._process else str(error)
        if problem and not self._closing.is_set():
            logger.warning("An extra search process failed: %s. Searches go on without it, more slowly.", problem)
            self._closing.wait(IDLE_SECONDS)

    def _serve(self, process: "subprocess.Popen[bytes]") -> str:
        """Let it take searches until it should end. Returns what went wrong, if anything did."""
        self._free.release()
        while not self._closing.wait(WATCH_SECONDS):
            if process.poll() is not None:
                return _ending(process)
            if time.monotonic() > self._deadline:
                return f"it gave no answer for {LONGEST_SEARCH:g} s"
            if time.monotonic() > self._used_at + IDLE_SECONDS and self._free.acquire(blocking=False):
                break
        return ""

    def _ask(self, request: bytes) -> Any:
        assert self._process and self._process.stdin and self._process.stdout
        self._process.stdin.write(request)
        self._process.stdin.flush()
        return pickle.load(self._process.stdout)


def _start() -> "subprocess.Popen[bytes]":
    """It is kept apart from the terminal, since Ctrl-C is for this process to handle."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "docspider.search.extra_process"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def _ending(process: "subprocess.Popen[bytes]") -> str:
    return f"it ended with exit code {process.wait()}"
