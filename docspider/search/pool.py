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
from collections import deque
from collections.abc import Sequence
from typing import Any

from docspider import cores, parent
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
LONGEST_START, LONGEST_SEARCH = 120.0, 10.0  # seconds, after which an extra process counts as hung
WATCH_SECONDS = 1.0  # how often a running process is checked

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
        self._settings, self._most, self._cores = settings, processes, cores.usable()
        self._owner = os.getpid()  # a forked copy shares the extra processes' pipes, and must leave them alone
        self._lock = threading.Lock()
        self._extra: list[_ExtraProcess] = []
        self._running_here = 0
        self._lacks_model = False  # the last search here that wanted vectors ran by keyword
        self._measured_since = time.monotonic()
        self._durations: list[float] = []  # of the searches since then

    def search(self, snapshot: Snapshot, versions: Sequence[VersionRow], query: str, **options: Any) -> Results:
        """`Searcher.search`. What an extra process cannot answer is searched here, so every error is raised here."""
        if os.getpid() != self._owner:
            return self.own.search(snapshot, versions, query, **options)
        began, extra = time.monotonic(), sorted(self._extra, key=lambda process: process.load)
        options["has_spare_core"] = 1 + self._running_here + sum(process.load for process in extra) < self._cores
        try:
            for process in extra if self._running_here else ():
                results = process.search(versions, query, options)
                # An answer by keyword does not count if the model has failed only in that process.
                if results and (results.mode == options["mode"] or self._lacks_model):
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
            results = self.own.search(snapshot, versions, query, **options)
        finally:
            with self._lock:
                self._running_here -= 1
        if options["mode"] != "keyword":
            self._lacks_model = results.mode == "keyword"
        return results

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
    """A process that runs `extra_process.py`. A thread starts it, and ends it when it hangs or has long been unused.

    It takes a second search while it works on one, so that it need not wait for this process in between.
    """

    def __init__(self, settings: Settings, versions: Sequence[VersionRow]) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._may_send = threading.Semaphore(0)  # not while it starts or has two searches, nor after a failure
        self._receiving = threading.Lock()
        self._in_step = True  # false if an answer was left unread, which the next search would take for its own
        self._sent_at: deque[float] = deque()  # for each search that it has not answered
        self._used_at = time.monotonic()
        self._closing = threading.Event()
        self._keeper = threading.Thread(target=self._keep, args=(settings, versions), name="search", daemon=True)
        self._keeper.start()

    @property
    def has_ended(self) -> bool:
        return not self._keeper.is_alive()

    @property
    def load(self) -> int:
        """How many searches it is working on."""
        return len(self._sent_at) if self._is_running else 0

    @property
    def _is_running(self) -> bool:
        return bool(self._process and self._process.poll() is None)

    def search(self, versions: Sequence[VersionRow], query: str, options: dict[str, Any]) -> Results | None:
        """None if the process is not free, or has no answer."""
        try:
            request = pickle.dumps((identities(versions), query, options))
        except (pickle.PicklingError, TypeError, AttributeError):  # an argument such as a generator
            return None
        if self._is_running and self._may_send.acquire(blocking=False):
            with contextlib.suppress(*_PIPE_ERRORS):  # the keeper reports them
                self._used_at = time.monotonic()
                self._sent_at.append(self._used_at)
                self._send(request)
                return self._results_in_turn()
        return None

    def close(self) -> None:
        self._closing.set()
        if self._process:
            self._process.kill()  # which is safe at any time, since it only reads
        self._keeper.join()

    def _results_in_turn(self) -> Results | None:
        with self._receiving:
            if not self._in_step:
                return None
            self._in_step = False
            self._may_send.release()
            results: Results | None = self._receive()
            self._sent_at.popleft()
            self._in_step = True
            return results

    def _keep(self, settings: Settings, versions: Sequence[VersionRow]) -> None:
        try:
            with _start() as self._process:
                try:
                    if self._closing.is_set():
                        return
                    self._send(pickle.dumps((settings, identities(versions))))
                    problem = self._await_start(self._process) or self._serve(self._process)
                finally:
                    self._process.kill()
        except _PIPE_ERRORS as error:
            problem = _ending(self._process) if self._process else str(error)
        if problem and not self._closing.is_set():
            logger.warning("An extra search process failed: %s. Searches go on without it, more slowly.", problem)
            self._closing.wait(IDLE_SECONDS)

    def _await_start(self, process: "subprocess.Popen[bytes]") -> str:
        """Returns why the process cannot be used, if it cannot."""
        deadline = time.monotonic() + LONGEST_START
        watchdog = threading.Timer(LONGEST_START, process.kill)
        watchdog.daemon = True
        try:
            watchdog.start()
            return "" if self._receive() == EDITION else "docspider has been upgraded"
        except EOFError:
            return _ending(process) if time.monotonic() < deadline else f"it did not start within {LONGEST_START:g} s"
        finally:
            watchdog.cancel()

    def _serve(self, process: "subprocess.Popen[bytes]") -> str:
        """Let it take searches until it should end. Returns what went wrong, if anything did."""
        self._may_send.release()
        while not self._closing.wait(WATCH_SECONDS) and time.monotonic() < self._used_at + IDLE_SECONDS:
            if process.poll() is not None:
                return _ending(process)
            if time.monotonic() > min(self._sent_at.copy(), default=math.inf) + LONGEST_SEARCH:
                return f"it gave no answer for {LONGEST_SEARCH:g} s"
        return ""

    def _send(self, request: bytes) -> None:
        assert self._process and self._process.stdin
        self._process.stdin.write(pickle.dumps(request))  # as bytes, so that one which it cannot load is passed whole
        self._process.stdin.flush()

    def _receive(self) -> Any:
        assert self._process and self._process.stdout
        return pickle.load(self._process.stdout)


def _start() -> "subprocess.Popen[bytes]":
    """It is kept apart from the terminal, since Ctrl-C is for this process to handle."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "docspider.search.extra_process"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
        creationflags=parent.NO_WINDOW,
    )


def _ending(process: "subprocess.Popen[bytes]") -> str:
    return f"it ended with exit code {process.wait()}"
