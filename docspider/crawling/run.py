"""A run is one start of a spider. It has jobs, each of which crawls one source."""

import asyncio
import dataclasses
import functools
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from docspider.config import Settings, Source
from docspider.crawling import failures
from docspider.crawling.progress import Display
from docspider.crawling.report import Report
from docspider.crawling.worker_client import Worker
from docspider.embeddings import Backfill
from docspider.errors import StoreError
from docspider.items import PageItem
from docspider.middlewares.policy import config_of
from docspider.records import Fetched
from docspider.scrapy_internals import items_in_pipelines
from docspider.store import files, vectors
from docspider.store.content import Content
from docspider.store.writer import Writer
from docspider.terminal import count

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

    from docspider.handlers.browser import Browser

logger = logging.getLogger(__name__)

SHORT_QUEUE = 100  # sections without a vector; a fetch leaves a longer queue, and its own pages, to a crawl
BATCH_CHANGES = 100
BATCH_BYTES = 2_000_000  # of Markdown
BATCH_SECONDS = 0.5  # the most that a kill can cost, and that a page waits to become searchable


@dataclass(frozen=True, kw_only=True)
class Job:
    """One source to crawl, and the switches that the user gave."""

    source: Source
    remembered: bool = False  # later runs crawl it although no file lists it
    refresh: bool = False  # ask about pages that are not due
    force: bool = False  # download and convert again what has not changed
    allow_removals: bool = False
    pages: tuple[str, ...] = ()  # take just these addresses, and follow no link
    text: bytes = b""  # the content of the one address in `pages`
    preview: bool = False  # list pages that were not visited in the table of contents too


@dataclass(frozen=True)
class Converted:
    """What the docs spider knows of an item that is on its way to the store. Users' pipelines never see it."""

    markdown: str
    content: Content
    store: Callable[[Content], Awaitable[bool]]
    convert: Callable[[Fetched], Awaitable[Content]]  # for Markdown that a pipeline has changed


