"""`scrapy crawl docs`, with the summary and the exit codes of `docspider crawl`."""

import argparse
import contextlib
import dataclasses
import sys

from scrapy.commands import crawl

from docspider.config import load_config
from docspider.crawling import run
from docspider.crawling.plan import Planner
from docspider.crawling.summary import summary
from docspider.errors import ConfigError, DocspiderError, did_you_mean
from docspider.terminal import printable, use_utf8

_SWITCHES = ("refresh", "force", "allow_removals")


class Command(crawl.Command):
    def long_desc(self) -> str:
        return (
            "Crawl what is due. Takes -a source=NAME[,NAME...], and -a refresh=true, force=true, allow_removals=true."
        )

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        use_utf8()
        try:
            if args != ["docs"]:
                raise ConfigError("The spider's name is docs. Run: scrapy crawl docs [-a source=NAME]")
            self._crawl({key: value for key, value in opts.spargs.items() if not key.startswith("_")})
        except DocspiderError as error:
            print(f"Error: {printable(str(error))}", file=sys.stderr)
            self.exitcode = error.exit_code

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
        self.exitcode = run.exit_code(reports)
