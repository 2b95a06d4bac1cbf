"""Starts Scrapy, for `scrapy crawl` and for the `docspider` command alike. A process can start it only once."""

import argparse
import gc
import logging
import os
import sys
from collections.abc import AsyncIterator, Sequence
from typing import Any

from scrapy import Spider
from scrapy.commands import crawl
from scrapy.crawler import AsyncCrawlerProcess, CrawlerProcessBase
from scrapy.settings import Settings

from docspider import logs, telemetry
from docspider.config import Config, Source, load_config
from docspider.crawling import failures, progress
from docspider.crawling.report import Report, exit_code, summary
from docspider.crawling.run import Job, Run
from docspider.errors import ConfigError, DocspiderError, FetchError
from docspider.signin.sessions import signed_in
from docspider.sources import packs
from docspider.spiders import docs
from docspider.store.writer import Writer
from docspider.terminal import printable, use_utf8

logger = logging.getLogger(__name__)


def run_jobs(config: Config, jobs: Sequence[Job], process: CrawlerProcessBase | None = None) -> list[Report]:
    """Raises ConfigError and StoreError if the run cannot start. All that goes wrong later is in the reports."""
    _refuse_if_none_can_run(config, jobs)
    gc.freeze()  # the imported modules need not be searched for cycles again and again
    gc.set_threshold(20_000, 20, 20)
    if not any(job.preview for job in jobs):
        telemetry.start(config.settings)
    process = process or AsyncCrawlerProcess(_scrapy_settings())
    logging.getLogger("scrapy").setLevel(process.settings["LOG_LEVEL"])  # else it words two unseen lines for each page
    crawler = process.create_crawler(docs.DocsSpider)
    with telemetry.span("docspider.crawl"), progress.display() as display:
        run = Run(crawler, config.settings, display, crawls=any(not job.pages for job in jobs))
        process.crawl(crawler, jobs=jobs, config=config, docspider_run=run)
        process.start()
        if process.bootstrap_failed:
            raise ConfigError("Scrapy could not start. Check the components that its settings name.")
        run.finish()
    return run.reports


def download_packs(config: Config, sources: Sequence[Source]) -> list[bytes]:
    """The pack at each source's address, without opening the index. Raises the first failure."""
    bodies: list[bytes] = []
    errors: list[DocspiderError] = []

    class PackSpider(Spider):
        """Downloads the packs through the same middlewares as a crawl."""

        name = "packs"

        async def start(self) -> AsyncIterator[Any]:
            try:
                bodies.extend([(await packs.download(self.crawler, signed_in(it, config))).body for it in sources])
            except DocspiderError as error:
                errors.append(error)
            async for request in super().start():  # there are none, but Scrapy expects a generator
                yield request

    process = AsyncCrawlerProcess(_scrapy_settings())
    process.crawl(PackSpider, config=config)
    process.start()
    if not bodies:
        raise errors[0] if errors else FetchError("The download broke off, and nothing was changed. Try it again.")
    return bodies


def _refuse_if_none_can_run(config: Config, jobs: Sequence[Job]) -> None:
    """One source's missing secret does not stop the others; the spider reports it."""
    errors, reports = [], []
    for job in jobs:
        try:
            return docs.check_job(job)
        except ConfigError as error:
            errors.append(error)
            if not job.pages:
                source = job.source
                reports.append(Report(source.name, source.url, source.kind, source.version, error=str(error)))
    if config.settings.database.exists():
        with Writer(config.settings) as writer:
            failures.record(writer, reports, config.sources)
    raise errors[0]


def _scrapy_settings() -> Settings:
    """docspider's, and over them the user's. No scrapy.cfg is looked for, since it could be any project's."""
    settings = Settings()
    settings.setmodule("docspider.settings")
    if module := os.environ.get("SCRAPY_SETTINGS_MODULE"):
        try:
            settings.setmodule(module)
        except ImportError as error:
            raise ConfigError(f"SCRAPY_SETTINGS_MODULE is {module}: {error}. Put its folder in PYTHONPATH.") from None
    settings.set("LOG_INSTALL_ROOT_HANDLER", _wants_scrapys_log(settings) or bool(settings["LOG_FILE"]))
    return settings


def _wants_scrapys_log(settings: Settings) -> bool:
    """Whether the user's settings ask for more than docspider's few lines. The stats are logged as information."""
    if settings.getbool("STATS_DUMP") and settings["LOG_LEVEL"] == "WARNING":
        settings.set("LOG_LEVEL", "INFO", "cmdline")
    return bool(settings["LOG_LEVEL"] != "WARNING")


class Command(crawl.Command):
    """`scrapy crawl`, with the summary and the exit codes of `docspider crawl`."""

    def long_desc(self) -> str:
        return f"Run a spider. `docs` crawls what is due. {docs.USAGE}"

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        super().process_options(args, opts)
        use_utf8()
        log_format = os.environ.get(logs.VARIABLE, "text").lower()
        if self.settings is not None and (
            log_format == "json" or not (_wants_scrapys_log(self.settings) or opts.nolog)
        ):
            self.settings.set("LOG_INSTALL_ROOT_HANDLER", False, priority="cmdline")
            logs.use(log_format, file=self.settings["LOG_FILE"])

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        assert self.settings is not None
        try:
            reports = self._crawl(args, opts)
        except DocspiderError as error:
            text, self.exitcode, stream = f"Error: {printable(str(error))}", error.exit_code, sys.stderr
        else:
            exports_to_stdout = "stdout:" in self.settings.getdict("FEEDS")
            text, stream = summary(reports), sys.stderr if exports_to_stdout else sys.stdout
            self.exitcode = self.exitcode or exit_code(reports)
        if text:
            print(text, file=stream)
        if self.settings["LOG_FILE"]:  # Scrapyd keeps a job's log file, but not its output or its exit code
            level = logging.ERROR if self.exitcode else logging.WARNING
            logger.log(level, "Finished with exit code %d.\n%s", self.exitcode, text)

    def _crawl(self, args: list[str], opts: argparse.Namespace) -> list[Report]:
        process, config = self.crawler_process, load_config(trust_cwd=True)
        assert process
        names = process.spider_loader.list()
        if len(args) != 1 or args[0] not in names:
            raise ConfigError(f"Name one spider: {', '.join(names)}. For example: scrapy crawl docs [-a source=NAME]")
        if args == ["docs"]:
            return run_jobs(config, docs.plan(config, opts.spargs), process)
        process.crawl(crawler := process.create_crawler(args[0]), **opts.spargs)
        process.start()
        self.exitcode = int(process.bootstrap_failed)
        return Run.of(crawler).reports if hasattr(crawler.spider, "docspider_run") else []
