"""What a crawl of one version did."""

import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from docspider.config.model import UNVERSIONED

FAILURE_SHARE = 0.05  # of page requests; above it a crawl has failed
LISTED = 200  # addresses kept for each list of a report


@dataclass
class Traffic:
    """Requests for pages. Probes count nowhere, and a dead link is no failure."""

    requests: int = 0
    failures: int = 0
    bytes: int = 0
    seconds: list[float] = field(default_factory=list)

    @property
    def p95(self) -> float:
        return sorted(self.seconds)[int(0.95 * (len(self.seconds) - 1) + 0.5)] if self.seconds else 0.0


@dataclass(frozen=True)
class Receipt:
    """What became of an address that was asked for by name."""

    url: str
    status: str  # stored, unchanged, cached or failed
    stored_url: str = ""
    title: str = ""
    size_bytes: int = 0
    error: str = ""


@dataclass
class Report:
    source: str
    url: str
    kind: str
    version: str = ""
    full: bool = True  # not just some pages by name
    generator: str = ""
    scope: tuple[str, ...] = ()

    pages: int = 0  # stored now
    size_bytes: int = 0  # of their Markdown
    added: int = 0
    changed: int = 0
    removed: int = 0
    unchanged: int = 0
    cached: int = 0  # not due, so not asked about

    failed: dict[str, str] = field(default_factory=dict)  # address → cause
    kept: int = 0  # stored pages among those, whose old copies stay
    dead: dict[str, str] = field(default_factory=dict)
    skipped: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # reason → addresses
    limits: list[str] = field(default_factory=list)  # that cut the crawl short
    warnings: list[str] = field(default_factory=list)
    error: str = ""
    exit_code: int = 1  # unless it is ok
    busy: bool = False
    receipts: list[Receipt] = field(default_factory=list)
    traffic: Traffic = field(default_factory=Traffic)
    began: float = field(default_factory=time.monotonic)
    seconds: float = 0.0

    done: int = 0  # addresses, for the progress bar
    total: int = 0
    finished: bool = False

    @property
    def label(self) -> str:
        return self.source if self.version in ("", UNVERSIONED) else f"{self.source} {self.version}"

    @property
    def ok(self) -> bool:
        too_many = self.traffic.failures > FAILURE_SHARE * self.traffic.requests
        return not (self.error or self.kept or too_many or any(receipt.error for receipt in self.receipts))

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def as_json(self) -> dict[str, Any]:
        plain = "source version kind full url generator scope ok error busy pages size_bytes added changed removed"
        plain += " unchanged cached kept limits warnings"
        return {name: getattr(self, name) for name in plain.split()} | {
            "failed_count": len(self.failed),
            "failed": _listed(self.failed),
            "dead_count": len(self.dead),
            "dead": _listed(self.dead),
            "skipped": {why: {"count": len(all_), "urls": sorted(all_)[:LISTED]} for why, all_ in self.skipped.items()},
            "requests": self.traffic.requests,
            "failures": self.traffic.failures,
            "bytes": self.traffic.bytes,
            "p95_seconds": round(self.traffic.p95, 3),
            "seconds": round(self.seconds, 2),
        }


def _listed(causes: dict[str, str]) -> list[dict[str, str]]:
    return [{"url": url, "reason": causes[url]} for url in sorted(causes)[:LISTED]]
