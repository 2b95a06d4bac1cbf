"""A run's reports in words."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from docspider.crawling.report import Report
from docspider.terminal import byte_size, count, printable

EXAMPLES = 5
_NAMED = ("PDF", "binary")  # skipped files that a user may well miss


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
        "cached": report.cached,
        "removed": report.removed,
        "failed": len(report.failed),
    }
    said = ", ".join(f"{number:,} {what}" for what, number in figures.items() if number)
    if report.kind == "sitemap" and not report.error:
        fetched = report.added + report.changed + report.unchanged
        said = f"{fetched:,} fetched, {report.cached:,} cached, {len(report.failed) + len(report.dead):,} failed"
        said += f", {report.removed:,} removed" if report.removed else ""
    if report.pages or said or not report.error:
        held = f"{count(report.pages, 'file' if report.kind == 'files' else 'page')}, {byte_size(report.size_bytes)}"
        yield f"{report.label}: {held} ({said or 'nothing to do'}) in {report.seconds:.1f} s"
    else:
        yield f"{report.label}:"
    yield from details(report)


def details(report: Report) -> Iterator[str]:
    if report.skipped:
        reasons = Counter({reason: len(addresses) for reason, addresses in report.skipped.items()})
        yield "  Skipped: " + ", ".join(f"{number:,} {reason}" for reason, number in reasons.most_common())
        for reason in filter(lambda reason: reason.startswith(_NAMED), report.skipped):
            yield from _some(dict.fromkeys(report.skipped[reason], reason), 4 * EXAMPLES)
    if report.dead:
        yield f"  {count(len(report.dead), 'dead link')}:"
        yield from _some(report.dead, EXAMPLES)
    if report.failed:
        kept = f", and the stored copies of {report.kept:,} were kept" if report.kept else ""
        yield f"  {count(len(report.failed), 'page')} failed{kept}:"
        yield from _some(report.failed, 2 * EXAMPLES)
    yield from (f"  Warning: {warning}" for warning in report.warnings)
    yield from (f"  INCOMPLETE: {limit}" for limit in report.limits)
    if report.error:
        yield f"  FAILED: {report.error}"
    elif not report.ok:
        yield "  FAILED: the result is partial. The next crawl tries those pages again."


def _some(causes: Mapping[str, str], most: int) -> Iterator[str]:
    yield from (f"    {url}: {causes[url]}" for url in sorted(causes)[:most])
    if len(causes) > most:
        yield f"    and {len(causes) - most:,} more; see --json"