class Run:
    """What a run's jobs share: the database, the worker process, the browser and the reports."""

    def __init__(self, crawler: "Crawler", settings: Settings, display: Display, *, crawls: bool = True) -> None:
        """A run that `crawls` downloads the model and embeds all that waits; one that only fetches pages does not."""
        self.crawler, self.settings, self.display, self._crawls = crawler, settings, display, crawls
        self.reports = display.reports
        self.writer = Writer(settings)
        self.worker = Worker()
        self.items: asyncio.Queue[PageItem | None] = asyncio.Queue(16)  # for the spider to yield; None ends them
        self.converted: dict[tuple[str, str, str], Converted] = {}  # by the item's source, version and address
        self.tasks: list[asyncio.Future[Any]] = []  # to cancel when the run is stopped
        self.failure = ""  # why the whole run was stopped
        self._unwritten: dict[str, str] = {}  # file → cause
        self._batch: list[Callable[[], object]] = []
        self._batch_bytes = 0
        self._committed: asyncio.Future[bool] | None = None
        embeds = crawls or vectors.missing(self.writer.connection) <= SHORT_QUEUE
        embedding = settings if embeds else dataclasses.replace(settings, embeddings="off")
        self._vectors = Backfill(embedding, on_progress=display.step, download=crawls)
        self.write_files()  # those that a kill or a full disk left undone

    @classmethod
    def of(cls, crawler: "Crawler") -> "Run":
        """The run that a command gave the spider. Any other spider gets one now, which ends with the engine."""
        from scrapy import signals

        spider: Any = crawler.spider
        if not hasattr(spider, "docspider_run"):
            spider.docspider_run = cls(crawler, config_of(crawler).settings, Display())
            crawler.signals.connect(spider.docspider_run.finish, signals.engine_stopped)
        run: Run = spider.docspider_run
        return run

    @functools.cached_property
    def browser(self) -> "Browser":
        from docspider.handlers.browser import Browser  # a static site never loads Playwright

        return Browser(self.crawler, self.settings)

    def report_on(self, source: Source) -> Report:
        self.reports.append(Report(source.name, source.url, source.kind, source.version))
        return self.reports[-1]

    def write(self, change: Callable[[], object], size: int = 0) -> asyncio.Future[bool]:
        """Queue a change to the database for the next short transaction. The future says whether that succeeded."""
        loop = asyncio.get_running_loop()
        if self._committed is None:
            self._committed, self._timer = loop.create_future(), loop.call_later(BATCH_SECONDS, self.commit)
        self._batch.append(change)
        self._batch_bytes += size
        if len(self._batch) >= BATCH_CHANGES or self._batch_bytes >= BATCH_BYTES:
            loop.call_soon(self.commit)
        return self._committed

    def commit(self) -> None:
        """Carry out the queued changes now. A failure stops the run."""
        batch, size, committed = self._batch, self._batch_bytes, self._committed
        if committed is None:
            return
        self._timer.cancel()
        self._batch, self._batch_bytes, self._committed = [], 0, None
        try:
            if not self.failure:
                with self.writer.batch():
                    for change in batch:
                        change()
            if size and not self.failure:
                self._vectors.start()
                self._vectors.poke()
        except StoreError as error:
            self.stop(str(error))
        except Exception as error:
            logger.exception("Storing failed unexpectedly")
            self.stop(f"Storing failed unexpectedly: {error!r}")
        committed.set_result(not self.failure)

    async def wait_for_pipelines(self, most: int = 0) -> None:
        """Commit what is queued, until at most this many items are left in the pipelines."""
        self.commit()
        while items_in_pipelines(self.crawler) > most:
            await asyncio.sleep(0.002)
            self.commit()

    async def wait_for_engine(self) -> None:
        """Wait while Scrapy is paused or full. If it is closing the spider, this waits until the task is cancelled."""
        while self.crawler.engine.paused or self.crawler.engine.needs_backout():
            await asyncio.sleep(0.01)

    def write_files(self) -> None:
        files.write_pending(self.writer, self._unwritten)

    def stop(self, why: str = "") -> None:
        self.failure = self.failure or why
        for task in self.tasks:
            task.cancel()

    def finish(self) -> None:
        """Complete the reports, wait for the last vectors, and release everything."""
        try:
            self._complete_reports()
            if self._crawls:
                failures.record(self.writer, self.reports, config_of(self.crawler).sources)
            has_news = self._crawls or any(report.added or report.changed for report in self.reports)
            is_whole = self.reports and all(report.finished for report in self.reports)
            if has_news and is_whole and (note := self._vectors.finish()):
                self.reports[-1].warn(note)
        finally:
            self.worker.close()
            self._vectors.cancel()
            self.writer.close()
        for report in self.reports if logger.isEnabledFor(logging.INFO) else ():  # as it is for structured logs
            fields = {key: value for key, value in report.as_json().items() if isinstance(value, str | int | float)}
            logger.info("%s: the crawl %s", report.label, "ended" if report.ok else "failed", extra={"fields": fields})

    def _complete_reports(self) -> None:
        reason = self.crawler.stats.get_value("finish_reason", "")
        is_limit = reason.startswith("closespider_") and not reason.endswith("errorcount") and not self.failure
        for report in self.reports:
            if not report.finished and is_limit:
                report.limits.append(f"{reason.upper()} stopped the crawl. Run it again to continue.")
            elif not report.finished:
                report.error = self.failure or "The crawl was interrupted. Run it again to continue."
            if not report.finished and (version := self.writer.version_named(report.source, report.version)):
                report.count(self.writer, version.id)
        if self._unwritten and self.reports:
            (path, cause), last = next(iter(self._unwritten.items())), self.reports[-1]
            last.error = (
                f"{last.error} The files of {count(len(self._unwritten), 'page')} could not be written, such as "
                f"{self.settings.docs_dir / path}: {cause}. The pages are searchable; the next run tries again."
            ).strip()
