"""One source's downloads: counted, and never made twice."""

import asyncio
import contextlib
import dataclasses
import functools
import re
from collections.abc import Awaitable
from http import HTTPStatus
from urllib.parse import urlsplit

from docspider import telemetry, urls, volatile
from docspider.crawling.report import Traffic
from docspider.crawling.run import Job, Run
from docspider.errors import FetchError
from docspider.middlewares.client import Client, Download, Trail, follow
from docspider.middlewares.policy import with_standard_settings
from docspider.navigation.scope import is_document
from docspider.store.rows import PageRow

GONE = (404, 410)
MOVED = (301, 308)  # for good
LOGIN_REQUIRED = "login required; give the source credentials with headers_env, cookies_env or basic_auth_env"
BLOCKED = "blocked by a check for bots"
FETCH_TIMEOUT = 3.5  # seconds, so that a single page which cannot be had fails within five of the command's start

_MARKDOWN_FIRST = "text/markdown,text/html;q=0.9,application/xhtml+xml;q=0.9,*/*;q=0.8"
_NOT_HTML = re.compile(r"\.(md|markdown|txt|json|ya?ml|xml|pdf|docx)$", re.IGNORECASE)
_MARKUP = re.compile(rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*<")
_TRUSTED_REDIRECTS = 3  # after so many that only respell an address were the same without Markdown, the rest are
_LOGIN_WORD = re.compile(r"\b(?:log[io]n|sign[-_]?in|sso|o?auth2?|authorize|saml2?|openid|3dpassport)\b", re.I)


class Downloads:
    """Downloads a job's pages and files. Each method gives an answer with any status, or raises FetchError."""

    def __init__(self, run: Run, job: Job, traffic: Traffic) -> None:
        self.source = source = with_standard_settings(job.source, run.crawler.settings)
        self._rendered_as = dataclasses.replace(source, retries=0) if job.pages else source
        if job.pages:  # somebody is waiting, so each page gets one short attempt
            longest = source.timeout if any(map(is_document, job.pages)) else FETCH_TIMEOUT  # a PDF may be large
            self.source = dataclasses.replace(source, retries=0, timeout=min(source.timeout, longest))
        self._is_single = bool(job.pages)
        self._respellings = 0
        self.keeps_pages = False  # while true, downloaded pages are kept for the walk that comes to them later
        self.serves_markdown = False  # the site has answered a request for Markdown with it
        self._run, self._traffic, self._client = run, traffic, Client(run.crawler)
        self._kept: dict[str, tuple[Download, bytes]] = {}
        self._kept_rendered: dict[str, Download] = {}
        self._shared: dict[str, asyncio.Future[Download]] = {}
        self._as_written: dict[str, str] = {}  # stable address → with the session id or token that the site gave it

    async def page(
        self, url: str, stored: PageRow | None, trail: Trail = (), *, markdown: bool = True
    ) -> tuple[Download, bytes]:
        """A page, and its Markdown if `markdown` and the site offers that. With `stored`, the answer may be 304."""
        if "#" in url:
            self._traffic.requests += 1  # for the share that may fail, a route counts as any page does
            return await self.shared(url.partition("#")[0]), b""
        found = self._kept.pop(url, None)
        if not found or (found[0].status == 304 and not stored):
            found = await self._negotiate(url, stored, trail, markdown and self.source.markdown)
        if found[0].sets_cookie and found[0].location:  # the addresses on the way here may now answer otherwise
            self._kept = {kept: it for kept, it in self._kept.items() if not it[0].location}
        elif self.keeps_pages:
            self._kept[url] = found
            if found[0].status == 200 and "html" in found[0].content_type:  # hash routes may share this page
                self._shared[url] = asyncio.get_running_loop().create_future()
                self._shared[url].set_result(found[0])
        return found

    async def _negotiate(
        self, url: str, stored: PageRow | None, trail: Trail, markdown: bool
    ) -> tuple[Download, bytes]:
        """Asking for Markdown must cost no page and no menu, so any answer but HTML is checked without it."""
        protocol = "h2" if self.source.http2 and url.startswith("https:") else "http/1.1"
        if not markdown or _NOT_HTML.search(urlsplit(url).path):
            return await self._counted(url, protocol, self.get(url, trail, "", stored)), b""
        first = await self._counted(url, protocol, self.get(url, trail, _MARKDOWN_FIRST, stored), negotiated=True)
        is_respelt = not stored and _only_respells(first)
        is_enough = self.source.is_loose and first.status == 200 and "json" not in first.content_type and first.body
        if not self._asks_again(first) or is_enough or (is_respelt and self._respellings >= _TRUSTED_REDIRECTS):
            return first, b""
        second = await self._counted(url, protocol, self.get(url, trail, "", stored))
        self._respellings += is_respelt and first.location == second.location
        if first.status != 200 or first.body in (second.body, b"") or not first.content_type.startswith("text/"):
            return second, b""
        self.serves_markdown = True
        return (first, b"") if second.status in (*GONE, 406) else (second, first.body)

    async def rendered(self, url: str, shell: Download) -> Download:
        """What the browser makes of a downloaded page, or of one of its routes."""
        if not (download := self._kept_rendered.pop(url, None)):
            download = await self._counted(url, "browser", self._render(dataclasses.replace(shell, url=url)))
        if self.keeps_pages:
            self._kept_rendered[url] = download
        return download

    async def _render(self, shell: Download) -> Download:
        return await self._run.browser.render(shell, self._rendered_as)

    async def shared(self, url: str) -> Download:
        """A file that many pages need, after its redirects."""
        if url not in self._shared:
            self._shared[url] = asyncio.create_task(self.file(url, probe=False))
            self._run.tasks.append(self._shared[url])
        return await asyncio.shield(self._shared[url])

    async def file(self, url: str, stored: PageRow | None = None, *, probe: bool = True) -> Download:
        """Something that is no page and may well not exist. Redirects are followed on the same host."""
        get = functools.partial(self.get, accept="*/*", stored=stored, probe=probe)
        return await follow(url, get, only_if=urls.same_host)

    async def get(
        self, url: str, trail: Trail = (), accept: str = "", stored: PageRow | None = None, *, probe: bool = False
    ) -> Download:
        """One request, which counts in no statistic of the report."""
        await self._run.wait_for_engine()
        etag, date = (stored.etag, stored.last_modified) if stored else ("", "")
        url = self._as_written.get(url, url)
        got = await self._client.get(url, self.source, accept, etag=etag, last_modified=date, probe=probe, trail=trail)
        return self._without_volatile_parts(got)

    def stable(self, url: str) -> str:
        """An address as it is stored and cited. It is still requested as the site wrote it."""
        if (stable := volatile.stable(url)) != url:
            self._as_written[stable] = url
        return stable

    def _without_volatile_parts(self, got: Download) -> Download:
        got.url = volatile.stable(got.url)
        got.body = volatile.with_stable_links(got.body, got.url, self.source.secret_query, self._as_written)
        return got

    async def _counted(
        self, url: str, protocol: str, get: Awaitable[Download], *, negotiated: bool = False
    ) -> Download:
        """A request for a page, which counts in the report."""
        self._run.worker.start()  # it loads its parsers while the site answers
        self._traffic.requests += 1
        with telemetry.fetching(self.source.name, protocol) as exchange:
            download = self._without_volatile_parts(await get) if protocol == "browser" else await get
            failed = download.challenged or (download.status >= 400 and download.status not in GONE)
            failed &= not (negotiated and self._asks_again(download))  # the second answer counts instead
            exchange.answered(download.protocol, len(download.body), download.seconds, failed=failed)
        self._traffic.bytes += len(download.body)
        self._traffic.seconds.append(download.seconds)
        url = download.url if download.rendered else url
        return dataclasses.replace(download, url=url, location=self.stable(download.location))

    def _asks_again(self, download: Download) -> bool:
        """Whether the server might have answered otherwise if it had not been asked for Markdown."""
        if download.status == 200:
            return not ("html" in (download.content_type or "html") and _MARKUP.match(download.body))
        if self._is_single:  # which removes nothing, and for which a refusal or a server error has had its attempt
            return download.status in (*GONE, 400, 405, 406, 415) or bool(_NOT_HTML.search(download.location))
        return download.status not in (304, 429) and not download.challenged


def _only_respells(redirect: Download) -> bool:
    """Whether a redirect only adds or drops a slash or `.html`, as some sites do for every link."""
    target = redirect.location
    return bool(target) and not target.endswith(".md") and urls.page_key(target) in urls.near_keys(redirect.url)


def refusal(download: Download) -> FetchError:
    """Why an answer that is no success is of no use."""
    if download.challenged:
        return FetchError(BLOCKED, "blocked")
    if download.status in (401, 407) or leads_to_login(download):
        return FetchError(LOGIN_REQUIRED, "login")
    status = f"HTTP {download.status}"
    with contextlib.suppress(ValueError):
        status += f" {HTTPStatus(download.status).phrase}"
    lasting = 400 <= download.status < 500 and download.status not in (408, 429)
    return FetchError(status, "status" if lasting else "unreachable")


def leads_to_login(download: Download) -> bool:
    """Whether a redirect's address alone shows a login wall. A folder called `auth` in a manual does not."""
    parts, is_temporary = urlsplit(download.location), download.status not in MOVED
    if parts.query and _LOGIN_WORD.search(f"{parts.netloc}{parts.path}"):  # the query says where to come back to
        return True
    last = parts.path.rstrip("/").rpartition("/")[2].partition(".")[0]
    return is_temporary and bool(
        _LOGIN_WORD.search(parts.netloc) or _LOGIN_WORD.fullmatch(re.sub(r"^\w+_(?!in)", "", last))
    )
