"""Scrapy extensions that every spider of the project gets."""

import logging
from typing import Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.settings import Settings
from scrapy.utils.asyncio import create_looping_call

logger = logging.getLogger(__name__)

# The beginnings of the names of Scrapy's settings that cannot apply, and what holds instead.
_NEVER = {
    ("ROBOTSTXT_",): "use a source's obey_robots and user_agent",
    ("DOWNLOAD_VERIFY_", "DOWNLOAD_TLS_", "DOWNLOADER_CLIENT"): "certificates are always verified; see ca_file",
    ("HTTPPROXY_", "HTTPX_", "HTTP2_"): "use a source's proxy and http2",
    ("COOKIES_",): "a source's cookies are always kept within a run",
    ("DOWNLOAD_DELAY_JITTER", "RANDOMIZE_"): "requests keep an even pace",
    ("PLAYWRIGHT_",): "use a source's render, and browser under [settings]",
    ("DNS", "COMPRESSION_", "DOWNLOAD_BIND_", "DOWNLOAD_FAIL_", "DOWNLOAD_WARN"): "docspider has its own HTTP handler",
}
_NOT_FOR_DOCS = {
    ("JOBDIR", "SCHEDULER", "DUPEFILTER_"): "the docs spider keeps its frontier in the index, and resumes by itself",
    ("DEPTH_", "URLLENGTH_"): "use a source's max_depth and exclude",
    ("REDIRECT_", "METAREFRESH_", "HTTPERROR_", "REFER"): "the docs spider judges each answer itself",
}


class IgnoredSettings:
    """Warns of each standard setting that a user has changed and that has no effect here."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        shipped = Settings()
        shipped.setmodule("docspider.settings")
        ignored = _NEVER | (_NOT_FOR_DOCS if crawler.spidercls.name == "docs" else {})
        for beginnings, advice in ignored.items():
            for name in map(str, crawler.settings):
                if name.startswith(beginnings) and crawler.settings[name] != shipped[name]:
                    logger.warning("The setting %s has no effect: %s.", name, advice)
        return cls()


class CloseWhenDrained:
    """Lets a spider close once its last item has left the pipelines.

    Scrapy 2.19 checks for that only when a callback ends. It would wait for ever if the spider were stopped while
    an item from `start()` was in a pipeline.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._timer = create_looping_call(self._check)
        crawler.signals.connect(self._start, signals.spider_opened)
        crawler.signals.connect(self._stop, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def _start(self) -> None:
        self._timer.start(0.1)

    def _stop(self) -> None:
        if self._timer.running:
            self._timer.stop()

    def _check(self) -> None:
        slot, spider = self._crawler.engine.scraper.slot, self._crawler.spider
        if slot and spider and slot.closing and not slot.closing.called and slot.is_idle():
            slot.closing.callback(spider)
