"""robots.txt as RFC 9309 has it: a missing file allows everything, and one that cannot be read allows nothing."""

import asyncio
import dataclasses
import functools
import re
import time
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from protego import Protego
from scrapy import Request
from scrapy.crawler import Crawler

from docspider import urls
from docspider.config.model import Source
from docspider.errors import FetchError
from docspider.middlewares.client import Client, follow
from docspider.middlewares.pacing import BACKOFFS_OF_REST, LONGEST_WAIT
from docspider.middlewares.policy import CRAWL_DELAY, TIME_LEFT, Component, NotSentError, source_of

MAX_SIZE = 512 * 1024  # the rest is ignored
_OURS = "ours"
_AGENT = re.compile(r"^[ \t]*user[- ]?agent[ \t]*:[ \t]*([^\s#/;(]*)[^\r\n]*", re.IGNORECASE | re.MULTILINE)


class RobotsMiddleware(Component):
    """Obeys each origin's robots.txt. Scrapy's own lets requests pass while the file is loading, and after a 5xx."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._texts: dict[str, str] = {}
        self._failures: dict[tuple[str, str], tuple[float, FetchError]] = {}  # per source: its CA or proxy may be why

    async def process_request(self, request: Request) -> None:
        source, began = source_of(request, self.crawler), time.monotonic()
        if not source.obey_robots or request.meta.get("dont_obey_robotstxt"):
            return
        rules = await self._rules_of(urls.origin(request.url), source, request.meta)
        if not rules.can_fetch(request.url, _OURS):
            raise NotSentError("disallowed by robots.txt; with the owner's consent, set obey_robots = false", "robots")
        request.meta[CRAWL_DELAY] = min(rules.crawl_delay(_OURS) or 0.0, LONGEST_WAIT)
        if not source.retries:  # with a single attempt, the timeout covers robots.txt and the page together
            timeout = request.meta.get("download_timeout", source.timeout)
            request.meta[TIME_LEFT] = max(began + timeout - time.monotonic(), 0.1)

    async def sitemaps(self, url: str, source: Source) -> list[str]:
        """The sitemaps that the robots.txt of this address's origin names; none if it cannot be read."""
        try:
            rules = await self._rules_of(urls.origin(url), source, {})
        except FetchError:
            return []
        return list(dict.fromkeys(filter(None, (urls.resolve(f"{urls.origin(url)}/", it) for it in rules.sitemaps))))

    async def _rules_of(self, origin: str, source: Source, meta: Mapping[str, Any]) -> Protego:
        """Downloads the file once, however many requests wait for it. Raises NotSentError with the real cause."""
        async with self._locks[origin]:
            until, failure = self._failures.get((origin, source.name), (0.0, None))
            if origin not in self._texts and time.monotonic() >= until:
                try:
                    self._texts[origin] = await self._download(origin, source, meta)
                except FetchError as error:
                    failure = error
                    self._failures[origin, source.name] = (
                        time.monotonic() + BACKOFFS_OF_REST * self.crawler.settings.getfloat("DOCSPIDER_BACKOFF"),
                        error,
                    )
        if failure and origin not in self._texts:
            raise NotSentError(str(failure), failure.cause)
        return _parse(self._texts[origin], source.user_agent)

    async def _download(self, origin: str, source: Source, meta: Mapping[str, Any]) -> str:
        source = dataclasses.replace(source, obey_robots=False, retries=source.retries if source.obey_robots else 0)
        client, proxy = Client(self.crawler), {key: meta[key] for key in meta.keys() & {"proxy"}}
        try:
            async with asyncio.timeout(None if source.retries else source.timeout):
                answer = await follow(
                    f"{origin}/robots.txt", lambda url, trail: client.get(url, source, "*/*", trail=trail, meta=proxy)
                )
        except TimeoutError:
            raise FetchError.timed_out(origin, source.timeout) from None
        except FetchError as error:
            if error.cause in ("forbidden_address", "ignored"):
                return ""
            raise
        if not answer.challenged and (answer.status >= 500 or answer.status == 429):
            said = f"HTTP {answer.status} for {origin}/robots.txt; try again later"
            raise FetchError(said, "blocked" if answer.status == 429 else "status")
        text = answer.body if len(answer.body) <= MAX_SIZE else answer.body[:MAX_SIZE].rpartition(b"\n")[0]
        text = text.replace(b"\r", b"\n") if answer.status < 300 and not answer.challenged else b""
        return text.decode("utf-8-sig", errors="replace")


@functools.lru_cache(maxsize=128)
def _parse(text: str, user_agent: str) -> Protego:
    """The rules, with each group that names this agent called _OURS. Protego would let `DOC` name `docspider`."""
    names = dict.fromkeys(re.findall(r"[a-z_][\w-]*", user_agent.lower()), _OURS) | {"*": "*"}
    return Protego.parse(_AGENT.sub(lambda line: f"User-agent: {names.get(line[1].lower(), 'another')}", text))
