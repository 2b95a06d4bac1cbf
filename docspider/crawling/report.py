"""What a crawl of one version did, as figures and in words."""

import re
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from docspider.config.model import UNVERSIONED
from docspider.terminal import byte_size, count, printable

if TYPE_CHECKING:
    from docspider.store.writer import Writer

FAILURE_SHARE = 0.05  # of page requests, with those that a sitemap saved; above it a crawl has failed
LISTED = 200  # addresses kept for each list of a report
EXAMPLES = 5
_NAMED = ("binary",)  # skipped files that a user may well miss
_DOCUMENT = re.compile(r"\.(pdf|docx?|od[tp]|rtf|pptx?|xlsx?|epub|chm)(\?|$)", re.IGNORECASE)
_UNREADABLE = ("PDF ", "Word file ", "document ")  # how the causes begin that only a document can have
# The reasons for which a user may miss a document, each with its wording. Other editions and exclusions are no loss.
_MISSED = {
    "not a page": "its format or its folder is not read",
    "binary": "its format is not read",
    "outside the scope": "outside the scope",
    "wiki attachment": "wiki attachment; `docspider fetch` takes it",
    "disallowed by robots.txt": "disallowed by robots.txt",
}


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
    """The outcome of one job, which is printed and kept in the version's history."""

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
    cached: int = 0  # not asked about
    confirmed: int = 0  # those of `cached` that were due, and whose dates in the sitemap have not moved

    failed: dict[str, str] = field(default_factory=dict)  # address → cause
    kept: int = 0  # stored pages among those, whose old copies stay
    dead: dict[str, str] = field(default_factory=dict)
    skipped: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # reason → addresses
    limits: list[str] = field(default_factory=list)  # that cut the crawl short
    doubts: list[str] = field(default_factory=list)  # what the audit finds to be missing
    notes: list[str] = field(default_factory=list)  # what the audit has mended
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
    at_least: bool = False  # `total` counts only the addresses found so far, so it and the time left may grow
    marks: deque[tuple[float, int]] = field(default_factory=lambda: deque(maxlen=30))  # recent times, with `done`
    crawl_id: int = 0
    finished: bool = False
    noun: str = "page"  # what the summary calls a page
    counts_fetched: bool = False  # the summary gives one figure for all the pages that were asked about

    @property
    def label(self) -> str:
        return self.source if self.version in ("", UNVERSIONED) else f"{self.source} {self.version}"

    @property
    def ok(self) -> bool:
        too_many = self.traffic.failures > FAILURE_SHARE * (self.traffic.requests + self.confirmed)
        return not (self.error or self.kept or too_many or any(receipt.error for receipt in self.receipts))

    @property
    def seconds_left(self) -> int | None:
        """At the recent pace; None until that is known."""
        if not self.marks:
            return None
        (began, before), (now, done) = self.marks[0], self.marks[-1]
        return round((self.total - self.done) * (now - began) / (done - before)) if done > before else None

    @property
    def skipped_documents(self) -> dict[str, str]:
        """The PDFs, Word files and the like that were found and not stored, each with the cause."""
        found = {url: why for why, all_ in self.skipped.items() if why.startswith(_UNREADABLE) for url in all_}
        for why, wording in _MISSED.items():
            found |= {url: wording for url in self.skipped.get(why, ()) if _DOCUMENT.search(url)}
        return found

    def count(self, writer: "Writer", version_id: int) -> None:
        """Take the crawl's changes and the version's size from the store."""
        changes = writer.count_changes(self.crawl_id)
        self.added, self.changed, self.removed = (changes.get(it, 0) for it in ("added", "changed", "removed"))
        self.pages, self.size_bytes = writer.measure(version_id)
        self.seconds = time.monotonic() - self.began

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def as_json(self) -> dict[str, Any]:
        plain = "source version kind full url generator scope ok error busy pages size_bytes added changed removed"
        plain += " unchanged cached confirmed kept limits doubts notes warnings"
        unread = self.skipped_documents | {url: why for url, why in self.failed.items() if _DOCUMENT.search(url)}
        return {name: getattr(self, name) for name in plain.split()} | {
            "failed_count": len(self.failed),
            "failed": _listed(self.failed),
            "dead_count": len(self.dead),
            "dead": _listed(self.dead),
            "skipped": {why: {"count": len(all_), "urls": sorted(all_)[:LISTED]} for why, all_ in self.skipped.items()},
            "unread_documents": _listed(unread),
            "unread_documents_count": len(unread),
            "requests": self.traffic.requests,
            "failures": self.traffic.failures,
            "bytes": self.traffic.bytes,
            "p95_seconds": round(self.traffic.p95, 3),
            "seconds": round(self.seconds, 2),
        }


