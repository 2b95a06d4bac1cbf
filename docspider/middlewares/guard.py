"""Keeps a public site from steering requests into the private network."""

import asyncio
import concurrent.futures
import functools
import ipaddress
import logging
import os
import socket
import threading
from collections.abc import Awaitable, Callable
from typing import Literal
from urllib.parse import urlsplit

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest

from docspider import urls
from docspider.errors import FetchError
from docspider.middlewares.policy import CALLER, Component, NotSentError, source_of
from docspider.middlewares.proxy_and_tls import needs_https, proxy_for

logger = logging.getLogger(__name__)

Reach = Literal["public", "private", "link-local"]
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_LOOKUP_BESIDE_PROXY = 1.5  # seconds; networks that require a proxy often leave outside names unanswered


class GuardMiddleware(Component):
    """Refuses plain HTTP, and private addresses that a request's source may not lead to."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self.guard = Guard()
        self._start_origins: set[str] = set()  # of another spider, which stand in for a source's address
        self._allowed: set[tuple[str, tuple[str, ...]]] = set()  # the guard keeps its addresses, so a verdict lasts

    async def process_request(self, request: Request) -> None:
        source, origin = source_of(request, self.crawler), urls.origin(request.url)
        if not urls.is_web(origin):
            raise NotSentError("only HTTP and HTTPS addresses are requested", "forbidden_address")
        if origin.startswith("http:") and request.meta.get("redirect_urls", [""])[-1].lower().startswith("https:"):
            raise NotSentError("a redirect from HTTPS to plain HTTP is never followed", "forbidden_address")
        if needs_https(origin, source):
            raise NotSentError("plain HTTP is refused; set allow_http = true to permit it", "forbidden_address")
        if not source.name and not request.meta.get("depth"):
            self._start_origins.add(source.url)
        # Which start page led to another spider's link is unknown, so each of them must be allowed to.
        is_found = not source.name and source.url not in self._start_origins
        owners = tuple(self._start_origins) if is_found and self._start_origins else (source.url,)
        if (origin, owners) in self._allowed:
            return
        proxied = bool(proxy_for(origin, source, request.meta))
        try:
            async with asyncio.timeout(source.timeout):
                for own in owners:
                    await self.guard.check(origin, own, proxied=proxied)
        except TimeoutError:
            raise FetchError.timed_out(origin, source.timeout) from None
        if not proxied:  # behind a proxy, a name may pass only because it could not be looked up yet
            self._allowed.add((origin, owners))

    def process_exception(self, request: Request, exception: Exception) -> None:
        """Other spiders get what any middleware here stopped as an ignored request, with a line in the log."""
        if isinstance(exception, NotSentError) and CALLER not in request.meta:
            logger.warning("Not requested: %s: %s", request.url.partition("?")[0], exception)
            raise IgnoreRequest(str(exception))


async def system_lookup(host: str) -> list[str]:
    """The host's addresses. Looked up in a daemon thread, so that a silent name server cannot delay the exit."""
    found: concurrent.futures.Future[list[str]] = concurrent.futures.Future()
    found.set_running_or_notify_cancel()

    def look_up() -> None:
        try:
            records = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
            found.set_result(list(dict.fromkeys(str(record[4][0]) for record in records)))
        except (OSError, UnicodeError):
            found.set_result([])

    threading.Thread(target=look_up, daemon=True).start()
    return await asyncio.wrap_future(found)


@functools.lru_cache(maxsize=256)
def reach(address: str) -> Reach:
    """Where an IP address leads, also when it is an IPv4 address wrapped in an IPv6 one."""
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if ip.is_site_local:
            return "private"
        wrapped = ip in _NAT64 or 1 < int(ip) < 1 << 32
        ip = ip.ipv4_mapped or ip.sixtofour or (ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF) if wrapped else ip)
    if ip.is_link_local:
        return "link-local"
    return "public" if ip.is_global and not ip.is_multicast else "private"


class Guard:
    """Resolves each host once per crawl. Connections use those same addresses, so a later answer changes nothing."""

    def __init__(self, lookup: Callable[[str], Awaitable[list[str]]] = system_lookup) -> None:
        self._lookup = lookup
        self._addresses: dict[str, list[str]] = {}
        listed = os.environ.get("DOCSPIDER_PUBLIC_ONLY")
        self._listed = None if listed is None else {entry.strip().lower() for entry in listed.split(",")}

    async def addresses(self, host: str) -> list[str]:
        """The addresses to connect to; empty for an unknown name."""
        if host not in self._addresses and (found := await self._lookup(host)):
            self._addresses.setdefault(host, found)
        return self._addresses.get(host, [])

    async def check(self, url: str, source_url: str, *, proxied: bool = False) -> None:
        """Raise FetchError unless a source at `source_url` may request `url`."""
        parts = urlsplit(url)
        host, own = parts.hostname or "", urlsplit(source_url).hostname or ""
        reaches = await self._reaches(host, proxied)
        if not reaches and not proxied:
            raise FetchError(f"the name {host} was not found; check the address and the network")
        if reaches <= {"public"}:
            return
        if self._listed is not None:
            name, port = f"[{host}]" if ":" in host else host, parts.port or (443 if parts.scheme == "https" else 80)
            if self._listed & {host, name, f"{name}:{port}"}:
                return
            raise NotSentError(f"{host} is a private address that the operator has not allowed", "forbidden_address")
        own_reaches = await self._reaches(own, proxied)
        if own_reaches and "public" not in own_reaches and (host == own or "link-local" not in reaches):
            return
        raise NotSentError(f"{host} has a private address, where links from {own} may not lead", "forbidden_address")

    async def _reaches(self, host: str, proxied: bool) -> set[Reach]:
        try:
            async with asyncio.timeout(_LOOKUP_BESIDE_PROXY if proxied else None):
                return {reach(address) for address in await self.addresses(host)}
        except TimeoutError:
            return set()
