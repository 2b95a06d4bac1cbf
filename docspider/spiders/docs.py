"""The spider. Each source runs as a task of its own, and all hand their items to the same pipelines."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Sequence
from typing import Any

from scrapy import Spider, signals

from docspider import versions
from docspider.config import Config
from docspider.crawling.jobs import Job
from docspider.crawling.report import Report
from docspider.crawling.session import Session
from docspider.errors import DocspiderError, StoreError
from docspider.items import Checkpoint
from docspider.middlewares.client import Client
from docspider.spiders.files import FilesCrawl
from docspider.spiders.pages import fetch_pages
from docspider.spiders.site import SiteCrawl
from docspider.store import files, locks

logger = logging.getLogger(__name__)


class DocsSpider(Spider):
    """Started by `crawling.run`, which `scrapy crawl docs` and the `docspider` command both call."""

    name = "docs"
    config: Config
    session: Session
    jobs: Sequence[Job]

    async def start(self) -> AsyncIterator[Any]:
        session = self.session
        session.client = Client(self.crawler)
        for signal in (signals.item_scraped, signals.item_dropped, signals.item_error):
            self.crawler.signals.connect(self._release, signal)
        by_source: dict[str, list[Job]] = {}
        for job in self.jobs:
            by_source.setdefault(job.source.name.lower(), []).append(job)
        sources = [asyncio.create_task(self._crawl_source(jobs)) for jobs in by_source.values()]
        session.tasks += sources
        ending = asyncio.create_task(self._end_after(sources))
        try:
            while (item := await session.items.get()) is not None:
                yield item
        finally:
            for task in (ending, *session.tasks):
                task.cancel()
            session.converter.close()

    async def _end_after(self, sources: list[asyncio.Task[None]]) -> None:
        await asyncio.gather(*sources, return_exceptions=True)
        await self.session.items.put(None)

    def _release(self, item: object) -> None:
        if isinstance(item, Checkpoint):
            item.passed.set()

    async def _crawl_source(self, jobs: list[Job]) -> None:
        """A source's versions, one after the other."""
        session, first = self.session, jobs[0]
        try:
            with contextlib.nullcontext() if first.pages else locks.crawling(session.settings, first.source.name):
                for job in jobs:  # which grows by the other versions that a site offers
                    asked = {(other.source.version.lower() or other.source.url) for other in jobs}
                    found = await self._crawl(job, session.report_on(job.source))
                    jobs += [new for new in found if new.source.version.lower() not in asked]
                if not first.pages:
                    self._drop_old_versions(jobs)
        except locks.BusyError as error:
            report = session.report_on(first.source)
            report.busy = report.finished = True
            report.warn(str(error))
        except StoreError as error:
            session.abort(str(error))

    async def _crawl(self, job: Job, report: Report) -> list[Job]:
        others: list[Job] = []
        try:
            if job.pages:
                await fetch_pages(self.session, job, report)
            elif job.source.kind == "files":
                await FilesCrawl(self.session, job, report).run()
            else:
                crawl = SiteCrawl(self.session, job, report)
                await crawl.run()
                others = crawl.other_versions
        except StoreError:
            raise
        except DocspiderError as error:
            report.error, report.exit_code = str(error), error.exit_code
        except Exception as error:  # one source's fault must not end the others
            logger.exception("%s: the crawl failed unexpectedly", job.source.name)
            report.error = f"The crawl failed unexpectedly: {error!r}"
        report.finished = True
        return others

    def _drop_old_versions(self, jobs: list[Job]) -> None:
        """Beyond `max_versions`, and only after a crawl in good health."""
        source, writer = jobs[0].source, self.session.writer
        reports = [report for report in self.session.reports if report.source == source.name]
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
        files.write_pending(writer, self.session.unwritten)
