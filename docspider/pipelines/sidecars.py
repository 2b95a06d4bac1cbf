"""Committed pages get their `.md` and `.meta.json` files."""

from typing import Self

from scrapy.crawler import Crawler

from docspider.crawling.session import session_of
from docspider.errors import StoreError
from docspider.items import Item
from docspider.store import files


class SidecarPipeline:
    """The first item of a batch writes the files of them all."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_item(self, item: Item) -> Item:
        session = session_of(self._crawler)
        try:
            files.write_pending(session.writer, session.unwritten)
        except StoreError as error:
            session.abort(str(error))
        return item
