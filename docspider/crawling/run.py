"""One run of the spider, from the checks before it to the last vector after it. A process can make only one."""

import dataclasses
import gc
import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

from scrapy.settings import Settings as ScrapySettings

from docspider import telemetry
from docspider.config import Config
from docspider.crawling import progress
from docspider.crawling.jobs import Job
from docspider.crawling.report import Report
from docspider.crawling.session import Session
from docspider.embeddings import Backfill
from docspider.errors import ConfigError
from docspider.middlewares.access import check_access
from docspider.spiders.docs import DocsSpider
from docspider.store import files
from docspider.store.vectors import missing as unembedded
from docspider.store.writer import Writer
from docspider.terminal import count

if TYPE_CHECKING:
    from scrapy.crawler import CrawlerProcessBase

logger = logging.getLogger(__name__)

SHORT_QUEUE = 100  # sections without a vector; a fetch leaves a longer queue, and its own pages, to a crawl


def run(config: Config, jobs: Sequence[Job], process: "CrawlerProcessBase | None" = None) -> list[Report]:
    """Raises ConfigError and StoreError if the run cannot start. All that goes wrong later is in the reports."""
    refused = _refused(jobs)
    full = any(not job.pages for job in jobs)
    gc.freeze()  # the imported modules need not be searched for cycles again and again
    gc.set_threshold(20_000, 20, 20)
    if not any(job.preview for job in jobs):
        telemetry.start(config.settings)
    with telemetry.span("docspider.crawl"), Writer(config.settings) as writer, progress.display() as display:
        embeds = full or unembedded(writer.connection) <= SHORT_QUEUE
        embedding = config.settings if embeds else dataclasses.replace(config.settings, embeddings="off")
        vectors = Backfill(embedding, on_progress=display.step, download=full)
        session = Session(config.settings, writer, vectors, display)
        files.write_pending(writer, session.unwritten)  # what a kill or a full disk left undone
        process = process or _process()
        runnable = [job for number, job in enumerate(jobs) if number not in refused]
        process.crawl(process.create_crawler(DocsSpider), config=config, session=session, jobs=runnable)
        try:
            process.start()
            _account(session, jobs, refused)
            wanted = any(full or report.added or report.changed for report in session.reports)
            if wanted and all(report.finished for report in session.reports) and (note := vectors.finish()):
                session.reports[-1].warn(note)
        finally:
            session.converter.close()
            vectors.cancel()
    for report in session.reports if logger.isEnabledFor(logging.INFO) else ():  # as it is for structured logs
        figures = {key: value for key, value in report.as_json().items() if not isinstance(value, list | tuple | dict)}
        logger.info("%s: the crawl %s", report.label, "ended" if report.ok else "failed", extra={"fields": figures})
    return session.reports


def exit_code(reports: Sequence[Report]) -> int:
    return max((report.exit_code for report in reports if not report.ok), default=0)


def _process() -> "CrawlerProcessBase":
    from scrapy.crawler import AsyncCrawlerProcess

    settings = ScrapySettings()
    settings.setmodule("docspider.settings", priority="project")
    settings.set("LOG_INSTALL_ROOT_HANDLER", False)
    return AsyncCrawlerProcess(settings)


def _refused(jobs: Sequence[Job]) -> dict[int, ConfigError]:
    """The jobs that cannot be let in, by position. One source's missing secret must not stop the others."""
    errors = {}
    for number, job in enumerate(jobs):
        try:
            if not job.text:
                check_access(job.source)
        except ConfigError as error:
            errors[number] = error
    if errors and len(errors) == len(jobs):
        raise errors[0]
    return errors


def _account(session: Session, jobs: Sequence[Job], refused: dict[int, ConfigError]) -> None:
    """Put into the reports what the spider could not."""
    for number, error in refused.items():
        report = session.report_on(jobs[number].source)
        report.error, report.exit_code, report.finished = str(error), error.exit_code, True
    reported = {report.source for report in session.reports}
    for job in jobs:
        if job.source.name not in reported:
            session.report_on(job.source)
    for report in session.reports:
        if not report.finished:
            report.error = session.failure or "The crawl was interrupted. Run it again to continue."
    if session.unwritten and session.reports:
        path, cause = next(iter(session.unwritten.items()))
        last = session.reports[-1]
        last.error = (
            f"{last.error} The files of {count(len(session.unwritten), 'page')} could not be written, such as "
            f"{session.settings.docs_dir / path}: {cause}. The pages are searchable; the next run tries again."
        ).strip()
