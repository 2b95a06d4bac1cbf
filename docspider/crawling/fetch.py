"""From one address to one answer: asking the site, and saying what it showed."""

import dataclasses
import time

from docspider import urls
from docspider.crawling.assembler import Assembled, Assembler
from docspider.crawling.decision import DISALLOWED, Answer, Case
from docspider.crawling.downloads import BLOCKED, GONE, LOGIN_REQUIRED, MOVED, Downloads, leads_to_login, refusal
from docspider.crawling.report import Report
from docspider.crawling.run import Job, Run
from docspider.errors import ConversionError, FetchError
from docspider.middlewares.client import MAX_REDIRECTS, Download, Trail
from docspider.navigation.scope import JUNK, NO_CONTENT, NOT_A_PAGE
from docspider.records import Fetched
from docspider.store import bodies
from docspider.store.content import Content
from docspider.store.rows import PageRow
from docspider.store.visits import Outcome, Visit

EDITED = "text/markdown; edited"  # the type of a stored body that is a pipeline's Markdown, and not the site's page
_LACKS_FILES = "its stored copy lacks files that it needs"
_MAY_PASS = ("unreachable", "timeout", "browser", "tls")  # causes that say nothing about the address itself


class Fetcher:
    """Gets the answers for one job's addresses."""

    def __init__(self, run: Run, job: Job, report: Report) -> None:
        self.run, self.job, self.report = run, job, report
        self.downloads = Downloads(run, job, report.traffic)
        self.assembler = Assembler(run, self.downloads, report)
        self._login_places: dict[str, bool] = {}  # address outside the scope → whether it asks for a login

    async def ask(self, case: Case, trail: Trail = ()) -> Answer:
        """A page that has not changed is neither downloaded, if the site can tell, nor converted."""
        url, source = case.url, self.job.source
        try:
            # A loose page's links are not needed, so its Markdown is enough.
            own = await self._own_markdown(url, case.comparable) if source.is_loose and source.markdown else None
            answer = own or await self._ask(url, case.comparable, trail)
        except FetchError as error:
            if error.cause in ("robots", "ignored"):
                return _answer(url, "skipped", DISALLOWED if error.cause == "robots" else str(error))
            if error.cause == "too_large" and self.assembler.profile.scope.rejects(url) == NOT_A_PAGE:
                return _answer(url, "skipped", NOT_A_PAGE)
            return _answer(url, "failed" if error.cause in _MAY_PASS else "refused", str(error))
        except ConversionError as error:
            return _answer(url, "refused", str(error))
        if case.page and answer.content and (withheld := self.assembler.withheld):
            parts = self.run.writer.fetched(case.page).attachments
            causes = (f"{part}, which it needs, gives {why}" for part, why in withheld.items() if parts.get(part))
            return dataclasses.replace(answer, withheld=next(causes, ""))
        return answer

    async def reconvert(self, case: Case) -> Answer:
        """Convert a page's stored body again."""
        assert case.page
        if (fetched := self.run.writer.fetched(case.page)).content_type == EDITED:  # which has lost the page's menus
            return await self.ask(dataclasses.replace(case, page=None))
        answer = await self.convert(dataclasses.replace(fetched, url=case.url))
        if answer.visit.detail == _LACKS_FILES:  # it was stored before its site's contents files were read
            return await self.ask(dataclasses.replace(case, page=None))
        return dataclasses.replace(answer, etag=case.page.etag, last_modified=case.page.last_modified)

    async def convert(self, fetched: Fetched) -> Answer:
        """The answer for a body that is at hand, without any request."""
        try:
            return answer_of(await self.assembler.analyse(fetched))
        except ConversionError as error:
            return _answer(fetched.url, "refused", str(error))

    async def content_of(self, fetched: Fetched) -> Content:
        """Raises ConversionError if the body holds no page."""
        if (answer := await self.convert(fetched)).content is None:
            raise ConversionError(answer.visit.detail or "it has no text")
        return answer.content

    async def download(self, url: str, stored: PageRow | None, trail: Trail = ()) -> tuple[Download, bytes]:
        """A page, and its Markdown if the site offers that by content negotiation. Asking costs no request."""
        negotiate = self.job.source.markdown and not url.endswith(".md")
        download = await self.downloads.page(url, stored, trail, markdown=negotiate)
        if negotiate and "text/markdown" in download.content_type and not self.job.source.is_loose:
            return await self.downloads.page(url, stored, trail), download.body
        return download, b""

    async def _own_markdown(self, url: str, stored: PageRow | None) -> Answer | None:
        if not (address := urls.markdown_twin(url)):
            return None
        if stored and "markdown" not in self.run.writer.fetched(stored).content_type:
            return None
        try:
            download = await self.downloads.file(address, stored)
        except FetchError as error:
            if error.cause in _MAY_PASS:
                raise
            return None  # robots.txt, for one, may forbid the Markdown alone
        if stored and download.status >= 400 and (failure := refusal(download)).cause in _MAY_PASS:
            raise failure  # the page may exist only as Markdown, so a 404 for its HTML would prove nothing
        if download.status == 200 and await self.run.worker.call("is_markdown", download.body, download.content_type):
            charset = download.content_type.partition(";")[2]
            download = dataclasses.replace(download, content_type=f"text/markdown;{charset}".rstrip(";"))
        elif download.status != 304:
            return None
        self.report.traffic.requests += 1
        return await self._read(url, download, stored)

    async def _ask(self, url: str, stored: PageRow | None, trail: Trail) -> Answer:
        download, variant = await self.download(url, stored, trail)
        if (target := download.location) and not download.challenged:
            if self.assembler.profile.scope.rejects(target) and await self._asks_login(url, target):
                raise FetchError(LOGIN_REQUIRED, "login")
            return Answer(Visit(url, "redirect", target, time.time(), temporary=download.status not in MOVED))
        if download.status in GONE:
            return _answer(url, "dead", str(refusal(download)))
        return await self._read(url, download, stored, variant)

    async def _read(self, url: str, download: Download, stored: PageRow | None, variant: bytes = b"") -> Answer:
        answer, etag, last_modified = _answer(url, "page", ""), download.etag, download.last_modified
        plain = Fetched(url, download.body, download.content_type, variant=variant)
        if stored and download.status == 304:
            etag, last_modified = etag or stored.etag, last_modified or stored.last_modified
        elif download.challenged or download.status not in (200, 203):
            raise refusal(download)
        elif not (stored and bodies.sha256(bodies.serialise(plain)) == stored.body_hash):
            answer = answer_of(page := await self.assembler.assemble(url, download, variant=variant))
            if page.fetched.rendered or page.analysis.reading.shell:
                return answer  # an unchanged shell would say nothing about what its scripts load
        return dataclasses.replace(answer, etag=etag, last_modified=last_modified)

    async def _asks_login(self, url: str, target: str) -> bool:
        """Whether a redirect out of the doc set is a login wall. Other sites are judged by address alone."""
        if leads_to_login(target):
            return True
        place = target.partition("?")[0]
        if place not in self._login_places and urls.same_host(url, target) and len(self._login_places) < MAX_REDIRECTS:
            self._login_places[place] = False
            try:
                download = await self.downloads.file(target)
            except FetchError:
                return False
            page = await self.assembler.analyse(Fetched(target, download.body, download.content_type), convert=False)
            self._login_places[place] = page.analysis.reading.kind == "login" or refusal(download).cause == "login"
        return self._login_places.get(place, False)


def answer_of(page: Assembled) -> Answer:
    """What the worker's reading of a page means for the crawl."""
    url, analysis, reading = page.fetched.url, page.analysis, page.analysis.reading
    match reading.kind:
        case "login" | "blocked":
            return _answer(url, "refused", LOGIN_REQUIRED if reading.kind == "login" else BLOCKED)
        case "redirect":
            return _answer(url, "redirect", reading.redirect)
        case "missing":
            return _answer(url, "missing", "the site says that it was not found")
        case "skipped":
            return _answer(url, "skipped", reading.reason)
        case "needs_attachments":
            return _answer(url, "failed", _LACKS_FILES)
    junk = reading.reason if reading.reason in JUNK or reading.reason == NO_CONTENT else ""
    visit = Visit(url, "page" if analysis.content else "hub", junk, time.time(), reading.menu.digest, analysis.links)
    return Answer(visit, analysis.content, analysis.markdown)


def _answer(url: str, outcome: Outcome, detail: str) -> Answer:
    return Answer(Visit(url, outcome, detail, time.time()))
