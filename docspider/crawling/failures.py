"""Puts crawls that broke off into the history, so that `docspider status` can name the cause."""

import logging
import time
from collections.abc import Iterable, Sequence

from docspider.config import Source
from docspider.crawling.report import Report
from docspider.errors import StoreError
from docspider.store.rows import VersionRow
from docspider.store.writer import Writer

logger = logging.getLogger(__name__)


def record(writer: Writer, reports: Iterable[Report], tables: Sequence[Source]) -> None:
    """Add each full crawl with an error to its version's history, unless the crawl wrote that error itself."""
    if not (failed := [report for report in reports if report.error]):
        return
    try:
        with writer.transaction():
            rows = sorted(writer.versions(), key=lambda row: -row.started_at)
            for report in failed:
                if not (row := _version_of(report, rows, tables)):
                    continue
                began = time.time() - (time.monotonic() - report.began)
                recent = (crawl for crawl in writer.crawls(row.id) if crawl.started_at >= began)
                if not any(crawl.report.get("error") == report.error for crawl in recent):
                    # Requests to another address say nothing of how well the stored version's site answers.
                    traffic = {} if report.url in (row.config.url, row.config.pack) else {"requests": 0, "failures": 0}
                    writer.end_crawl(writer.begin_crawl(row.id), report.as_json() | traffic)
    except StoreError as error:
        logger.warning("The failure could not be recorded for `docspider status`: %s", error)


def _version_of(report: Report, rows: Sequence[VersionRow], tables: Sequence[Source]) -> VersionRow | None:
    """The first from the report's address. If a table's address was edited, the first that no table has any more."""
    name = report.source.lower()
    named = [it for it in rows if it.source.lower() == name and report.version.lower() in ("", it.name.lower())]
    listed = {table.url for table in tables if table.name.lower() == name}
    own = [it for it in named if report.url in (it.config.url, it.config.pack)]
    left = [
        it for it in named if report.url in listed and not (it.remembered or listed & {it.config.url, it.config.pack})
    ]
    return next(iter(own or left), None)
