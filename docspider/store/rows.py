"""The database's rows, as the store returns them."""

import functools
from dataclasses import dataclass, fields
from typing import Any, Literal

from docspider.config.model import DUE_AT, Source
from docspider.config.tables import source_from_json

Via = Literal["crawl", "fetch", "text"]  # reached from a source's start, asked for by address, or pasted


@dataclass(frozen=True)
class VersionRow:
    """One stored version of a source."""

    id: int
    source: str
    title: str  # the source's
    name: str
    config_json: str
    remembered: bool
    incomplete: str  # why pages may be missing; empty if none should be
    revision: int  # differs after any change to what a search of this version would find
    started_at: float
    crawled_at: float  # when a crawl last ended in good health; 0 if none has
    pages: int

    @functools.cached_property
    def config(self) -> Source:
        """The source's settings at the time of this version's last crawl."""
        return source_from_json(self.config_json)


@dataclass(frozen=True, slots=True)
class PageRow:
    """A stored page's metadata, without its text."""

    id: int
    version_id: int
    key: str
    url: str
    title: str
    path: str  # of the .md file, relative to the docs folder
    via: Via
    etag: str
    last_modified: str
    body_hash: str
    content_hash: str
    text_hash: str
    size: int
    fetched_at: float  # last downloaded or confirmed
    changed_at: float
    ttl: float  # infinite for pasted text
    inbound: int

    def stale(self, now: float) -> bool:
        return now - self.fetched_at > self.ttl


PAGE_COLUMNS = ", ".join(column.name for column in fields(PageRow))


def due(confirmed_at: float, ttl: float, now: float) -> bool:
    """Whether it is time to ask the site again. A time in the future means a wrong clock, and counts as due."""
    return not -60 < now - confirmed_at < DUE_AT * ttl


@dataclass(frozen=True, slots=True)
class CrawlRow:
    """One crawl in a version's history."""

    id: int
    version_id: int
    started_at: float
    finished_at: float | None  # None while it runs, and if it was killed
    report: dict[str, Any]  # crawling.report.Report.as_json


@dataclass(frozen=True, slots=True)
class ChangeRow:
    """A page that a crawl added, changed or removed."""

    version_id: int
    at: float
    change: Literal["added", "changed", "removed"]
    url: str
    title: str
    crawl_id: int
