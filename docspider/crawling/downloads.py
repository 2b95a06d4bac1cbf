"""One source's downloads: counted, and never made twice."""

import asyncio
import contextlib
import dataclasses
import functools
import re
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from urllib.parse import urlsplit

from docspider import telemetry
from docspider.crawling.report import Traffic
from docspider.crawling.run import Job, Run
from docspider.errors import FetchError
from docspider.middlewares.client import Client, Download, Trail, follow
from docspider.middlewares.policy import with_standard_settings
from docspider.store.rows import PageRow

GONE = (404, 410)
MOVED = (301, 308)  # for good
LOGIN_REQUIRED = "login required; give the source credentials with headers_env, cookies_env or basic_auth_env"
BLOCKED = "blocked by a check for bots"
FETCH_TIMEOUT = 3.5  # seconds, so that a single page which cannot be had fails within five of the command's start

_MARKDOWN_FIRST = "text/markdown,text/html;q=0.9,application/xhtml+xml;q=0.9,*/*;q=0.8"
_LOGIN_ADDRESS = re.compile(r"\b(?:log[io]n|sign[-_]?in|sso|o?auth2?|authorize|saml2?|openid|3dpassport)\b", re.I)


class Downloads:
    """Downloads a job's pages and files. Each method gives an answer with any status, or raises FetchError."""

    def __init__(self, run: Run, job: Job, traffic: Traffic) -> None:
        self.source = source = with_standard_settings(job.source, run.crawler.settings)
        self._rendered_as = dataclasses.replace(source, retries=0) if job.pages else source
        if job.pages:  # somebody is waiting, so each page gets one short attempt
            self.source = dataclasses.replace(source, retries=0, timeout=min(source.timeout, FETCH_TIMEOUT))
        self.holding = False  # keep the pages downloaded meanwhile, for the walk that comes to them later
        self._run, self._traffic, self._client = run, traffic, Client(run.crawler)
        self._held: dict[tuple[str, str], Download] = {}
        self._shared: dict[str, asyncio.Future[Download]] = {}

    async def page(self, url: str, stored: PageRow | None, trail: Trail = (), *, markdown: bool = False) -> Download:
        """With `stored`, the answer may be 304. `markdown` asks for that by content negotiation."""
        if "#" in url:
            self._traffic.requests += 1  # for the share that may fail, a route counts as any page does
            return await self.shared(url.partition("#")[0])
        accept = _MARKDOWN_FIRST if markdown else ""
        if (held := self._held.get((url, accept))) and held.status == 304 and not stored:
            del self._held[url, accept]
        protocol = "h2" if self.source.http2 and url.startswith("https:") else "http/1.1"
        download = await self._counted((url, accept), protocol, lambda: self.get(url, trail, accept, stored))
        if self.holding and download.status == 200 and "html" in download.content_type:  # perhaps the routes' shell
            self._shared[url] = asyncio.get_running_loop().create_future()
            self._shared[url].set_result(download)
        return download

    async def rendered(self, url: str, shell: Download) -> Download:
        """What the browser makes of a downloaded page, or of one of its routes."""
        shell = dataclasses.replace(shell, url=url)
        return await self._counted(
            (url, "browser"), "browser", lambda: self._run.browser.render(shell, self._rendered_as)
        )

    async def shared(self, url: str) -> Download:
        """A file that many pages need, after its redirects."""
        if url not in self._shared:
            self._shared[url] = asyncio.create_task(self.file(url, probe=False))
            self._run.tasks.append(self._shared[url])
        return await asyncio.shield(self._shared[url])

    async def file(self, url: str, stored: PageRow | None = None, *, probe: bool = True) -> Download:
        """Something that is no page and may well not exist. Redirects are followed on the same host."""
        return await follow(url, functools.partial(self.get, accept="*/*", stored=stored, probe=probe), on_host=True)

    async def get(
        self, url: str, trail: Trail = (), accept: str = "", stored: PageRow | None = None, *, probe: bool = False
    ) -> Download:
        """One request, which counts in no statistic of the report."""
        await self._run.wait_for_engine()
        etag, date = (stored.etag, stored.last_modified) if stored else ("", "")
        return await self._client.get(url, self.source, accept, etag=etag, last_modified=date, probe=probe, trail=trail)

    async def _counted(self, key: tuple[str, str], protocol: str, get: Callable[[], Awaitable[Download]]) -> Download:
        if (download := self._held.pop(key, None)) is None:
            self._run.worker.start()  # it loads its parsers while the site answers
            self._traffic.requests += 1
            with telemetry.fetching(self.source.name, protocol) as exchange:
                download = await get()
                failed = download.challenged or (download.status >= 400 and download.status not in GONE)
                exchange.answered(download.protocol, len(download.body), download.seconds, failed=failed)
            self._traffic.bytes += len(download.body)
            self._traffic.seconds.append(download.seconds)
        if self.holding:
            self._held[key] = download
        return download


def refusal(download: Download) -> FetchError:
    """Why an answer that is no success is of no use."""
    if download.challenged:
        return FetchError(BLOCKED, "blocked")
    if download.status in (401, 407) or (download.location and leads_to_login(download.location)):
        return FetchError(LOGIN_REQUIRED, "login")
    status = f"HTTP {download.status}"
    with contextlib.suppress(ValueError):
        status += f" {HTTPStatus(download.status).phrase}"
    lasting = 400 <= download.status < 500 and download.status not in (408, 429)
    return FetchError(status, "status" if lasting else "unreachable")


def leads_to_login(url: str) -> bool:
    parts = urlsplit(url)
    return _LOGIN_ADDRESS.search(f"{parts.netloc}{parts.path}") is not None
