"""What one crawl writes to one version."""

import asyncio
import functools
import time

from docspider import urls
from docspider.crawling.decision import Answer
from docspider.crawling.fetch import Fetcher
from docspider.crawling.run import Converted
from docspider.items import PageItem
from docspider.store import lastmods, visits
from docspider.store.content import Content
from docspider.store.rows import PageRow, VersionRow, Via
from docspider.store.visits import Visit
from docspider.terminal import how_far

DROPPED = "dropped by a pipeline"
UNFINISHED = "its first crawl has not finished"
PROGRESS_SECONDS = 2  # between two notes of a crawl's progress


class VersionUpdate:
    """One crawl's changes to a version, from its first page to its entry in the history."""

    def __init__(self, fetcher: Fetcher, version: VersionRow, base: str = "") -> None:
        """The pages' files are named after their addresses below `base`."""
        self._fetcher, self._base = fetcher, base
        self._run, self._writer, self._report = fetcher.run, fetcher.run.writer, fetcher.report
        self._in_pipelines: set[str] = set()
        self._progress_at = time.monotonic()
        self.version, self._report.version = version, version.name
        earlier = next(self._writer.crawls(version.id), None)
        self.follows_a_success = bool(earlier and earlier.finished_at and earlier.report["ok"])
        with self._writer.transaction():
            self.crawl_id = self._report.crawl_id = self._writer.begin_crawl(version.id)

    def note(self, visit: Visit) -> None:
        """Add what an address answered to the link graph."""
        self._run.write(functools.partial(self._put_visit, visit))

    def confirm(self, page: PageRow, answer: Answer, *, at: float, ttl: float) -> None:
        """The site still has a page as it is stored."""
        self.note(answer.visit)
        validators = {"etag": answer.etag, "last_modified": answer.last_modified}
        self._run.write(functools.partial(self._writer.confirm_page, page, at=at, ttl=ttl, **validators))
        if answer.lastmod:
            self._run.write(functools.partial(self._put_lastmod, answer))

    def confirm_by_sitemap(self, page: PageRow, *, at: float, ttl: float) -> None:
        """The page's visit keeps its time, which is when the site itself last answered."""
        validators = {"etag": page.etag, "last_modified": page.last_modified}
        self._run.write(functools.partial(self._writer.confirm_page, page, at=at, ttl=ttl, **validators))

    def note_progress(self) -> None:
        """`store_progress`, now and then."""
        if time.monotonic() - self._progress_at >= PROGRESS_SECONDS:
            self.store_progress()

    def store_progress(self) -> None:
        """Store how far the crawl has come, for `status`, the web page and agents."""
        if not (report := self._report).full:
            return
        self._progress_at = now = time.monotonic()
        report.marks.append((now, report.done))
        progress = {"done": report.done, "total": report.total, "seconds_left": report.seconds_left}
        progress["at_least"] = report.at_least
        self._run.write(functools.partial(self._writer.set_progress, self.crawl_id, progress))
        if not self.version.pages or self.version.incomplete.startswith(UNFINISHED):
            why = f"{UNFINISHED} ({how_far(report.done, report.total, None, at_least=report.at_least)} so far)"
            self._run.write(functools.partial(self._writer.set_incomplete, self.version.id, why))

    async def send(self, answer: Answer, *, at: float, ttl: float, via: Via = "crawl") -> None:
        """Send a converted page through the item pipelines, one of which calls `store`."""
        assert answer.content
        source, version, url = key = self.version.source, self.version.name, answer.visit.url
        item = PageItem(url=url, title=answer.content.title, markdown=answer.markdown, source=source, version=version)
        store = functools.partial(self.store, answer, at=at, ttl=ttl, via=via)
        self._run.converted[key] = Converted(answer.markdown, answer.content, store, self._fetcher.content_of)
        self._in_pipelines.add(url)
        await self._run.items.put(item)

    def store(self, answer: Answer, content: Content, *, at: float, ttl: float, via: Via) -> asyncio.Future[bool]:
        url, writer = answer.visit.url, self._writer

        def put() -> None:
            self._put_visit(answer.visit)
            fields = {"etag": answer.etag, "last_modified": answer.last_modified, "base": self._base}
            writer.put_page(
                self.version, url, content, fetched_at=at, ttl=ttl, via=via, crawl_id=self.crawl_id, **fields
            )
            self._put_lastmod(answer)

        self._in_pipelines.discard(url)
        return self._run.write(put, content.size + 1)

    def _put_visit(self, visit: Visit) -> None:
        visits.put(self._writer.connection, self.version.id, visit, self._run.worker.menus.get(visit.menu, b""))

    def _put_lastmod(self, answer: Answer) -> None:
        if answer.lastmod:
            lastmods.put(self._writer.connection, self.version.id, urls.page_key(answer.visit.url), answer.lastmod)

    async def wait_until_stored(self) -> None:
        await self._run.items.join()
        await self._run.wait_for_pipelines()
        while self._in_pipelines:
            self._report.skipped[DROPPED].append(url := self._in_pipelines.pop())
            self._run.converted.pop((self.version.source, self.version.name, url), None)

    def end(self) -> None:
        """Count the changes and close the crawl's entry in the history, within the caller's transaction."""
        writer, report = self._writer, self._report
        report.count(writer, self.version.id)
        if report.added or report.changed or report.removed or not self.follows_a_success:
            writer.tidy()
        writer.end_crawl(self.crawl_id, report.as_json())
