"""Puts crawls that broke off into the history, so that `docspider status` can name the cause."""

import logging
import time
from collections.abc import Iterable

from docspider.crawling.report import Report
from docspider.errors import StoreError
from docspider.store.writer import Writer

logger = logging.getLogger(__name__)


def record(writer: Writer, reports: Iterable[Report]) -> None:
    """Add each full crawl with an error to its version's history, unless the crawl wrote that error itself."""
    if not (failed := [report for report in reports if report.error]):
        return
    try:
        with writer.transaction():
            rows = sorted(writer.versions(), key=lambda row: -row.started_at)
            for report in failed:
                named = (it for it in rows if it.source.lower() == report.source.lower())
                own = (it for it in named if report.url in (it.config.url, it.config.pack))
                if not (row := next((it for it in own if report.version.lower() in ("", it.name.lower())), None)):
                    continue
                began = time.time() - (time.monotonic() - report.began)
                recent = (crawl for crawl in writer.crawls(row.id) if crawl.started_at >= began)
                if not any(crawl.report.get("error") == report.error for crawl in recent):
                    writer.end_crawl(writer.begin_crawl(row.id), report.as_json())
    except StoreError as error:
        logger.warning("The failure could not be recorded for `docspider status`: %s", error)
