"""What every kind of source has in common."""

import re
from abc import ABC, abstractmethod
from typing import Any, ClassVar
from urllib.parse import unquote, urlsplit

from docspider import urls
from docspider.config import Source, values
from docspider.config.tables import checked_value
from docspider.crawling.fetch import Fetcher
from docspider.crawling.report import Report
from docspider.crawling.run import Job, Run
from docspider.errors import ConfigError
from docspider.store.rows import PageRow, VersionRow

_PLAIN_FOLDERS = frozenset({"app", "docs", "doc", "documentation", "html", "en", "latest", "current", "stable", "main"})


class SourceKind(ABC):
    """An instance crawls one version of a source. The class tells the rest of docspider how its kind differs."""

    is_remote: ClassVar[bool] = True  # its pages are requested over HTTP, with the source's access settings
    has_scope: ClassVar[bool] = False  # any address within its scope means this source

    def __init__(self, run: Run, job: Job, report: Report) -> None:
        self.run, self.job, self.report = run, job, report
        self.source, self.writer, self.fetcher = job.source, run.writer, Fetcher(run, job, report)
        self.further_jobs: list[Job] = []  # for the other versions that the crawl found and the source asks for

    @abstractmethod
    async def crawl(self) -> None:
        """Bring the version up to date, and fill in the report."""

    @classmethod
    def address(cls, typed: str) -> str:
        """A source's `url`, from what the user typed. Raises ConfigError."""
        return str(checked_value(typed, values.page_url, "The address"))

    @classmethod
    def name_parts(cls, source: Source) -> list[str]:
        """The words to name a source by: the first alone, or with more of them if that name is taken."""
        folders = unquote(urlsplit(source.url).path).split("/")[:-1]
        words = [urls.slug(re.sub(r"[-_]?v?\d+(\.\d+)+", "", folder)) for folder in folders]
        return [urls.site_name(source.url), *([it for it in words if it and it not in _PLAIN_FOLDERS] or [source.kind])]

    @classmethod
    def doc_set(cls, source: Source) -> str:
        """What the addresses of one doc set have in common, however they are spelt."""
        return urls.page_key(source.url)

    @classmethod
    def in_pack(cls, source: Source) -> dict[str, Any]:
        """The kind and the address that the source has in a pack."""
        return {"kind": source.kind, "url": source.url}

    @classmethod
    def confirmed_at(cls, page: PageRow, version: VersionRow) -> float:
        """When a page was last known to be current."""
        return page.fetched_at

    def is_same_doc_set(self, row: VersionRow, start: str) -> bool:
        """Whether a stored version of this kind holds the doc set that is being crawled."""
        return row.config.url == self.source.url

    def claim(self, version: str, start: str = "") -> None:
        """Raise ConfigError if the job would store its pages among those of another doc set.

        A table of `seeds.toml` whose address was edited may take over, but not from a table that is still there.
        """
        source, row = self.source, self.writer.version_named(self.source.name, version)
        if row is None or not row.pages or row.config.is_loose:
            return
        if row.config.kind == source.kind and self.is_same_doc_set(row, start):
            return
        taken = f"{row.source} {row.name} holds another doc set, from {row.config.url}."
        crawled = {(report.source.lower(), report.version.lower()) for report in self.run.reports if report.finished}
        if (row.source.lower(), row.name.lower()) in crawled:
            raise ConfigError(f"{taken} Give {source.url} a name or a version of its own.")
        if self.job.remembered and not source.versions:
            raise ConfigError(
                f"{taken} Choose another --name or --version, or first run `docspider remove` on that one."
            )
