"""Committed pages get their `.md` and `.meta.json` files."""

from typing import Any, Self

from scrapy.crawler import Crawler

from docspider.errors import StoreError


class SidecarPipeline:
    """Writes the files of all the pages of a transaction when the first of its items arrives."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_item(self, item: Any) -> Any:
        if run := getattr(self._crawler.spider, "docspider_run", None):  # a spider that stores no page has none
            try:
                run.write_files()
            except StoreError as error:
                run.stop(str(error))
        return item