def _listed(causes: dict[str, str]) -> list[dict[str, str]]:
    return [{"url": url, "reason": causes[url]} for url in sorted(causes)[:LISTED]]


def exit_code(reports: Sequence[Report]) -> int:
    return max((report.exit_code for report in reports if not report.ok), default=0)


def summary(reports: Sequence[Report]) -> str:
    return printable("\n".join(line for report in reports for line in _lines(report)))


def _lines(report: Report) -> Iterator[str]:
    if report.busy:
        yield from report.warnings
        return
    figures = {
        "added": report.added,
        "changed": report.changed,
        "unchanged": report.unchanged,
        "confirmed by the sitemap": report.confirmed,
        "cached": report.cached - report.confirmed,
        "removed": report.removed,
        "failed": len(report.failed),
    }
    said = ", ".join(f"{number:,} {what}" for what, number in figures.items() if number)
    if report.counts_fetched and not report.error:
        fetched = report.added + report.changed + report.unchanged
        said = f"{fetched:,} fetched, {report.cached:,} cached, {len(report.failed) + len(report.dead):,} failed"
        said += f", {report.removed:,} removed" if report.removed else ""
        said += f"; {report.confirmed:,} of the cached confirmed by the sitemap" if report.confirmed else ""
    if report.pages or said or not report.error:
        held = f"{count(report.pages, report.noun)}, {byte_size(report.size_bytes)}"
        yield f"{report.label}: {held} ({said or 'nothing to do'}) in {report.seconds:.1f} s"
    else:
        yield f"{report.label}:"
    yield from details(report)


def details(report: Report) -> Iterator[str]:
    if report.skipped:
        reasons = Counter({reason: len(addresses) for reason, addresses in report.skipped.items()})
        brief = [(reason.partition(";")[0], number) for reason, number in reasons.most_common()]
        yield "  Skipped: " + ", ".join(f"{number:,} {reason}" for reason, number in brief)
        named = {url: reason for reason in _NAMED for url in report.skipped.get(reason, ())}
        yield from _some(report.skipped_documents | named, 4 * EXAMPLES)
    if report.dead:
        yield f"  {count(len(report.dead), 'dead link')}:"
        yield from _some(report.dead, EXAMPLES)
    if report.failed:
        kept = f", and the stored copies of {report.kept:,} were kept" if report.kept else ""
        yield f"  {count(len(report.failed), 'page')} failed{kept}:"
        yield from _some(report.failed, 2 * EXAMPLES)
    yield from (f"  {note}" for note in report.notes)
    yield from (f"  Warning: {warning}" for warning in report.warnings)
    yield from (f"  INCOMPLETE: {limit}" for limit in report.limits)
    yield from (f"  INCOMPLETE: {doubt}" for doubt in report.doubts)
    if report.error:
        yield f"  FAILED: {report.error}"
    elif not report.ok:
        yield "  FAILED: the result is partial. The next crawl tries those pages again."


def _some(causes: Mapping[str, str], most: int) -> Iterator[str]:
    yield from (f"    {url}: {causes[url]}" for url in sorted(causes)[:most])
    if len(causes) > most:
        yield f"    and {len(causes) - most:,} more; see --json"
