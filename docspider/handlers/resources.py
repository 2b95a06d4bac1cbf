"""What rendered pages load. The browser has no network of its own, so all of it passes the middlewares."""

import asyncio
import dataclasses
import weakref
from collections.abc import Awaitable
from urllib.parse import urlsplit

from cachetools import LRUCache, TTLCache

from docspider import urls
from docspider.config.model import MB, Source
from docspider.errors import FetchError
from docspider.middlewares.client import Client, Download, Trail, follow

CACHE_SIZE = 48 * MB
_TRACKERS = (
    ".google-analytics.com",
    ".googletagmanager.com",
    ".googlesyndication.com",
    ".doubleclick.net",
    ".cloudflareinsights.com",
    ".plausible.io",
    ".hotjar.com",
    ".segment.com",
    ".clarity.ms",
    ".facebook.net",
    ".carbonads.com",
    ".ethicalads.io",
    ".hm.baidu.com",
)


def is_tracker(url: str, page_url: str) -> bool:
    """Whether a page of another site is calling a well-known analytics or advertising service."""
    host, page_host = (f".{urlsplit(address).hostname}" for address in (url, page_url))
    return any(host.endswith(tracker) and not page_host.endswith(tracker) for tracker in _TRACKERS)


class Resources:
    """Downloads a script or a data file once for all the pages that use it."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._loaded: LRUCache[object, Download] = LRUCache(CACHE_SIZE, getsizeof=lambda item: len(item.body) + 1024)
        self._failed: TTLCache[object, FetchError] = TTLCache(1024, ttl=60)  # other sites', which each page asks for
        self._locks: weakref.WeakValueDictionary[object, asyncio.Lock] = weakref.WeakValueDictionary()

    async def load(self, url: str, page_url: str, source: Source, *, accept: str, is_data: bool) -> Download:
        """The answer at the end of any redirects, or FetchError."""
        key = (source.name, urls.origin(page_url), url, accept)
        async with self._locks.setdefault(key, asyncio.Lock()):
            if download := self._loaded.get(key):
                return download
            if failure := self._failed.get(key):
                raise FetchError(str(failure), failure.cause)
            try:
                download = await self._follow(url, page_url, source, accept, is_data)
            except FetchError as error:
                if urls.origin(url) != urls.origin(page_url):
                    self._failed[key] = error
                raise
            if download.status in (200, 404) and len(download.body) < CACHE_SIZE / 2:
                self._loaded[key] = download
            return download

    async def _follow(self, url: str, page_url: str, source: Source, accept: str, is_data: bool) -> Download:
        def get(url: str, trail: Trail) -> Awaitable[Download]:
            own = [urls.origin(step) == urls.origin(page_url) for step in (*trail, url)]
            # Another site must not be able to send us back in with our credentials.
            rules = source if all(own) else source.without_credentials()
            if own[-1]:  # many sites disallow their script folders in robots.txt without meaning the pages
                rules = dataclasses.replace(rules, obey_robots=source.obey_robots and is_data)
            else:
                rules = dataclasses.replace(
                    rules, obey_robots=False, delay=0, requests_per_minute=0, retries=0, timeout=source.timeout / 3
                )
            return self._client.get(url, rules, accept, trail=trail)

        if (download := await follow(url, get)).location:
            raise FetchError("too many redirects", "status")
        return download
