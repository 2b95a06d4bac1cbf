"""From one address to one answer: asking the site, and saying what it showed."""

import asyncio
import contextlib
import dataclasses
import hashlib
import re
import time

from docspider import urls, volatile
from docspider.crawling.assembler import Assembled, Assembler
from docspider.crawling.decision import DENIED, DISALLOWED, AddressState, Answer
from docspider.crawling.downloads import BLOCKED, GONE, LOGIN_REQUIRED, MOVED, Downloads, leads_to_login, refusal
from docspider.crawling.report import Report
from docspider.crawling.run import Job, Run
from docspider.errors import ConversionError, FetchError
from docspider.middlewares.client import MAX_REDIRECTS, Download, Trail
from docspider.middlewares.credentials import command_for, credential_names, renewal
from docspider.navigation.scope import DOCUMENT, JUNK, NO_CONTENT, NOT_A_PAGE, is_document
from docspider.records import Fetched
from docspider.store import bodies
from docspider.store.content import Content
from docspider.store.rows import PageRow
from docspider.store.visits import Outcome, Visit

EDITED = "text/markdown; edited"  # the type of a stored body that is a pipeline's Markdown, and not the site's page
_LACKS_FILES = "its stored copy lacks files that it needs"
_SIGN_IN = re.compile(r"log[io]n|sign[-_]?in", re.IGNORECASE)  # such a page may offer only a button
_MAY_PASS = ("unreachable", "timeout", "browser", "tls")  # causes that say nothing about the address itself


class Fetcher:
    """Gets the answers for one job's addresses."""

    def __init__(self, run: Run, job: Job, report: Report) -> None:
        self.run, self.job, self.report = run, job, report
        self.downloads = Downloads(run, job, report.traffic)
        self.assembler = Assembler(run, self.downloads, report)
        self._login_places: dict[str, bool] = {}  # address outside the scope → whether it asks for a login
        self.says_404 = False  # the site is known to answer unknown paths with that, so a 403 is a refusal
        self._probing = asyncio.Lock()
        self._unknown_path: Download | None = None  # what the site answers for a path that it cannot have
        self._open_at = 0.0  # when the start page was last seen to answer

    async def ask(self, address: AddressState, trail: Trail = (), *, is_listed: bool = True) -> Answer:
        """A page that has not changed is neither downloaded, if the site can tell, nor converted.

        A link that no menu lists, or the far end of a chain of redirects, may well be no page. It is asked for HTML
        alone, which saves the second request.
        """
        answer = await self._answer_of_site(
            address, trail, is_listed or bool(address.page) or self.downloads.serves_markdown
        )
        if answer.visit.outcome == "refused" and urls.origin(address.url) == urls.origin(self.job.source.url):
            return _answer(address.url, "refused", self.naming_credentials(answer.visit.detail))
        return answer

    def naming_credentials(self, refusal: str) -> str:
        """A refusal that says which credentials were sent, or else how to sign in."""
        source = self.job.source
        if not (names := " and ".join(credential_names(source))):
            login = command_for("login", source, by_address=self.job.remembered)
            return refusal.replace(LOGIN_REQUIRED, LOGIN_REQUIRED.replace("; ", f"; run `{login}`, or "))
        refused = f"the site refused {names}; {renewal(source) or 'check or renew that'}"
        return f"{refusal}: {refused}" if refusal.startswith("HTTP 403") else refusal.replace(LOGIN_REQUIRED, refused)

    async def _answer_of_site(self, address: AddressState, trail: Trail, markdown: bool) -> Answer:
        url, source = address.url, self.job.source
        try:
            # A loose page's links are not needed, so its Markdown is enough.
            own = await self._own_markdown(url, address.comparable) if source.is_loose and source.markdown else None
            answer = own or await self._ask(url, address.comparable, trail, markdown)
        except FetchError as error:
            if error.cause in ("robots", "ignored"):
                return _answer(url, "skipped", DISALLOWED if error.cause == "robots" else str(error))
            if error.cause == "too_large" and self.assembler.profile.scope.rejects(url) == NOT_A_PAGE:
                return _answer(url, "skipped", NOT_A_PAGE)
            if error.cause == "too_large" and is_document(url) and not address.page:
                return Answer(Visit(url, "skipped", f"document {error}"))  # without a date, so each crawl asks again
            return _answer(url, "failed" if error.cause in _MAY_PASS else "refused", str(error))
        except ConversionError as error:
            return _answer(url, "refused", str(error))
        if address.page and answer.content and (withheld := self.assembler.withheld):
            parts = self.run.writer.fetched(address.page).attachments
            causes = (f"{part}, which it needs, gives {why}" for part, why in withheld.items() if parts.get(part))
            return dataclasses.replace(answer, withheld=next(causes, ""))
        return answer

    async def reconvert(self, address: AddressState) -> Answer:
        """Convert a page's stored body again."""
        assert address.page
        if (fetched := self.run.writer.fetched(address.page)).content_type == EDITED:  # which has lost the page's menus
            return await self.ask(dataclasses.replace(address, page=None))
        answer = await self.convert(dataclasses.replace(fetched, url=address.url))
        if answer.visit.detail == _LACKS_FILES:  # it was stored before its site's contents files were read
            return await self.ask(dataclasses.replace(address, page=None))
        return dataclasses.replace(answer, etag=address.page.etag, last_modified=address.page.last_modified)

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

    async def _ask(self, url: str, stored: PageRow | None, trail: Trail, markdown: bool) -> Answer:
        download, variant = await self.downloads.page(url, stored, trail, markdown=markdown)
        if download.location and await self._leads_back(url, download):
            download, variant = await self.downloads.page(url, stored, trail, markdown=markdown)
        if (target := download.location) and not download.challenged:
            return Answer(Visit(url, "redirect", target, time.time(), temporary=download.status not in MOVED))
        if download.status in GONE:
            return _answer(url, "dead", str(refusal(download)))
        if (
            download.status == 403
            and not (download.challenged or self.says_404)
            and await self._means_missing(download)
        ):
            return _answer(url, "dead", DENIED)
        answer = await self._read(url, download, stored, variant)
        is_doubtful = markdown and self.job.source.markdown and answer.visit.outcome == "missing"
        return await self._ask(url, stored, trail, markdown=False) if is_doubtful else answer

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

    async def _leads_back(self, url: str, redirect: Download) -> bool:
        """Whether a redirect only sets a cookie and returns. Raises FetchError if it leads to a login wall.

        Only one that leaves the doc set is followed here, and one to another site is judged by its address alone.
        """
        target, place = redirect.location, redirect.location.partition("?")[0]
        if target == url or redirect.challenged or not self.assembler.profile.scope.rejects(target):
            return target == url
        may_look = urls.same_host(url, target) and len(self._login_places) < MAX_REDIRECTS
        if may_look and place not in self._login_places:
            with contextlib.suppress(FetchError):
                if (end := await self.downloads.file(target)).url == url and not end.location:
                    return True
                page = await self.assembler.analyse(Fetched(target, end.body, end.content_type), convert=False)
                kind = page.analysis.reading.kind
                if kind == "login" or refusal(end).cause == "login":
                    self._login_places[place] = True
                elif kind == "page" and end.status == 200 and not _SIGN_IN.search(place):
                    self._login_places[place] = False  # whatever its address suggests
                else:
                    self._login_places[place] = leads_to_login(redirect)
        if self._login_places.get(place, leads_to_login(redirect)):
            raise FetchError(LOGIN_REQUIRED, "login")
        return False

    async def _means_missing(self, denial: Download) -> bool:
        """Whether a 403 is what the site says of any unknown path, as S3 does, and the site is still open."""
        start, arrived = self.assembler.profile.scope.start or self.job.source.url, time.monotonic()
        async with self._probing:
            with contextlib.suppress(FetchError):
                self._unknown_path = self._unknown_path or await self.downloads.get(impossible_path(start), probe=True)
                if _kind_of_error(self._unknown_path) != _kind_of_error(denial):
                    return False
                if self._open_at < arrived:
                    asked = time.monotonic()
                    self._open_at = asked if (await self.downloads.file(start)).status == 200 else 0.0
        return self._open_at >= arrived


