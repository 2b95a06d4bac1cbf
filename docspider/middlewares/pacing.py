"""When a host may be asked next, and when it is no use asking."""

import asyncio
import time
from datetime import UTC
from email.utils import parsedate_to_datetime

from docspider.errors import FetchError

LONGEST_WAIT = 120.0  # seconds, for Retry-After and Crawl-delay
DOWN_AFTER = 12  # pages failing in a row; more than a source has in flight, so a few bad pages cannot stop it
GIVE_UP_AFTER = 8  # pauses in a row that the host asked for
REST = 30  # times the backoff: how long a failure stands for further requests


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
        self._verdict = FetchError("")

    @property
    def ailing(self) -> bool:
        """Whether so many pages have failed in a row that retries are a waste."""
        return len(self._failing) >= DOWN_AFTER

    async def turn(self, interval: float, patience: float) -> None:
        """Wait until a request may start. Raise FetchError if the host is down, or paused past `patience`."""
        async with self._queue:
            while True:
                now = time.monotonic()
                if now < self._down_until:
                    raise FetchError(str(self._verdict), self._verdict.cause)
                if (pause := self._paused_until - now) > patience:
                    raise FetchError(f"{self._name} asks for a pause of {pause:.0f} s; try again later", "blocked")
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
        if error and self.ailing:
            self._rest(FetchError(f"not tried, as {self._name} is down: {error}", error.cause))

    def throttled(self, seconds: float | None) -> None:
        """Pause for as long as the host asked, or for a growing time if it did not say, and go slower afterwards."""
        now = time.monotonic()
        if now >= self._paused_until:  # the answers to requests already under way are no news
            self._pauses += 1
            self._penalty = min(max(2 * self._penalty, self._backoff / 4), 10 * self._backoff)
        if seconds is None:
            seconds = self._backoff * 2 ** min(self._pauses - 1, 4)
        self._paused_until = max(self._paused_until, now + seconds)
        if self._pauses >= GIVE_UP_AFTER:
            message = f"{self._name} keeps asking for fewer requests; raise delay and try again later"
            self._rest(FetchError(message, "blocked"))

    def _rest(self, verdict: FetchError) -> None:
        self._verdict, self._down_until = verdict, time.monotonic() + REST * self._backoff
