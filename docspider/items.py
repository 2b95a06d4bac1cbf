"""What the spiders hand to the pipelines."""

import asyncio
from dataclasses import dataclass, field

from docspider.store.content import Content
from docspider.store.rows import PageRow, VersionRow, Via
from docspider.store.visits import Visit


@dataclass(kw_only=True, repr=False)
class VisitItem:
    """What an address answered."""

    version: VersionRow
    visit: Visit
    menu: bytes = b""


@dataclass(kw_only=True, repr=False)
class PageItem(VisitItem):
    """A page that was converted. Its own fields are the arguments of `Writer.put_page`."""

    url: str
    content: Content
    fetched_at: float
    ttl: float
    via: Via = "crawl"
    etag: str = ""
    last_modified: str = ""
    base: str
    crawl_id: int


@dataclass(kw_only=True, repr=False)
class UnchangedItem(VisitItem):
    """A stored page that the site confirmed. Its own fields are the arguments of `Writer.confirm_page`."""

    page: PageRow
    at: float
    ttl: float
    etag: str
    last_modified: str


@dataclass(repr=False)
class Checkpoint:
    """Leaves the pipelines only when all earlier items have."""

    passed: asyncio.Event = field(default_factory=asyncio.Event)


Item = VisitItem | Checkpoint
