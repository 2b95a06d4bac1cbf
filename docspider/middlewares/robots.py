"""robots.txt as RFC 9309 has it: a missing file allows everything, and one that cannot be read allows nothing."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from docspider.config.model import Source
from docspider.errors import FetchCause, FetchError

if TYPE_CHECKING:
    from protego import Protego

    from docspider.middlewares.client import Download

MAX_SIZE = 512 * 1024  # the rest is ignored


class Robots:
    """Downloads each origin's file once, however many requests wait for it."""

    def __init__(self, download: Callable[[str, Source], Awaitable["Download"]], rest: float) -> None:
        self._download = download
        self._rest = rest
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._rules: dict[str, Protego | None] = {}
        self._failures: dict[tuple[str, str], tuple[float, FetchError]] = {}  # per source: its CA or proxy may be why

    async def rules(self, origin: str, source: Source) -> "Protego | None":
        """The origin's rules; None if it has none. Raises FetchError, with the real cause, if they are unknown."""
        if origin in self._rules:
            return self._rules[origin]
        async with self._locks[origin]:
            until, failure = self._failures.get((origin, source.name), (0.0, None))
            if failure and time.monotonic() < until:
                raise FetchError(str(failure), failure.cause)
            try:
                if origin not in self._rules:
                    self._rules[origin] = await self._read(origin, source)
            except FetchError as error:
                self._failures[origin, source.name] = time.monotonic() + self._rest, error
                raise
        return self._rules[origin]

    async def _read(self, origin: str, source: Source) -> "Protego | None":
        answer = await self._download(f"{origin}/robots.txt", source)
        if answer.challenged:
            return None  # a refusal like 403; the page's own answer will tell the user
        if answer.status >= 500 or answer.status == 429:
            cause: FetchCause = "blocked" if answer.status == 429 else "status"
            raise FetchError(f"HTTP {answer.status} for {origin}/robots.txt; try again later", cause)
        if answer.status >= 300:
            return None
        from protego import Protego

        text = answer.body if len(answer.body) <= MAX_SIZE else answer.body[:MAX_SIZE].rpartition(b"\n")[0]
        return Protego.parse(text.decode("utf-8-sig", errors="replace"))
