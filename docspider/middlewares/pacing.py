"""When a host may be asked next, and when it is no use asking."""

import asyncio
import time
from datetime import UTC
from email.utils import parsedate_to_datetime

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from docspider import scrapy_internals, urls
from docspider.errors import FetchError
from docspider.middlewares.client import header, is_challenge
from docspider.middlewares.policy import CRAWL_DELAY, PROBE, Component, NotSentError, source_of

LONGEST_WAIT = 120.0  # seconds, for Retry-After and Crawl-delay
DOWN_AFTER = 12  # pages failing in a row; more than a source has in flight, so a few bad pages cannot stop it
GIVE_UP_AFTER = 8  # pauses in a row that the host asked for
BACKOFFS_OF_REST = 30  # for so long, requests to a host that is down fail without being sent


class PacingMiddleware(Component):
    """Makes each request wait for its host's turn, and learns from the answers how the host is doing."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._hosts: dict[str, Host] = {}
        self._backoff = crawler.settings.getfloat("DOCSPIDER_BACKOFF")
        self._transient = set(map(int, crawler.settings.getlist("RETRY_HTTP_CODES")))

    async def process_request(self, request: Request) -> None:
        source = source_of(request, self.crawler)
        scrapy_internals.skip_download_delay(self.crawler, request)
        by_rate = 60 / source.requests_per_minute if source.requests_per_minute else 0
        interval = max(source.delay, by_rate, request.meta.get(CRAWL_DELAY, 0))
        await self._host(request).turn(interval, LONGEST_WAIT if source.retries else source.timeout)

    def process_response(self, request: Request, response: Response) -> Response:
        if "cached" in response.flags:
            return response
        host, is_probe = self._host(request), request.meta.get(PROBE)
        if is_challenge(response) or (response.status != 429 and response.status not in self._transient):
            host.answered()
            return response
        pause = retry_after(header(response, b"Retry-After"))
        if response.status == 429 or (pause is not None and not is_probe):
            host.throttled(pause)
        elif not is_probe:
            host.failed(request.url)
        if host.keeps_failing or (pause or 0) > LONGEST_WAIT:
            request.meta["dont_retry"] = True
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        if isinstance(exception, FetchError) and got_no_answer(exception) and not request.meta.get(PROBE):
            (host := self._host(request)).failed(request.url, exception)
            if host.keeps_failing:
                request.meta["dont_retry"] = True

    def _host(self, request: Request) -> "Host":
        name = urls.origin(request.url).partition("://")[2]
        return self._hosts.get(name) or self._hosts.setdefault(name, Host(name, self._backoff))


def got_no_answer(error: FetchError) -> bool:
    """Whether a request was sent and its connection failed or timed out."""
    return error.cause in ("unreachable", "timeout") and not isinstance(error, NotSentError)


def retry_after(value: str) -> float | None:
    """The seconds that a Retry-After header asks for, as a number or a date; None if it is neither."""
    if value.isascii() and value.strip().isdigit():
        return float(value.strip()[:9])
    try:
        date = parsedate_to_datetime(value)
        return max(0.0, date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None


class Host:
    """The pace and the health of one host, shared by every source on it."""

    def __init__(self, name: str, backoff: float) -> None:
        self._name = name
        self._backoff = backoff
        self._queue = asyncio.Lock()
        self._last_start = self._paused_until = self._down_until = float("-inf")
        self._last_interval = 0.0
        self._penalty = 0.0  # added to the interval after "too many requests"
        self._pauses = 0
        self._failing: set[str] = set()
        self._why_down = FetchError("")

    @property
    def keeps_failing(self) -> bool:
        """Whether so many pages have failed in a row that retries are a waste."""
        return len(self._failing) >= DOWN_AFTER

    async def turn(self, interval: float, patience: float) -> None:
        """Wait until a request may start. Raise FetchError if the host is down, or paused past `patience`."""
        async with self._queue:
            while True:
                now = time.monotonic()
                if now < self._down_until:
                    raise NotSentError(str(self._why_down), self._why_down.cause)
                if (pause := self._paused_until - now) > patience:
                    raise NotSentError(f"{self._name} asks for a pause of {pause:.0f} s; try again later", "blocked")
                gap = max(interval, self._last_interval) + self._penalty
                if (wait := max(pause, self._last_start + gap - now)) <= 0:
                    break
                await asyncio.sleep(wait)
            self._last_start, self._last_interval = now, interval

    def answered(self) -> None:
        self._failing.clear()
        self._pauses = 0
        self._down_until = float("-inf")
        self._penalty = self._penalty * 0.95 if self._penalty > 0.01 * self._backoff else 0.0

    def failed(self, url: str, error: FetchError | None = None) -> None:
        """Note a server error, or a connection's `error`. A run of those makes further requests fail at once."""
        self._failing.add(url)
        if error and self.keeps_failing:
            self._mark_down(FetchError(f"not tried, as {self._name} is down: {error}", error.cause))

    def throttled(self, seconds: float | None) -> None:
        """Pause for as long as the host asked, or for a growing time if it did not say, and go slower afterwards."""
        now = time.monotonic()
        if now >= self._paused_until:  # requests that were under way when the pause began do not count again
            self._pauses += 1
            self._penalty = min(max(2 * self._penalty, self._backoff / 4), 10 * self._backoff)
        if seconds is None:
            seconds = self._backoff * 2 ** min(self._pauses - 1, 4)
        self._paused_until = max(self._paused_until, now + seconds)
        if self._pauses >= GIVE_UP_AFTER:
            message = f"{self._name} keeps asking for fewer requests; raise delay and try again later"
            self._mark_down(FetchError(message, "blocked"))

    def _mark_down(self, why: FetchError) -> None:
        self._why_down, self._down_until = why, time.monotonic() + BACKOFFS_OF_REST * self._backoff
