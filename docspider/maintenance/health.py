"""Measures how fresh each version is, and raises the alerts of `docspider status`."""

import time
from dataclasses import dataclass
from typing import Any

from docspider.store.reader import Queries
from docspider.store.rows import VersionRow
from docspider.terminal import iso_time

MOST_STALE = 0.2
LEAST_SUCCESS = 0.95
SLOWEST_P95 = 10.0  # seconds


@dataclass(frozen=True)
class Alert:
    """A problem that makes `docspider status --check` fail."""

    name: str
    source: str
    version: str
    message: str


@dataclass(frozen=True)
class Health:
    """A version's freshness and the figures of its last crawl."""

    version: VersionRow
    stale: int
    size_bytes: int
    last_crawl: dict[str, Any]  # the report of the latest full crawl that made a request; empty if none did

    superseded: bool  # its address shows another version now, so no crawl refreshes it

    @classmethod
    def of(cls, queries: Queries, version: VersionRow) -> "Health":
        now, pages = time.time(), queries.pages(version.id)
        reports = (crawl.report for crawl in queries.crawls(version.id) if crawl.finished_at)
        last = next((report for report in reports if report.get("requests") and report.get("full")), {})
        later = (
            row for row in queries.versions() if row.source == version.source and row.started_at > version.started_at
        )
        superseded = any(row.config.url == version.config.url for row in later)
        return cls(version, sum(page.stale(now) for page in pages), sum(page.size for page in pages), last, superseded)

    @property
    def success(self) -> float | None:
        return max(0, 1 - self.last_crawl["failures"] / self.last_crawl["requests"]) if self.last_crawl else None

    def alerts(self) -> list[Alert]:
        if self.superseded:
            return []
        version, found = self.version, {}
        if self.stale > MOST_STALE * version.pages:
            found["stale_pages"] = (
                f"{self.stale:,} of {version.pages:,} pages are past their TTL. Run `docspider crawl`."
            )
        if self.success is not None and self.success < LEAST_SUCCESS:
            cause = self.last_crawl["error"] or next((row["reason"] for row in self.last_crawl["failed"]), "")
            found["fetch_success"] = f"only {self.success:.1%} of the last crawl's requests succeeded: {cause}"
        if (p95 := self.last_crawl.get("p95_seconds", 0)) > SLOWEST_P95:
            found["fetch_latency"] = f"the last crawl's requests took {p95:.1f} s at the 95th percentile."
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
        }
