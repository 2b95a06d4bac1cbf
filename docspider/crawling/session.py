"""What all the sources of one run share."""

import asyncio
from typing import Any, cast

from scrapy.crawler import Crawler

from docspider.config import Settings, Source
from docspider.crawling.converter import Converter
from docspider.crawling.progress import Display
from docspider.crawling.report import Report
from docspider.embeddings import Backfill
from docspider.items import Checkpoint, Item
from docspider.middlewares.client import Client
from docspider.store.writer import Writer

WAITING_ITEMS = 16


class Session:
    client: Client  # set by the spider, which has the crawler

    def __init__(self, settings: Settings, writer: Writer, vectors: Backfill, display: Display) -> None:
        self.settings = settings
        self.writer = writer
        self.display = display
        self._vectors = vectors
        self.converter = Converter()
        self.items: asyncio.Queue[Item | None] = asyncio.Queue(WAITING_ITEMS)  # None ends them
        self.tasks: list[asyncio.Future[Any]] = []
        self.reports = display.reports
        self.unwritten: dict[str, str] = {}  # file → cause
        self.failure = ""  # why the whole run was stopped

    def report_on(self, source: Source) -> Report:
        self.reports.append(Report(source.name, source.url, source.kind, source.version))
        return self.reports[-1]

    def pages_committed(self) -> None:
        self._vectors.start()
        self._vectors.poke()

    async def checkpoint(self) -> None:
        """Wait until all items so far are stored."""
        checkpoint = Checkpoint()
        await self.items.put(checkpoint)
        await checkpoint.passed.wait()

    def abort(self, why: str) -> None:
        self.failure = self.failure or why
        for task in self.tasks:
            task.cancel()


def session_of(crawler: Crawler) -> Session:
    return cast(Session, cast(Any, crawler.spider).session)
