"""Measures how fresh each version is, and raises the alerts of `docspider status`."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from docspider import urls
from docspider.config import Config, Source
from docspider.config.model import SITEMAP_KINDS
from docspider.store import lastmods, locks
from docspider.store.reader import Queries
from docspider.store.rows import VersionRow
from docspider.terminal import count, iso_time

MOST_STALE = 0.2
LEAST_SUCCESS = 0.95
SLOWEST_P95 = 10.0  # seconds
BROKE_OFF = "It was killed or interrupted."


@dataclass(frozen=True)
class Alert:
    """A problem that makes `docspider status --check` fail."""

    name: str
    source: str
    version: str
    message: str


class SitemapUse(NamedTuple):
    """Whether a sitemap's dates may confirm a version's pages, and why."""

    state: Literal["trusted", "distrusted", "off", "none"]
    why: str

    @classmethod
    def of(cls, queries: Queries, version: VersionRow, source: Source) -> "SitemapUse | None":
        """None for the kinds of source that read no sitemap."""
        if version.config.kind not in SITEMAP_KINDS or version.config.pack:
            return None
        if not source.trust_sitemap:
            return cls("off", "every due page is asked about, because trust_sitemap = false")
        if lie := lastmods.last_lie(queries.connection, version.id):
            return cls("distrusted", f"every due page is asked about, because on {iso_time(lie.at)[:10]} {lie}")
        if dated := lastmods.count(queries.connection, version.id):
            covered = f"{dated:,} of {count(version.pages, 'page')}"
            return cls(
                "trusted", f"they cover {covered}; a crawl asks about those that moved and a seventh of the rest"
            )
        return cls("none", "every due page is asked about, because no sitemap has given the stored pages a date")


@dataclass(frozen=True)
class Health:
    """A version's freshness and the figures of its last crawl."""

    version: VersionRow
    stale: int
    size_bytes: int
    last_crawl: dict[str, Any]  # the report of the latest full crawl that made a request; empty if none did
    failure: str  # why the latest full crawl failed; empty if it did not
    running: bool  # a crawl has begun, and its process is alive
    superseded: bool  # its address shows another version now, so no crawl refreshes it
    listed: bool  # the configuration asks for it
    scheduled: bool  # `docspider crawl` refreshes it without being given its name
    sitemap: SitemapUse | None
    progress: dict[str, Any] | None  # of the running crawl: `done`, `total`, `seconds_left` and `at_least`

    @classmethod
    def of(cls, queries: Queries, version: VersionRow, config: Config) -> "Health":
        now, pages = time.time(), queries.pages(version.id)
        history = list(queries.crawls(version.id))
        crawls = [crawl for crawl in history if crawl.report.get("full")]
        # A full crawl sets `started_at` when it begins, and when it ends `crawled_at`, its report or both.
        # A source of single pages also gets `started_at` from its first fetch.
        ended_at = max(version.crawled_at, crawls[0].finished_at or 0 if crawls else 0)
        unfinished = version.started_at > ended_at and bool(ended_at or not version.config.is_loose)
        running = unfinished and locks.is_busy(config.settings, version.source)
        latest = crawls[0].report if crawls and (crawls[0].finished_at or 0) >= version.crawled_at else {}
        siblings = [row for row in queries.versions() if row.source == version.source]
        tables = [table for table in config.sources if _asks_for(table, version, siblings)]
        listed = bool(tables)
        under_way = (it.report.get("progress") for it in history if running and it.started_at >= version.started_at)
        return cls(
            version,
            stale=sum(page.stale(now) for page in pages),
            size_bytes=sum(page.size for page in pages),
            last_crawl=next((crawl.report for crawl in crawls if crawl.report.get("requests")), {}),
            failure=BROKE_OFF if unfinished and not running else _why_failed(latest),
            running=running,
            superseded=any(
                row.config.url == version.config.url and row.started_at > version.started_at for row in siblings
            ),
            listed=listed,
            scheduled=listed or version.remembered or any(row.remembered and row.config.versions for row in siblings),
            sitemap=SitemapUse.of(queries, version, tables[0] if tables else version.config),
            progress=next(filter(None, under_way), None),
        )

    @property
    def success(self) -> float | None:
        """The requests that a sitemap saved count as successes, or a few refused links would weigh seven times."""
        crawl = self.last_crawl
        return max(0, 1 - crawl["failures"] / (crawl["requests"] + crawl.get("confirmed", 0))) if crawl else None

    def alerts(self) -> list[Alert]:
        if self.superseded:
            return []
        version, found = self.version, {}
        step = "Run `docspider crawl`." if self.scheduled else f"Crawl {version.source} by name, or remove it."
        if self.stale > MOST_STALE * version.pages:
            found["stale_pages"] = f"{self.stale:,} of {version.pages:,} pages are past their TTL. {step}"
            if version.config.pack and self.listed:
                found["stale_pages"] += f" If they stay so, {version.config.pack} needs a new crawl and export."
        if self.success is not None and self.success < LEAST_SUCCESS:
            cause = self.last_crawl["error"] or next((row["reason"] for row in self.last_crawl["failed"]), "")
            found["fetch_success"] = f"only {self.success:.1%} of the last crawl's requests succeeded: {cause}"
        if (p95 := self.last_crawl.get("p95_seconds", 0)) > SLOWEST_P95:
            found["fetch_latency"] = f"the last crawl's requests took {p95:.1f} s at the 95th percentile."
        if not version.crawled_at and (self.listed or not version.config.is_loose):
            state = "One is running now." if self.running else f"{self.failure} {step}".lstrip()
            found["never_crawled"] = f"no crawl of it has succeeded. {state}"
        elif self.failure:
            found["crawl_failed"] = f"its last crawl failed. {self.failure} {step}"
        if version.incomplete and not (self.running and "never_crawled" in found):
            found["incomplete"] = f"pages may be missing: {version.incomplete.rstrip('.')}."
        return [Alert(name, version.source, version.name, message) for name, message in found.items()]

    def as_json(self) -> dict[str, Any]:
        version = self.version
        return {
            "source": version.source,
            "title": version.title,
            "version": version.name,
            "url": version.config.url,
            "kind": version.config.kind,
            "pages": version.pages,
            "stale_pages": self.stale,
            "size_bytes": self.size_bytes,
            "crawled_at": iso_time(version.crawled_at) if version.crawled_at else None,
            "incomplete": version.incomplete,
            "fetch_success": self.success,
            "last_crawl": self.last_crawl or None,
            "failure": self.failure,
            "running": self.running,
            "progress": self.progress,
            "scheduled": self.scheduled,
            "sitemap_dates": self.sitemap and self.sitemap._asdict(),
        }


