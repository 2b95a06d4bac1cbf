"""Scrapy extensions that every spider of the project gets."""

import logging
from typing import Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.settings import Settings
from scrapy.utils.asyncio import create_looping_call

from docspider import scrapy_internals
from docspider.middlewares.policy import Component

logger = logging.getLogger(__name__)

# The beginnings of the names of Scrapy's settings that cannot apply, and what holds instead.
_NEVER = {
    ("ROBOTSTXT_",): "use a source's obey_robots and user_agent",
    ("DOWNLOAD_VERIFY_", "DOWNLOAD_TLS_", "DOWNLOADER_CLIENT"): "certificates are always verified; see ca_file",
    ("HTTPPROXY_", "HTTPX_", "HTTP2_"): "use a source's proxy and http2",
    ("COOKIES_",): "a source's cookies are always kept within a run",
    ("DOWNLOAD_DELAY_JITTER", "RANDOMIZE_", "AUTOTHROTTLE_START_"): "requests start at the source's even pace",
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


class CloseWhenDrained(Component):
    """Keeps a spider that is stopped early, as by CLOSESPIDER_* or Ctrl-C, from waiting for ever for its items."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._timer = create_looping_call(scrapy_internals.close_if_drained, crawler)
        crawler.signals.connect(self._start, signals.spider_opened)
        crawler.signals.connect(self._stop, signals.spider_closed)

    def _start(self) -> None:
        self._timer.start(0.1)

    def _stop(self) -> None:
        if self._timer.running:
            self._timer.stop()
