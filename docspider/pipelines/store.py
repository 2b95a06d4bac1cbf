"""Items go into the database, many to one short transaction."""

import asyncio
from typing import Any, Self

from itemadapter import ItemAdapter
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem

from docspider.crawling.session import Session, session_of
from docspider.errors import StoreError
from docspider.items import Checkpoint, Item, PageItem, UnchangedItem, VisitItem
from docspider.store import visits

BATCH_ITEMS = 100
BATCH_BYTES = 2_000_000  # of Markdown
BATCH_SECONDS = 0.25  # the most that a kill can cost, and that a page waits to become searchable


class StorePipeline:
    """An item passes on once it is committed."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._batch: list[VisitItem] = []
        self._bytes = 0
        self._committed: asyncio.Future[bool] | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_item(self, item: Item) -> Item:
        loop = asyncio.get_running_loop()
        if (committed := self._committed) is None:
            committed = self._committed = loop.create_future()
            loop.call_later(BATCH_SECONDS, self._commit, committed)
        if not isinstance(item, Checkpoint):
            self._batch.append(item)
            self._bytes += item.content.size if isinstance(item, PageItem) else 0
        if isinstance(item, Checkpoint) or len(self._batch) >= BATCH_ITEMS or self._bytes >= BATCH_BYTES:
            loop.call_soon(self._commit, committed)
        if not await committed:
            raise DropItem("the database could not be written", log_level="DEBUG")
        return item

    def _commit(self, committed: asyncio.Future[bool]) -> None:
        if committed.done():
            return
        batch, self._batch, self._bytes, self._committed = self._batch, [], 0, None
        session = session_of(self._crawler)
        try:
            if batch and not session.failure:
                with session.writer.transaction():
                    for item in batch:
                        _store(session, item)
                if any(isinstance(item, PageItem) for item in batch):
                    session.pages_committed()
        except StoreError as error:
            session.abort(str(error))
        except BaseException as error:
            session.abort(f"Storing failed unexpectedly: {error!r}")
            raise
        finally:
            committed.set_result(not session.failure)


def _store(session: Session, item: VisitItem) -> None:
    visits.put(session.writer.connection, item.version.id, item.visit, item.menu)
    if isinstance(item, PageItem):
        session.writer.put_page(item.version, **_own_fields(item))
    elif isinstance(item, UnchangedItem):
        session.writer.confirm_page(**_own_fields(item))


def _own_fields(item: VisitItem) -> dict[str, Any]:
    return {name: value for name, value in ItemAdapter(item).items() if name not in VisitItem.__dataclass_fields__}
