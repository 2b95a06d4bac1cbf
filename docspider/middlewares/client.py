"""The one way to the network. Every request passes the guard, robots.txt and its host's pace, in that order."""

import asyncio
import dataclasses
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import quote_from_bytes

from cachetools import LRUCache
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from docspider import urls
from docspider.config.model import MB, Settings, Source
from docspider.errors import FetchError
from docspider.middlewares import access
from docspider.middlewares.guard import Guard
from docspider.middlewares.pacing import LONGEST_WAIT, REST, Host, retry_after
from docspider.middlewares.robots import Robots
from docspider.middlewares.wire import Route

if TYPE_CHECKING:
    from docspider.middlewares.browser import Browser

ACCEPT = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
MAX_REDIRECTS = 5  # of robots.txt and of what a rendered page loads
_TRANSIENT = frozenset({408, 500, 502, 503, 504, 520, 521, 522, 523, 524})
_CHALLENGE_HEADERS = (b"Cf-Mitigated", b"X-Vercel-Mitigated", b"X-Amzn-Waf-Action")
_SHELLS_SIZE = 4 * MB
_PRINTABLE = bytes(range(0x20, 0x7F))


@dataclass
class Download:
    url: str
    status: int
    body: bytes = field(default=b"", repr=False)
    content_type: str = ""
    etag: str = ""
    last_modified: str = ""
    location: str = ""  # where a redirect leads, absolute
    rendered: bool = False
    protocol: str = "http/1.1"  # or "h2" or "browser"
    seconds: float = 0.0  # without the waits for the host's pace
    challenged: bool = False  # a header says that this is a bot check


