"""A subscription to a pack, which another machine crawls and exports."""

import asyncio
import contextlib
import dataclasses
import io
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, BinaryIO
from urllib.parse import unquote

from docspider import urls
from docspider.config import Source, places
from docspider.config.tables import checked_value
from docspider.crawling.downloads import refusal
from docspider.errors import ConfigError, FetchError
from docspider.middlewares.client import Client, Download, Trail, follow
from docspider.middlewares.policy import config_of, with_standard_settings
from docspider.middlewares.proxy_and_tls import check_access
from docspider.sources.base import SourceKind
from docspider.store import imports
from docspider.store.rows import VersionRow

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

    from docspider.sharing.merging import Merged

_NO_VALIDATORS = ("", "")
_TIMES_A_PAGE = 10  # a pack holds a whole manual, so it gets this many times the size and the time of one page
_HOW_TO_RAISE = {
    "too_large": f" A pack may have {_TIMES_A_PAGE} times max_page_size, which is set under [settings] in seeds.toml.",
    "timeout": f" A pack may take {_TIMES_A_PAGE} times timeout, which is set under [defaults] or in its [[source]].",
}


class PackKind(SourceKind):
    """Imports a pack from a site or a disk whenever it has changed.

    Its versions are stored as an import stores them, with the settings of the site that they came from. Their `pack`
    field ties them to the subscription.
    """

    is_remote = False  # its access settings are for the pack, and not for the pages in it

    @classmethod
    def address(cls, typed: str) -> str:
        return str(checked_value(typed, places.place(Path.cwd()), "The address"))

    @classmethod
    def name_parts(cls, source: Source) -> list[str]:
        return [urls.slug(unquote(PurePath(source.url.partition("?")[0]).stem)) or source.kind, source.kind]

    async def crawl(self) -> None:
        from docspider.sharing.pack import explain_refusal  # here, since it loads pydantic

        if self.job.remembered:
            raise ConfigError(
                f"{self.source.url} is a pack. To take it once, run `docspider import` on it. "
                "To follow it, make it the url of a [[source]] in seeds.toml."
            )
        rows = self._subscribed()
        known = {row.config.pack_validators for row in rows}  # they differ after one version was undone
        earlier = known.pop() if len(known) == 1 and not self.job.force else _NO_VALIDATORS
        with explain_refusal(self.source.url):
            file, validators = await self._open_if_changed(earlier)
            with file or contextlib.nullcontext():
                merged = await self._merge(file, validators) if file else None
        if merged is None:
            self._report([(row, None) for row in rows])
        else:
            rows = self._subscribed()
            self._report([(row, it) for it in merged for row in rows if row.name.lower() == it.version.lower()])
        self.run.write_files()

    def _subscribed(self, more: Sequence["Merged"] = ()) -> list[VersionRow]:
        """The stored versions that came from this pack, with those that `more` names."""
        source, named = self.source, {it.version.lower() for it in more}
        own = (row for row in self.writer.versions() if row.source.lower() == source.name.lower())
        wanted = (row for row in own if source.version.lower() in ("", row.name.lower()))
        return [row for row in wanted if row.config.pack == source.url or row.name.lower() in named]

    async def _open_if_changed(self, earlier: tuple[str, str]) -> tuple[BinaryIO | None, tuple[str, str]]:
        """The pack with its validators, or no file if the earlier ones still hold."""
        if urls.is_web(self.source.url):
            got = await download(self.run.crawler, self.source, earlier)
            self.report.traffic.requests, self.report.traffic.bytes = 1, len(got.body)
            return None if got.status == 304 else io.BytesIO(got.body), (got.etag, got.last_modified)
        status = (path := Path(self.source.url)).stat()
        now = str(status.st_size), str(status.st_mtime_ns)
        return None if now == earlier else path.open("rb"), now

    async def _merge(self, file: BinaryIO, validators: tuple[str, str]) -> list["Merged"]:
        from docspider.sharing.merging import Terms, merge_one
        from docspider.sharing.pack import Pack

        pack = await asyncio.to_thread(Pack.verified, file, self.run.settings)
        terms = Terms(config_of(self.run.crawler), self.in_pack, force=self.job.force, subscriber=self.source)
        with self.writer.transaction():
            merged = merge_one(pack, self.writer, terms)
            for row in self._subscribed(merged):
                marked = dataclasses.replace(row.config, pack=self.source.url, pack_validators=validators)
                imports.set_config(self.writer.connection, row.id, marked)
        return merged

    def _report(self, versions: Sequence[tuple[VersionRow, "Merged | None"]]) -> None:
        """Fill in a report for each version. One that was not merged counts as cached."""
        for number, (row, merged) in enumerate(versions):
            report = self.run.report_on(self.source) if number else self.report
            report.version, report.finished = row.name, True
            report.count(self.writer, row.id)
            if merged is None:
                report.cached = report.pages
            else:
                report.added, report.changed = merged.added, merged.changed
                report.unchanged, report.removed = merged.unchanged, merged.removed
                report.warnings += filter(
                    None, [merged.skipped and f"skipped: {merged.skipped}.", merged.vectors_warning()]
                )
            report.limits += filter(None, [row.incomplete])
            if (last := next(self.writer.crawls(row.id), None)) and last.report.get("error"):
                with self.writer.transaction():  # so that `docspider status` stops showing the failure
                    self.writer.end_crawl(self.writer.begin_crawl(row.id), report.as_json())


async def download(crawler: "Crawler", source: Source, validators: tuple[str, str] = _NO_VALIDATORS) -> Download:
    """The pack at a source's address, or the answer 304 if its validators hold. Raises ConfigError and FetchError."""
    check_access(source)
    client, source, (etag, date) = Client(crawler), with_standard_settings(source, crawler.settings), validators
    limits = {
        "download_maxsize": _TIMES_A_PAGE * config_of(crawler).settings.max_page_size,
        "download_timeout": _TIMES_A_PAGE * source.timeout,
    }

    async def get(url: str, trail: Trail) -> Download:
        return await client.get(url, source, "*/*", etag=etag, last_modified=date, trail=trail, meta=limits)

    try:
        got = await follow(source.url, get)
        if got.status != 200 and not (got.status == 304 and any(validators)):
            raise refusal(got)
    except FetchError as error:
        said = f"{source.url} was not downloaded, and nothing was changed: {error}."
        raise FetchError(said + _HOW_TO_RAISE.get(error.cause, ""), error.cause) from None
    return got
