"""Asking a site about one address, and judging the answer."""

import dataclasses
import time
from dataclasses import dataclass

from docspider import urls
from docspider.crawling.assembler import Assembled, Assembler
from docspider.crawling.downloads import BLOCKED, GONE, LOGIN_REQUIRED, MOVED, Downloads, leads_to_login, refusal
from docspider.crawling.frontier import MAX_REDIRECTS, Entry
from docspider.crawling.session import Session
from docspider.errors import ConversionError, FetchError
from docspider.middlewares.client import Download
from docspider.records import Fetched
from docspider.store import bodies
from docspider.store.content import Content
from docspider.store.rows import PageRow
from docspider.store.visits import Outcome, Visit

DISALLOWED = "disallowed by robots.txt"
_PASSING = ("unreachable", "timeout", "browser", "tls")  # causes that say nothing about the address itself


@dataclass(frozen=True)
class Answer:
    """A page without `content` is as it is stored."""

    visit: Visit
    content: Content | None = None
    etag: str = ""
    last_modified: str = ""


class Visitor:
    def __init__(self, session: Session, downloads: Downloads, assembler: Assembler) -> None:
        self.downloads = downloads
        self.assembler = assembler
        self._session = session
        self._source = downloads.source
        self._detours: dict[str, bool] = {}  # address outside the scope → whether it asks for a login

    async def visit(self, entry: Entry, stored: PageRow | None) -> Answer:
        """With `stored`, a page that has not changed is neither downloaded, if the site can tell, nor converted."""
        try:
            # A single page's links are not needed, so its Markdown is enough.
            markdown_first = self._source.kind == "pages" and self._source.markdown
            own = await self._own_markdown(entry.url, stored) if markdown_first else None
            return own or await self._visit(entry, stored)
        except FetchError as error:
            outcome: Outcome = "failed" if error.cause in _PASSING else "refused"
            if error.cause == "robots":
                return _answer(entry.url, "skipped", DISALLOWED)
            return _answer(entry.url, outcome, str(error))
        except ConversionError as error:
            return _answer(entry.url, "refused", str(error))

    async def reread(self, page: PageRow) -> Answer:
        """Convert a stored body again."""
        try:
            assembled = await self.assembler.analyse(self._session.writer.fetched(page))
        except ConversionError as error:
            return _answer(page.url, "refused", str(error))
        return dataclasses.replace(judge(assembled), etag=page.etag, last_modified=page.last_modified)

    def withheld_part(self, page: PageRow) -> str:
        """Why a file that a stored page was made from cannot be had now; empty if none is known to be refused."""
        withheld = self.assembler.withheld
        parts = self._session.writer.fetched(page).attachments if withheld else {}
        return next((f"{url}, which it needs, gives {why}" for url, why in withheld.items() if parts.get(url)), "")

    async def _own_markdown(self, url: str, stored: PageRow | None) -> Answer | None:
        if not (address := urls.markdown_twin(url)):
            return None
        if stored and "markdown" not in self._session.writer.fetched(stored).content_type:
            return None
        try:
            download = await self.downloads.follow(address, unless_same_as=stored)
        except FetchError as error:
            if error.cause in _PASSING:
                raise
            return None  # robots.txt, for one, may forbid the Markdown alone
        if stored and download.status >= 400 and (failure := refusal(download)).cause in _PASSING:
            raise failure  # the page may exist only as Markdown, so a 404 for its HTML would prove nothing
        if download.status == 200 and await self._is_markdown(download):
            charset = download.content_type.partition(";")[2]
            download = dataclasses.replace(download, content_type=f"text/markdown;{charset}".rstrip(";"))
        elif download.status != 304:
            return None
        self.downloads.traffic.requests += 1
        return await self._read(url, download, stored)

    async def _is_markdown(self, download: Download) -> bool:
        return bool(await self._session.converter.call("is_markdown", download.body, download.content_type))

    async def _visit(self, entry: Entry, stored: PageRow | None) -> Answer:
        url, before = entry.url, entry.redirects[-1] if entry.redirects else ""
        download, variant = await self.download(url, stored, before)
        if (target := download.location) and not download.challenged:
            if self.assembler.profile.scope.rejects(target) and await self._asks_login(url, target):
                raise FetchError(LOGIN_REQUIRED, "login")
            return Answer(Visit(url, "redirect", target, time.time(), temporary=download.status not in MOVED))
        if download.status in GONE:
            return _answer(url, "dead", str(refusal(download)))
        return await self._read(url, download, stored, variant)

    async def download(self, url: str, stored: PageRow | None, before: str = "") -> tuple[Download, bytes]:
        """A page, and its Markdown if the site offers that by content negotiation. Asking costs no request."""
        negotiate = self._source.markdown and not url.endswith(".md")
        download = await self.downloads.page(url, unless_same_as=stored, redirected_from=before, markdown=negotiate)
        if negotiate and "text/markdown" in download.content_type and self._source.kind != "pages":
            return await self.downloads.page(url, unless_same_as=stored, redirected_from=before), download.body
        return download, b""

    async def _read(self, url: str, download: Download, stored: PageRow | None, variant: bytes = b"") -> Answer:
        if stored and download.status == 304:
            etag, last_modified = download.etag or stored.etag, download.last_modified or stored.last_modified
            return Answer(Visit(url, "page", visited_at=time.time()), None, etag, last_modified)
        if download.challenged or download.status not in (200, 203):
            raise refusal(download)
        plain = Fetched(url, download.body, download.content_type, variant=variant)
        if stored and bodies.sha256(bodies.serialise(plain)) == stored.body_hash:
            return Answer(Visit(url, "page", visited_at=time.time()), None, download.etag, download.last_modified)
        page = await self.assembler.assemble(url, download, variant=variant)
        if page.fetched.rendered or page.analysis.reading.shell:
            return judge(page)
        return dataclasses.replace(judge(page), etag=download.etag, last_modified=download.last_modified)

    async def _asks_login(self, url: str, target: str) -> bool:
        """Whether a redirect out of the doc set is a login wall. Other sites are judged by address alone."""
        if leads_to_login(target):
            return True
        place = target.partition("?")[0]
        if place not in self._detours and urls.same_host(url, target) and len(self._detours) < MAX_REDIRECTS:
            self._detours[place] = False
            try:
                download = await self.downloads.follow(target)
            except FetchError:
                return False
            page = await self.assembler.analyse(Fetched(target, download.body, download.content_type), convert=False)
            self._detours[place] = page.analysis.reading.kind == "login" or refusal(download).cause == "login"
        return self._detours.get(place, False)


def judge(page: Assembled) -> Answer:
    url, analysis = page.fetched.url, page.analysis
    reading = analysis.reading
    match reading.kind:
        case "login":
            return _answer(url, "refused", LOGIN_REQUIRED)
        case "blocked":
            return _answer(url, "refused", BLOCKED)
        case "redirect":
            return _answer(url, "redirect", reading.redirect)
        case "missing":
            return _answer(url, "missing", "the site says that it was not found")
        case "skipped":
            return _answer(url, "skipped", reading.reason)
    outcome: Outcome = "page" if analysis.content else "hub"
    return Answer(Visit(url, outcome, "", time.time(), reading.menu.digest, analysis.links), analysis.content)


def _answer(url: str, outcome: Outcome, detail: str) -> Answer:
    return Answer(Visit(url, outcome, detail, time.time()))
