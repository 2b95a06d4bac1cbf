"""Real crawls without the start-up of a process for each: Scrapy without its reactor, and one worker for them all."""

import asyncio
import atexit
import contextlib
import functools
import sqlite3

from network_driver import scrapy_settings
from scrapy.crawler import AsyncCrawlerRunner

from docspider.config.model import Config, Settings, Source
from docspider.crawling.progress import Display
from docspider.crawling.run import Job, Run
from docspider.crawling.worker_client import Worker
from docspider.spiders.docs import DocsSpider
from docspider.store import bodies
from docspider.store.reader import Index


class _LastingWorker(Worker):
    def close(self):
        """It serves the next crawl too."""


@functools.cache
def _shared():
    worker, loop = _LastingWorker(), asyncio.new_event_loop()
    atexit.register(Worker.close, worker)
    return worker, loop


class Store:
    """A data folder with one source, which a crawl asks about in full unless it is given `refresh=False`."""

    def __init__(self, home, url, **keys):
        self.settings = Settings(home=home, docs_dir=home / "docs", embeddings="off")
        self.source = Source(**{"name": "docs", "url": url, "delay": 0, "retries": 0, "render": "never"} | keys)

    def crawl(self, **switches):
        worker, loop = _shared()

        async def crawl():
            runner = AsyncCrawlerRunner(scrapy_settings(TWISTED_REACTOR_ENABLED=False, DOCSPIDER_BACKOFF=0))
            crawler = runner.create_crawler(DocsSpider)
            run = Run(crawler, self.settings, Display())
            run.worker, jobs = worker, [Job(source=self.source, **{"refresh": True} | switches)]
            await runner.crawl(crawler, jobs=jobs, config=Config(settings=self.settings), docspider_run=run)
            run.finish()
            return run.reports[0]

        report = loop.run_until_complete(crawl())
        assert "unexpectedly" not in report.error, report.error
        return report

    def pages(self):
        """Each page's Markdown, by its address without the origin."""
        with self._snapshot() as snapshot:
            pages = [page for version in snapshot.versions() for page in snapshot.pages(version.id)]
            return {"/" + page.url.split("/", 3)[3]: snapshot.markdown(page.id) for page in pages}

    def contents(self):
        with self._snapshot() as snapshot:
            return [entry for version in snapshot.versions() for entry in snapshot.toc(version.id)]

    def everything(self):
        """All the bytes of the files, of the names of the files and of the database, with its bodies unpacked."""
        files = [file for file in self.settings.docs_dir.rglob("*") if file.is_file()]
        with contextlib.closing(sqlite3.connect(self.settings.database)) as connection:
            packed = connection.execute("SELECT body FROM bodies UNION ALL SELECT entries FROM menus").fetchall()
            packed += connection.execute("SELECT links FROM visits WHERE links != x''").fetchall()
        parts = [bytes(file) + file.read_bytes() for file in (*files, self.settings.database)]
        return b"".join([*parts, *(bodies.decompress(blob) for [blob] in packed)])

    @contextlib.contextmanager
    def _snapshot(self):
        with contextlib.closing(Index(self.settings.database)) as index, index.snapshot() as snapshot:
            yield snapshot
