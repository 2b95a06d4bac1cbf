"""The undocumented parts of Scrapy and scrapy-playwright that docspider needs, each with its reason.

`tests/test_scrapy_project.py` and `tests/test_network_browser.py` fail if one of them changes.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.crawler import Crawler


def items_in_pipelines(crawler: "Crawler") -> int:
    """Signals cannot tell this: an item that a spider middleware drops sends none."""
    return slot.itemproc_size if (slot := crawler.engine.scraper.slot) else 0


def close_if_drained(crawler: "Crawler") -> None:
    """Let a spider that is closing go on, if its last item has left the pipelines.

    Scrapy 2.19 checks for that only when a callback ends, so it would wait for ever for an item from `start()`.
    """
    slot = crawler.engine.scraper.slot
    if slot and crawler.spider and slot.closing and not slot.closing.called and slot.is_idle():
        slot.closing.callback(crawler.spider)


def skip_download_delay(crawler: "Crawler", request: "Request") -> None:
    """Scrapy's queue for a host would add DOWNLOAD_DELAY to the source's own pace, whatever the source says."""
    downloader = crawler.engine.downloader
    downloader.per_slot_settings.setdefault(downloader.get_slot_key(request), {"delay": 0})


def browser_of(playwright_handler: object) -> Any:
    """The handler's browser, or None. It has no call to replace one, but launches another when this has closed."""
    return getattr(playwright_handler, "browser", None)
