"""From a downloaded body to all that its page consists of: attachments, the browser's view, its own Markdown."""

import asyncio
import dataclasses
import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from docspider import urls
from docspider.crawling.analysis import Analysis
from docspider.crawling.downloads import GONE, Downloads, refusal
from docspider.crawling.report import Report
from docspider.crawling.run import Run
from docspider.errors import ConversionError, FetchError, NotStoredError, StoreError
from docspider.middlewares.client import Download
from docspider.navigation import Profile, Reading
from docspider.records import Fetched
from docspider.store import bodies
from docspider.store.rows import PageRow

ROUNDS = 40  # of further files that one page may ask for
MOST_ATTACHMENTS = 600  # for one page, in all rounds together
MOST_LOCAL_ATTACHMENTS = 10_000  # these cost no request
MARKDOWN_PROBES = 4  # for a site that turns out to have none


@dataclass(frozen=True)
class Assembled:
    """All that was downloaded for a page, and what the worker made of it."""

    fetched: Fetched
    analysis: Analysis


class Assembler:
    """Has the worker read a page, and downloads whatever else the worker asks for."""

    def __init__(self, run: Run, downloads: Downloads, report: Report) -> None:
        self.profile = Profile()
        self.has_markdown: bool | None = None  # not yet known
        self.withheld: dict[str, str] = {}  # attachments that were taken as missing without a 404 or 410 → why
        self._guessed: dict[str, bytes] = {}
        self._run = run
        self._downloads = downloads
        self._source = downloads.source
        self._report = report
        self._probes_left = MARKDOWN_PROBES
        self._in_folder = False  # whether the last Markdown found was an index.md, which the next will be too
        self._probing = asyncio.Lock()
        self._pickled: tuple[Profile, bytes] | None = None

    async def analyse(self, fetched: Fetched, *, convert: bool = True, offline: bool = False) -> Assembled:
        """The options are those of `navigation.read`."""
        if self._pickled is None or self._pickled[0] is not self.profile:
            self._pickled = self.profile, pickle.dumps((self.profile, self._source))
        options = {"section_words": self._run.settings.section_words, "convert": convert, "offline": offline}
        return Assembled(fetched, await self._run.worker.call("analyse", fetched, self._pickled[1], **options))

    async def assemble(self, url: str, download: Download, *, variant: bytes = b"", convert: bool = True) -> Assembled:
        """Raises FetchError if a part cannot be had, since the page without it would pass for a changed one."""
        fetched = Fetched(url, download.body, download.content_type, variant=variant)
        if self._source.render == "always" and "html" in (download.content_type or "html"):
            page = await self._rendered(fetched, download, convert=convert)
        else:
            page = await self.analyse(fetched, convert=convert)
        for _ in range(ROUNDS):
            reading = page.analysis.reading
            if reading.kind == "needs_attachments":
                attachments = await self._with_wanted(page.fetched, reading)
                page = await self.analyse(dataclasses.replace(page.fetched, attachments=attachments), convert=convert)
            elif reading.kind == "needs_browser":
                try:
                    page = await self._rendered(page.fetched, download, convert=convert)
                except FetchError as error:
                    return await self._without_browser(page, error, convert=convert)
            elif reading.kind == "page" and convert and not variant:
                return await self._with_own_markdown(page)
            else:
                return page
        raise FetchError("it keeps asking for further files", "status")

    async def assemble_file(self, fetched: Fetched, read: Callable[[str], bytes]) -> Assembled:
        """A file of a folder or repository. `read` gives the source's file at a path, or nothing if it has none."""
        for _ in range(ROUNDS):
            page = await self.analyse(fetched)
            if page.analysis.reading.kind != "needs_attachments":
                return page
            wanted = page.analysis.reading.wanted
            if len(fetched.attachments) + len(wanted) > MOST_LOCAL_ATTACHMENTS:
                break
            attachments = {**fetched.attachments, **{path: read(path) for path in wanted}}
            if sum(map(len, attachments.values())) > (limit := self._run.settings.max_page_size):
                raise ConversionError(f"the files that it includes are larger than max_page_size, {limit:,} bytes")
            fetched = dataclasses.replace(fetched, attachments=attachments)
        raise ConversionError("it keeps asking for further files")

    def is_unchanged(self, page: PageRow, fetched: Fetched, read: Callable[[str], bytes]) -> bool:
        """Whether a file, and each file that its stored page needed, is as it was."""
        if page.body_hash == bodies.sha256(bodies.serialise(fetched)):
            return True
        try:
            stored = self._run.writer.fetched(page)
        except (NotStoredError, StoreError):
            return False
        is_same = dataclasses.replace(stored, attachments={}) == fetched
        return is_same and all(read(path) == body for path, body in stored.attachments.items())

    async def _with_wanted(self, fetched: Fetched, reading: Reading) -> dict[str, bytes]:
        """A page's attachments with those that it asks for. The ones past its budget are empty."""
        allowed = reading.wanted[: max(MOST_ATTACHMENTS - len(fetched.attachments), 0)]
        if len(allowed) < len(reading.wanted):
            self._report.warn(
                f"Pages may be missing: only {MOST_ATTACHMENTS} files that {fetched.url} names were read."
            )
        bodies = await asyncio.gather(*map(self._guess if reading.optional else self._attachment, allowed))
        return {**fetched.attachments, **dict.fromkeys(reading.wanted, b""), **dict(zip(allowed, bodies, strict=True))}

    async def _attachment(self, url: str) -> bytes:
        try:
            download = await self._downloads.shared(url)
        except FetchError as error:
            if error.cause in ("robots", "forbidden_address", "ignored"):
                return b""
            raise
        if download.status == 200:
            return download.body
        if download.status == 403 or download.location:  # storage buckets say 403 for a missing file
            self.withheld[url] = str(refusal(download))
        elif download.status not in GONE:
            raise refusal(download)
        return b""

    async def _guess(self, url: str) -> bytes:
        """A file that may not exist, and without which the page is still whole."""
        if url not in self._guessed:
            try:
                download = await self._downloads.file(url)
                if download.status not in (200, *GONE):
                    raise refusal(download)
                self._guessed[url] = download.body if download.status == 200 else b""
            except FetchError as error:
                self._guessed[url], self.withheld[url] = b"", str(error)
        return self._guessed[url]

    async def _rendered(self, fetched: Fetched, shell: Download, *, convert: bool) -> Assembled:
        download = await self._downloads.rendered(fetched.url, shell)
        if download.location:
            return Assembled(fetched, Analysis(Reading(kind="redirect", redirect=download.location)))
        if download.status != 200:
            raise refusal(download)
        content_type = download.content_type or "text/html; charset=utf-8"
        seen = dataclasses.replace(fetched, body=download.body, content_type=content_type, rendered=download.rendered)
        return await self.analyse(seen, convert=convert)

    async def _without_browser(self, page: Assembled, error: FetchError, *, convert: bool) -> Assembled:
        """On a machine without a browser, a page that only lacks its menu is still worth having."""
        content = (page if convert else await self.analyse(page.fetched)).analysis.content
        if error.cause != "browser" or content is None:
            raise error
        self._report.warn(f"Pages may be missing, because the site builds its menu by script: {error}")
        reading = dataclasses.replace(page.analysis.reading, kind="page")
        return Assembled(page.fetched, dataclasses.replace(page.analysis, reading=reading))

    async def _with_own_markdown(self, page: Assembled) -> Assembled:
        reading = page.analysis.reading
        if not (self._source.markdown and reading.markdown_urls):
            return page
        if self.has_markdown is None:
            async with self._probing:  # one page at a time, until the answer is known
                if self.has_markdown is None:
                    return await self._try_variants(page, reading.markdown_urls[: min(2, self._probes_left)])
        if self.has_markdown:
            usual_first = sorted(
                reading.markdown_urls[:2], key=lambda url: url.endswith("/index.md") != self._in_folder
            )
            return await self._try_variants(
                page, reading.markdown_urls[:2] if reading.markdown_declared else usual_first
            )
        return await self._try_variants(page, self._declared(reading))

    def _declared(self, reading: Reading) -> tuple[str, ...]:
        """A page that names its Markdown is believed, until the site has named too many that were of no use."""
        return reading.markdown_urls[:1] if reading.markdown_declared and self._probes_left > -2 else ()

    async def _try_variants(self, page: Assembled, candidates: Sequence[str]) -> Assembled:
        for candidate in candidates:
            if not urls.same_host(candidate, page.fetched.url):
                continue
            self._probes_left -= 1
            try:
                download = await self._downloads.file(candidate, probe=not self.has_markdown)
            except FetchError:
                continue
            if download.status == 200 and download.body != page.fetched.body:
                better = await self.analyse(dataclasses.replace(page.fetched, variant=download.body))
                if better.analysis.reading.from_markdown:
                    self.has_markdown, self._in_folder = True, candidate.endswith("/index.md")
                    return better
        if self.has_markdown is None and self._probes_left <= 0:
            self.has_markdown = False
        return page
