"""The `docs` spider, which crawls the sources that are due."""

import asyncio
import contextlib
import dataclasses
import logging
import time
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from typing import Any

from scrapy import Spider, signals
from scrapy.settings import BaseSettings
from twisted.python.failure import Failure

from docspider import versions
from docspider.config import Config
from docspider.crawling.report import Report
from docspider.crawling.run import Job, Run
from docspider.errors import ConfigError, DocspiderError, StoreError, did_you_mean
from docspider.middlewares.credentials import CredentialsMiddleware
from docspider.middlewares.policy import config_of
from docspider.middlewares.proxy_and_tls import check_access
from docspider.scrapy_internals import items_in_pipelines
from docspider.signin.sessions import signed_in
from docspider.sources import KINDS
from docspider.sources.pages import SinglePages
from docspider.sources.plan import Planner
from docspider.store import locks

logger = logging.getLogger(__name__)

USAGE = "Takes -a source=NAME[,NAME...], and -a refresh=true, force=true, allow_removals=true."
SOURCES_AT_ONCE = 32  # each holds a lock file and up to eight connections
_SWITCHES = ("refresh", "force", "allow_removals")


class DocsSpider(Spider):
    """Runs each source as a task that downloads through the engine, and yields the pages of them all."""

    name = "docs"

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        super().update_settings(settings)
        settings.set("CONCURRENT_REQUESTS", 0, "default")  # unless a user sets it, each source bounds its own

    def __init__(self, jobs: Sequence[Job] | None = None, **arguments: Any) -> None:
        """A command gives `jobs`. Without them, the spider plans from the arguments that USAGE names."""
        super().__init__(**arguments)
        self._jobs, self._arguments = jobs, arguments
        self._turns = asyncio.Semaphore(SOURCES_AT_ONCE)

    async def start(self) -> AsyncIterator[Any]:
        jobs = self._jobs or plan(config_of(self.crawler), self._arguments)
        run = self._run = Run.of(self.crawler)
        by_source: dict[str, list[Job]] = {}
        for job in jobs:
            by_source.setdefault(job.source.name.lower(), []).append(job)
        sources = [
            asyncio.create_task(self._crawl_source(it, run.report_on(it[0].source))) for it in by_source.values()
        ]
        run.tasks += sources
        ending = asyncio.create_task(self._end_after(sources))
        self.crawler.signals.connect(self._item_failed, signals.item_error)
        try:
            while (item := await run.items.get()) is not None:
                await run.wait_for_engine()
                yield item
                run.items.task_done()
                if items_in_pipelines(self.crawler) >= 200:
                    await run.wait_for_pipelines(100)  # a slow pipeline must not pile pages up in memory
            await run.wait_for_pipelines()
        finally:
            ending.cancel()
            run.stop()

    async def _end_after(self, sources: list[asyncio.Task[None]]) -> None:
        await asyncio.wait(sources)
        await self._run.items.put(None)

    def _item_failed(self, item: Any, failure: Failure) -> None:
        for report in self._run.reports:
            if not report.finished and report.source.lower() == str(getattr(item, "source", "")).lower():
                report.error = f"An item pipeline failed: {failure.value!r}"

    async def _crawl_source(self, jobs: list[Job], report: Report) -> None:
        """A source's versions, one after the other."""
        run, first = self._run, jobs[0]
        await self._turns.acquire()
        report.began = time.monotonic()
        with self._reporting(report), contextlib.ExitStack() as stack:
            stack.callback(self._turns.release)
            if not first.pages:
                stack.enter_context(locks.crawling(run.settings, first.source.name))
            for job in jobs:  # which grows by the other versions that a site offers
                asked = {(other.source.version.lower() or other.source.url) for other in jobs}
                with self._reporting(own := report if job is first else run.report_on(job.source)):
                    jobs += [new for new in await self._crawl(job, own) if new.source.version.lower() not in asked]
            if not first.pages:
                self._drop_old_versions(jobs)

    async def _crawl(self, job: Job, report: Report) -> list[Job]:
        check_job(job := dataclasses.replace(job, source=signed_in(job.source, config_of(self.crawler))))
        if job.pages:
            credentials = self.crawler.get_downloader_middleware(CredentialsMiddleware)
            if credentials and job.source.token_command and not job.text:
                with contextlib.suppress(ConfigError):  # each page reports it
                    await credentials.token(job.source).value()  # now, since a single page has little time
            await SinglePages(self._run, job, report).fetch()
            return []
        await (kind := KINDS[job.source.kind](self._run, job, report)).crawl()
        return kind.further_jobs

    @contextlib.contextmanager
    def _reporting(self, report: Report) -> Iterator[None]:
        """Put any error into the report, so that one source's fault neither ends the others nor goes unseen."""
        try:
            yield
        except locks.BusyError as error:
            report.busy = True
            report.warn(str(error))
        except StoreError as error:
            report.error = str(error)
            self._run.stop(str(error))
        except DocspiderError as error:
            report.error, report.exit_code = str(error), error.exit_code
        except Exception as error:
            logger.exception("%s: the crawl failed unexpectedly", report.label)
            report.error = f"The crawl failed unexpectedly: {error!r}"
            failure = Failure()  # type: ignore[no-untyped-call]
            self.crawler.signals.send_catch_log(signals.spider_error, failure=failure, response=None, spider=self)
        report.finished = True

    def _drop_old_versions(self, jobs: list[Job]) -> None:
        """Beyond `max_versions`, and only after a crawl in good health."""
        source, writer = jobs[0].source, self._run.writer
        reports = [report for report in self._run.reports if report.source == source.name]
        most = max(job.source.max_versions for job in jobs)
        if not (most and reports and all(report.ok and not report.limits for report in reports)):
            return
        rows = versions.of_source(writer.versions(), source.name)
        wanted = {report.version for report in reports}
        wanted.update(versions.matching((row.name for row in rows), source.default_version)[:1])
        spare = [row for row in rows if row.name not in wanted]
        for row in spare[max(0, most - len(rows) + len(spare)) :]:
            with writer.transaction():
                writer.remove_version(row.id)
            reports[0].warn(f"Version {row.name} was removed, because max_versions = {most}.")
        self._run.write_files()

    def closed(self, reason: str) -> None:
        if hasattr(self, "_run"):
            self._run.stop()
            self._run.commit()


def check_job(job: Job) -> None:
    """Raise ConfigError for whatever would stop every request of a job, such as a missing secret."""
    if KINDS[job.source.kind].is_remote and not job.text:
        check_access(job.source)


def plan(config: Config, arguments: Mapping[str, Any]) -> list[Job]:
    """The jobs that the spider's arguments ask for. Raises ConfigError."""
    given = {key: str(value) for key, value in arguments.items() if not key.startswith("_")}
    targets = [name.strip() for name in given.pop("source", "").split(",") if name.strip()]
    for key, value in given.items():
        if key not in _SWITCHES:
            raise ConfigError(f"Unknown argument -a {key}.{did_you_mean(key, ('source', *_SWITCHES)) or f' {USAGE}'}")
        if value.lower() not in ("true", "false", "1", "0"):
            raise ConfigError(f"-a {key}={value} is wrong: expected true or false.")
    switches: dict[str, Any] = {key: value.lower() in ("true", "1") for key, value in given.items()}
    with contextlib.closing(Planner(config)) as planner:
        return [dataclasses.replace(job, **switches) for job in planner.crawl(targets, {})]
