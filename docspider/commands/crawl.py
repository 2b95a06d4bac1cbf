"""`scrapy crawl docs`, with the summary and the exit codes of `docspider crawl`."""

import argparse
import contextlib
import dataclasses
import logging
import os
import sys

from scrapy.commands import crawl

from docspider import logs
from docspider.config import load_config
from docspider.crawling import run
from docspider.crawling.plan import Planner
from docspider.crawling.summary import summary
from docspider.errors import ConfigError, DocspiderError, did_you_mean
from docspider.terminal import printable, use_utf8

logger = logging.getLogger(__name__)

_SWITCHES = ("refresh", "force", "allow_removals")


class Command(crawl.Command):
    def long_desc(self) -> str:
        return (
            "Crawl what is due. Takes -a source=NAME[,NAME...], and -a refresh=true, force=true, allow_removals=true."
        )

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        super().process_options(args, opts)
        use_utf8()
        log_format = os.environ.get(logs.VARIABLE, "text").lower()
        if self.settings is not None and (log_format == "json" or not (opts.loglevel or opts.nolog)):
            self.settings.set("LOG_INSTALL_ROOT_HANDLER", False, priority="cmdline")
            logs.use(log_format, file=self.settings["LOG_FILE"])

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        try:
            if args != ["docs"]:
                raise ConfigError("The spider's name is docs. Run: scrapy crawl docs [-a source=NAME]")
            self._crawl({key: value for key, value in opts.spargs.items() if not key.startswith("_")})
        except DocspiderError as error:
            print(f"Error: {printable(str(error))}", file=sys.stderr)
            self._log_outcome(f"Error: {error}", error.exit_code)

    def _crawl(self, arguments: dict[str, str]) -> None:
        targets = [name.strip() for name in arguments.pop("source", "").split(",") if name.strip()]
        for key, value in arguments.items():
            if key not in _SWITCHES:
                advice = did_you_mean(key, ("source", *_SWITCHES)) or f" {self.long_desc()}"
                raise ConfigError(f"Unknown argument -a {key}.{advice}")
            if value.lower() not in ("true", "false", "1", "0"):
                raise ConfigError(f"-a {key}={value} is wrong: expected true or false.")
        refresh, force, allow_removals = (arguments.get(key, "").lower() in ("true", "1") for key in _SWITCHES)
        config = load_config(trust_cwd=True)
        with contextlib.closing(Planner(config)) as planner:
            jobs = planner.crawl(targets, {})
        jobs = [dataclasses.replace(job, refresh=refresh, force=force, allow_removals=allow_removals) for job in jobs]
        reports = run.run(config, jobs, self.crawler_process)
        print(summary(reports))
        self._log_outcome(summary(reports), run.exit_code(reports))

    def _log_outcome(self, text: str, code: int) -> None:
        """Scrapyd keeps a job's log file, but not its output or its exit code."""
        self.exitcode = code
        if self.settings is not None and self.settings["LOG_FILE"]:
            logger.log(logging.ERROR if code else logging.WARNING, "Finished with exit code %d.\n%s", code, text)