def unstored(config: Config, rows: Sequence[VersionRow]) -> list[Alert]:
    """An alert for each source in the configuration of which the index has nothing."""
    message = "no crawl of it has succeeded. Run `docspider crawl`."
    by_source: dict[str, list[VersionRow]] = {}
    for row in rows:
        by_source.setdefault(row.source.lower(), []).append(row)
    return [
        Alert("never_crawled", table.name or table.url, table.version, message)
        for table in config.sources
        if not any(_asks_for(table, row, ()) for row in (by_source.get(table.name.lower(), ()) if table.name else rows))
    ]


def _asks_for(table: Source, version: VersionRow, siblings: Sequence[VersionRow]) -> bool:
    """Whether a source in the configuration stands for a stored version. One in SEED_URLS may have no name."""
    if table.url == version.config.pack and table.name.lower() in ("", version.source.lower()):
        return table.version.lower() in ("", version.name.lower())
    if not table.name:
        rows = (version, *siblings) if table.versions else (version,)
        return any(urls.page_key(row.config.url) == urls.page_key(table.url) for row in rows)
    if table.name.lower() != version.source.lower():
        return False
    if table.versions or table.version:
        return bool(table.versions) or table.version.lower() == version.name.lower()
    return table.url == version.config.url or not version.config.version  # its address may have been edited


def _why_failed(report: dict[str, Any]) -> str:
    if report.get("ok", True):
        return ""
    example = next((f", such as {row['url']}: {row['reason'].rstrip('.')}" for row in report["failed"]), "")
    return report["error"] or f"Some pages could not be fetched{example}."
