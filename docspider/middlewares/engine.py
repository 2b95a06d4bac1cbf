"""Scrapy's engine, fitted to spiders that keep their own frontier."""

from typing import Any, Self

from scrapy import Request, signals
from scrapy.core.downloader import Downloader
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.logformatter import LogFormatter


class DirectDownloader(Downloader):
    """Skips the per-host queues: the client has paced the request, and a queued download cannot be cancelled."""

    async def _enqueue_request(self, request: Request) -> Response:
        return await self.handlers.download_request_async(request)


class PromptFinish:
    """Only the engine's heartbeat, five seconds by default, notices that the last item has left the pipelines."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        crawler.signals.connect(self._quicken, signals.spider_opened)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def _quicken(self) -> None:
        self._crawler.engine._SLOT_HEARTBEAT_INTERVAL = 0.05


class QuietLogFormatter(LogFormatter):
    """Builds no record per response or item. They cost time even when nothing shows them."""

    def crawled(self, *_: Any, **__: Any) -> Any:
        return None

    scraped = crawled
