"""Batches requests for pages into a few `docspider fetch` commands."""

import logging
import threading
import time
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field

from docspider import urls
from docspider.errors import DocspiderError
from docspider.knowledge.subprocesses import CommandRunner

logger = logging.getLogger(__name__)

CRAWLS_AT_ONCE = 3
REMEMBERED_SECONDS = 60  # how long a finished download can answer a request
_BATCH_SECONDS = 0.05  # a command takes a second to start, so it pays to wait for more requests
_LONGEST_COMMAND = 24_000  # characters; Windows allows 32,767


@dataclass(frozen=True)
class FetchRequest:
    """A request to download one page."""

    url: str
    since: float  # an earlier download can be reused if it ended after this `time.monotonic()`
    priority: int = 0
    source: str = ""  # where to store it; empty: by its address
    version: str = ""


@dataclass(frozen=True)
class FetchResult:
    """Where a downloaded page was stored, or why the download failed."""

    error: str = ""
    url: str = ""  # as stored, after redirects
    source: str = ""
    version: str = ""
    changed: bool = False


@dataclass
class _Download:
    """A queued, running or recent download, which all requests for its page share."""

    request: FetchRequest
    priority: int
    outcome: Future[FetchResult] = field(default_factory=Future)
    ended: float = float("inf")


class OnDemandFetcher:
    """Downloads each page once, however many threads ask for it, and batches the waiting pages into one command."""

    def __init__(self, commands: CommandRunner) -> None:
        self._commands = commands
        self._downloads: dict[tuple[str, str, str], _Download] = {}
        self._waiting: list[_Download] = []
        self._workers: list[threading.Thread] = []
        self._batching = False
        self._lock = threading.Lock()

    def request(self, pages: Iterable[FetchRequest]) -> list[Future[FetchResult]]:
        with self._lock:
            outcomes = [self._enqueue(request) for request in pages]
            self._add_worker()
        return outcomes

    def join(self) -> None:
        while workers := self._workers[:]:
            workers[0].join()

    def _enqueue(self, request: FetchRequest) -> Future[FetchResult]:
        key = urls.page_key(request.url), request.source, request.version
        download = self._downloads.get(key)
        if download is None or download.ended < request.since:
            download = self._downloads[key] = _Download(request, request.priority)
            download.outcome.set_running_or_notify_cancel()  # it is shared, so no one caller may cancel it
            self._waiting.append(download)
        download.priority = max(download.priority, request.priority)
        return download.outcome

    def _add_worker(self) -> None:
        if self._waiting and not self._batching and len(self._workers) < CRAWLS_AT_ONCE:
            self._batching = True
            worker = threading.Thread(target=self._work, name="docspider-fetch", daemon=False)
            worker.start()
            self._workers.append(worker)

    def _work(self) -> None:
        time.sleep(_BATCH_SECONDS)
        with self._lock:
            self._batching = False
        while batch := self._next_batch():
            try:
                outcomes = self._crawl([download.request for download in batch])
            except DocspiderError as error:
                outcomes = [FetchResult(str(error))] * len(batch)
            except Exception as error:
                logger.exception("Fetching failed unexpectedly")  # nobody waits for a refresh in the background
                outcomes = [FetchResult(repr(error))] * len(batch)
            for download, outcome in zip(batch, outcomes, strict=True):
                download.ended = time.monotonic()
                download.outcome.set_result(outcome)

    def _next_batch(self) -> list[_Download]:
        """Take the most urgent download and all that can share its command. If none is left, the worker is removed."""
        with self._lock:
            expired = time.monotonic() - REMEMBERED_SECONDS
            self._downloads = {key: kept for key, kept in self._downloads.items() if kept.ended > expired}
            waiting = sorted(self._waiting, key=lambda download: -download.priority)
            batch, self._waiting, length = list[_Download](), [], 0
            for download in waiting:
                request, first = download.request, waiting[0].request
                if (request.source, request.version) == (first.source, first.version) and length < _LONGEST_COMMAND:
                    batch.append(download)
                    length += len(request.url) + 3
                else:
                    self._waiting.append(download)
            if not batch:
                self._workers.remove(threading.current_thread())
            return batch

    def _crawl(self, pages: list[FetchRequest]) -> list[FetchResult]:
        options = [
            f"--{key}={value}" for key, value in (("name", pages[0].source), ("version", pages[0].version)) if value
        ]
        child = self._commands.start("fetch", "--json", "--refresh", *options, "--", *(page.url for page in pages))
        outcomes = {
            page["url"]: FetchResult(page["error"] or "The download failed.")
            if page["status"] == "failed"
            else FetchResult("", page["stored_url"], page["source"], page["version"], page["status"] == "stored")
            for page in child.report()["pages"]
        }
        return [outcomes.get(page.url) or FetchResult("The download was stopped.") for page in pages]