class Client:
    """Downloads for all the sources of one crawler."""

    def __init__(self, crawler: Crawler, guard: Guard | None = None) -> None:
        self._crawler = crawler
        self._guard = guard or Guard()
        self._backoff = crawler.settings.getfloat("DOCSPIDER_BACKOFF", 1.0)
        self._robots = Robots(self._robots_file, REST * self._backoff)
        self._hosts: dict[str, Host] = {}
        self._routes: dict[tuple[object, ...], Route] = {}
        self._browser: Browser | None = None
        # The latest pages, so that rendering one, or the next route of one, needs no second download.
        self._shells: LRUCache[tuple[str, str], Download] = LRUCache(
            _SHELLS_SIZE, getsizeof=lambda shell: len(shell.body) + 1024
        )

    async def get(
        self,
        url: str,
        source: Source,
        *,
        etag: str = "",
        last_modified: str = "",
        accept: str = "",
        render: bool = False,
        probe: bool = False,
        redirected_from: str = "",
    ) -> Download:
        """The answer with any status, after retries, or FetchError. A redirect is returned, never followed.

        A probe is retried only after 429. Rendering neither sends nor returns validators, since an unchanged shell
        says nothing about what its scripts load.
        """
        address = _address(url, redirected_from)
        if render:
            return await self._render(url, address, source)
        headers = {"Accept": accept or ACCEPT, "If-None-Match": etag, "If-Modified-Since": last_modified}
        started = time.monotonic()
        crawl_delay = await self._ask_robots(address, source)
        # With a single attempt, the timeout is a promise for the whole call.
        timeout = source.timeout - (0 if source.retries else min(time.monotonic() - started, source.timeout * 0.9))
        download = await self._retry(address, source, headers, timeout=timeout, crawl_delay=crawl_delay, probe=probe)
        download.url = url
        if _is_html(download) and source.render != "never" and len(download.body) < _SHELLS_SIZE / 2:
            self._shells[source.name, address] = download
        return download

    async def sitemaps(self, url: str, source: Source) -> list[str]:
        """The sitemaps that the robots.txt of this address's origin names."""
        try:
            rules = await self._robots.rules(urls.origin(url), source)
        except FetchError:
            return []
        found = (urls.resolve(f"{urls.origin(url)}/", line) for line in (rules.sitemaps if rules else ()))
        return list(dict.fromkeys(filter(None, found)))

    @property
    def _settings(self) -> Settings:
        return cast(Settings, cast(Any, self._crawler.spider).config.settings)

    async def _render(self, url: str, address: str, source: Source) -> Download:
        shell = self._shells.get((source.name, address)) or await self.get(url, source)
        shell = dataclasses.replace(shell, url=address + "".join(url.partition("#")[1:]))
        if not _is_html(shell):
            return shell
        if not self._browser:
            from docspider.middlewares.browser import Browser
            from docspider.middlewares.resources import Resources

            self._browser = Browser(self._crawler, self._settings, Resources(self))
        return await self._browser.render(shell, source)

    async def _ask_robots(self, address: str, source: Source) -> float:
        """The Crawl-delay; FetchError if the address is disallowed."""
        if not source.obey_robots or not (rules := await self._robots.rules(urls.origin(address), source)):
            return 0.0
        if not rules.can_fetch(address, source.user_agent):
            raise FetchError("disallowed by robots.txt; with the owner's consent, set obey_robots = false", "robots")
        return min(rules.crawl_delay(source.user_agent) or 0.0, LONGEST_WAIT)

    async def _robots_file(self, address: str, source: Source) -> Download:
        if not source.obey_robots:
            source = dataclasses.replace(source, retries=0)  # wanted only for its sitemaps
        deadline = time.monotonic() + source.timeout
        download = await self._retry(address, source, {"Accept": "*/*"}, timeout=source.timeout)
        for _ in range(MAX_REDIRECTS):
            if not download.location:
                break
            timeout = source.timeout if source.retries else deadline - time.monotonic()
            try:
                address = _address(download.location, download.url)
                download = await self._retry(address, source, {"Accept": "*/*"}, timeout=timeout)
            except FetchError as error:
                if error.cause != "forbidden_address":
                    raise
                break
        return download

    async def _retry(
        self,
        address: str,
        source: Source,
        headers: dict[str, str],
        *,
        timeout: float,
        crawl_delay: float = 0.0,
        probe: bool = False,
    ) -> Download:
        origin = urls.origin(address)
        name = origin.partition("://")[2]
        host = self._hosts.get(name) or self._hosts.setdefault(name, Host(name, self._backoff))
        interval = max(source.delay, crawl_delay, 60 / (source.requests_per_minute or float("inf")))
        headers = {key: value for key, value in headers.items() if value} | {"User-Agent": source.user_agent}
        if origin == urls.origin(source.url):
            headers |= access.credentials(source)

        attempt = 0
        while True:
            await host.turn(interval, LONGEST_WAIT if source.retries else timeout)
            last = attempt >= source.retries
            try:
                response, download = await self._attempt(address, origin, source, headers, timeout)
            except FetchError as error:
                if probe or error.cause not in ("unreachable", "timeout"):
                    raise
                host.failed(address, error)
                if last or host.ailing:
                    raise
            else:
                if download.challenged or (download.status != 429 and download.status not in _TRANSIENT):
                    host.answered()
                    return download
                pause = retry_after(_header(response, b"Retry-After"))
                if download.status == 429 or (pause is not None and not probe):
                    host.throttled(pause)
                    if last or (pause or 0) > LONGEST_WAIT:
                        return download
                    attempt += 1
                    continue
                if not probe:
                    host.failed(address)
                if last or probe or host.ailing:
                    return download
            await asyncio.sleep(self._backoff * 2 ** min(attempt, 6))
            attempt += 1

    async def _attempt(
        self, address: str, origin: str, source: Source, headers: dict[str, str], timeout: float
    ) -> tuple[Response, Download]:
        started = time.monotonic()
        try:
            async with asyncio.timeout(timeout):
                meta = {"route": await self._route(origin, source), "verbatim_url": True}
                response = await self._crawler.engine.download_async(Request(address, headers=headers, meta=meta))
        except TimeoutError:
            message = f"no complete answer from {origin} within {source.timeout:g} s; try again, or raise timeout"
            raise FetchError(message, "timeout") from None
        return response, _download(response, time.monotonic() - started)

    async def _route(self, origin: str, source: Source) -> Route:
        """How to reach an origin; FetchError if this source may not."""
        key = (origin, source.url, source.allow_http, source.proxy, source.ca_file, source.http2)
        if key not in self._routes:
            if access.needs_https(origin, source):
                raise FetchError("plain HTTP is refused; set allow_http = true to permit it", "forbidden_address")
            proxy = access.proxy_for(origin, source)
            if proxy and not proxy.lower().startswith(("http://", "https://")):
                raise FetchError("the environment's proxy is not an HTTP proxy; set HTTPS_PROXY to one that is")
            await self._guard.check(origin, source.url, proxied=bool(proxy))
            limit = self._settings.max_page_size
            self._routes[key] = Route(
                guard=self._guard, max_size=limit, ca_file=source.ca_file, http2=source.http2, proxy=proxy
            )
        return self._routes[key]


def _address(url: str, redirected_from: str) -> str:
    """What to request, in the one spelling that the guard and the transport both read."""
    address = urls.resolve(url.partition("#")[0], "")
    if not address:
        raise FetchError("not an HTTP or HTTPS address", "forbidden_address")
    if address.startswith("http:") and redirected_from.lower().startswith("https:"):
        raise FetchError("a redirect from HTTPS to plain HTTP is never followed", "forbidden_address")
    return address


def _is_html(download: Download) -> bool:
    return download.status == 200 and not download.challenged and "html" in (download.content_type.lower() or "html")


def _download(response: Response, seconds: float) -> Download:
    location = response.headers.get(b"Location") if 300 <= response.status < 400 and response.status != 304 else None
    return Download(
        url=response.url,
        status=response.status,
        body=response.body,
        content_type=(response.headers.get(b"Content-Type") or b"").decode("ascii", errors="ignore"),
        etag=_header(response, b"Etag"),
        last_modified=_header(response, b"Last-Modified"),
        location=(location and urls.resolve(response.url, quote_from_bytes(location, _PRINTABLE))) or "",
        protocol=response.protocol or "",
        seconds=seconds,
        challenged=any(_header(response, name) in ("challenge", "captcha") for name in _CHALLENGE_HEADERS),
    )


def _header(response: Response, name: bytes) -> str:
    """The header, if it is printable ASCII and so can be stored and sent back."""
    value = response.headers.get(name) or b""
    return "" if value.translate(None, _PRINTABLE) else value.decode()
