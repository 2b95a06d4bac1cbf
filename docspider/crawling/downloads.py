"""One source's downloads: counted, and never made twice."""

import asyncio
import contextlib
import dataclasses
import re
from collections.abc import Iterator
from http import HTTPStatus
from urllib.parse import urlsplit

from docspider import telemetry, urls
from docspider.config import Source
from docspider.crawling.frontier import MAX_REDIRECTS
from docspider.crawling.report import Traffic
from docspider.crawling.session import Session
from docspider.errors import FetchError
from docspider.middlewares.client import Download
from docspider.store.rows import PageRow

GONE = (404, 410)
MOVED = (301, 308)  # for good
LOGIN_REQUIRED = "login required; give the source credentials with headers_env, cookies_env or basic_auth_env"
BLOCKED = "blocked by a check for bots"

_MARKDOWN_FIRST = "text/markdown,text/html;q=0.9,application/xhtml+xml;q=0.9,*/*;q=0.8"
_LOGIN_ADDRESS = re.compile(r"\b(?:log[io]n|sign[-_]?in|sso|o?auth2?|authorize|saml2?|openid|3dpassport)\b", re.I)


class Downloads:
    def __init__(self, session: Session, source: Source, traffic: Traffic) -> None:
        self.source = source
        self.traffic = traffic
        self.render_timeout = source.timeout
        self._session = session
        self._held: dict[tuple[str, bool, bool], Download] = {}
        self._shared: dict[str, asyncio.Future[Download]] = {}
        self._holding = False

    @contextlib.contextmanager
    def holding(self) -> Iterator[None]:
        """Keep the pages downloaded meanwhile, for the walk that comes to them later."""
        self._holding = True
        try:
            yield
        finally:
            self._holding = False

    async def page(
        self,
        url: str,
        *,
        unless_same_as: PageRow | None = None,
        redirected_from: str = "",
        render: bool = False,
        markdown: bool = False,
    ) -> Download:
        """Any status, or FetchError. `markdown` asks for it by content negotiation."""
        if "#" in url and not render:
            self.traffic.requests += 1  # for the share that may fail, a route counts as any page does
            return await self.shared(url.partition("#")[0])
        download = self._held.pop((url, render, markdown), None)
        if download is None or (download.status == 304 and not unless_same_as):
            self._session.converter.start()
            self.traffic.requests += 1
            expected = "browser" if render else "h2" if self.source.http2 and url.startswith("https:") else "http/1.1"
            with telemetry.fetching(self.source.name, expected) as exchange:
                download = await self._session.client.get(
                    url,
                    dataclasses.replace(self.source, timeout=self.render_timeout) if render else self.source,
                    etag=unless_same_as.etag if unless_same_as else "",
                    last_modified=unless_same_as.last_modified if unless_same_as else "",
                    accept=_MARKDOWN_FIRST if markdown else "",
                    render=render,
                    redirected_from=redirected_from,
                )
                failed = download.challenged or (download.status >= 400 and download.status not in GONE)
                exchange.answered(download.protocol, len(download.body), download.seconds, failed=failed)
            self.traffic.bytes += len(download.body)
            self.traffic.seconds.append(download.seconds)
        if self._holding:
            self._held[url, render, markdown] = download
            if download.status == 200 and "html" in download.content_type and not render:  # perhaps the routes' shell
                self._shared[url] = asyncio.get_running_loop().create_future()
                self._shared[url].set_result(download)
        return download

    async def shared(self, url: str) -> Download:
        """A document that many pages need, after its redirects. Any status, or FetchError."""
        if url not in self._shared:
            self._shared[url] = asyncio.create_task(self.follow(url, probe=False))
            self._session.tasks.append(self._shared[url])
        return await asyncio.shield(self._shared[url])

    async def follow(self, url: str, *, probe: bool = True, unless_same_as: PageRow | None = None) -> Download:
        """Something that is no page and may well not exist. Redirects are followed on the same host."""
        etag, last_modified = (unless_same_as.etag, unless_same_as.last_modified) if unless_same_as else ("", "")
        before = ""
        for _ in range(MAX_REDIRECTS):
            download = await self._session.client.get(
                url,
                self.source,
                probe=probe,
                accept="*/*",
                redirected_from=before,
                etag=etag,
                last_modified=last_modified,
            )
            if not download.location or not urls.same_host(download.location, url):
                break
            before, url = url, download.location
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