def impossible_path(beside: str) -> str:
    """An address in the same folder that no site has."""
    folder = urls.resolve(beside.partition("#")[0], "./") or beside
    return f"{folder}no-such-page-{hashlib.sha256(folder.encode()).hexdigest()[:12]}"


def _kind_of_error(download: Download) -> tuple[int, str, bytes]:
    """What a server's answers to two missing paths share, and a firewall's refusal does not."""
    return download.status, download.content_type, re.sub(rb"[\w+/=]*\d[\w+/=]*|\W", b"", download.body[:200])[:40]


def answer_of(page: Assembled) -> Answer:
    """What the worker's reading of a page means for the crawl."""
    url, analysis, reading = page.fetched.url, page.analysis, page.analysis.reading
    match reading.kind:
        case "login" | "blocked":
            return _answer(url, "refused", LOGIN_REQUIRED if reading.kind == "login" else BLOCKED)
        case "redirect":
            return _answer(url, "redirect", volatile.stable(reading.redirect))
        case "missing":
            return _answer(url, "missing", "the site says that it was not found")
        case "skipped":
            return _answer(url, "skipped", reading.reason)
        case "needs_attachments":
            return _answer(url, "failed", _LACKS_FILES)
    why = reading.reason if reading.reason in JUNK or reading.reason in (NO_CONTENT, DOCUMENT) else ""
    visit = Visit(url, "page" if analysis.content else "hub", why, time.time(), reading.menu.digest, analysis.links)
    return Answer(visit, analysis.content, analysis.markdown.decode())


def _answer(url: str, outcome: Outcome, detail: str) -> Answer:
    return Answer(Visit(url, outcome, detail, time.time()))
