"""Keeps a connection to a change feed open, using the best transport that works."""

import asyncio
import logging
import math
import time
from collections.abc import Callable

from docspider import telemetry
from docspider.errors import FetchError
from docspider.watching.endpoint import FeedEndpoint, NoConnectionError, explained
from docspider.watching.messages import is_heartbeat
from docspider.watching.probe import probe
from docspider.watching.scores import TransportScores
from docspider.watching.transports import TRANSPORTS, Cursor

logger = logging.getLogger(__name__)

OPENING_SECONDS = 10.0
STEADY_SECONDS = 10.0  # a connection that ends sooner without a message counts as failed
RECONNECT_SECONDS = 1.0  # between the starts of two connections
OUTAGE_SECONDS = 2.0  # between attempts while the server is down
REFUSED_SECONDS = 60.0  # the longest pause between attempts while the server refuses every transport
REVIEW_SECONDS = 600.0  # how long to poll before trying the better transports again
BREAK_SECONDS = 600.0  # the least time between two refreshes for connections that broke and came back at once
HEARTBEAT_SECONDS = 120.0  # an empty message this soon after another is taken for a heartbeat
CHANCES = 2  # connections that a transport may lose early before the next one is tried


class Feed:
    """Follows one change feed and calls `on_message` with each message.

    An empty message means that some may have been missed.
    """

    def __init__(self, endpoint: FeedEndpoint, scores: TransportScores, on_message: Callable[[str], None]) -> None:
        self._endpoint, self._scores, self._on_message = endpoint, scores, on_message
        self._source = endpoint.source.name
        self._cursor = Cursor()
        self._transport = ""  # the one being tried or in use
        self._announced = ""
        self._failed: dict[str, FetchError] = {}  # the transports that failed since one last opened
        self._interrupted = False
        self._began, self._last_empty, self._last_break = 0.0, -math.inf, -math.inf
        self._open = self._got_message = False
        self._deadline = asyncio.timeout(None)

    async def follow(self, *, after_gap: bool = False) -> None:
        """Listen until cancelled, reconnecting after every failure. `after_gap` says that an earlier listener died."""
        pause, self._interrupted = OUTAGE_SECONDS, after_gap
        is_first_failure = True
        while True:
            if not await self._try_transports():
                continue
            if is_first_failure or self._announced:  # log each outage once
                pause, is_first_failure = OUTAGE_SECONDS, False
                self._log(logging.WARNING, "the feed is unavailable: %s", next(iter(self._failed.values())))
            self._interrupted, self._announced = True, ""
            permanent = all(error.cause in ("status", "login", "tls") for error in self._failed.values())
            self._failed.clear()  # if all fail the server is at fault, so no transport's score is lowered
            await asyncio.sleep(pause)
            pause = min(2 * pause, REFUSED_SECONDS) if permanent else OUTAGE_SECONDS

    async def _try_transports(self) -> bool:
        """Use each transport in turn for as long as it works. Returns True if all have failed."""
        refused = await probe(self._endpoint, self._cursor)
        ranked = self._scores.ranked(self._endpoint.url, TRANSPORTS)
        for transport in sorted(ranked, key=lambda name: refused[name] is not None):
            try:
                await self._keep_connected(transport)
                return False
            except FetchError as error:
                self._failed[transport] = error
                self._interrupted |= bool(self._announced)
                if isinstance(error, NoConnectionError):
                    break
        return True

    async def _keep_connected(self, transport: str) -> None:
        """Reconnect by one transport until it fails. Polling returns after REVIEW_SECONDS, to try the others again."""
        chances = CHANCES
        while chances:
            await self._connect(transport)
            lasted = time.monotonic() - self._began
            if transport == "polling" and self._deadline.expired():
                return
            chances = CHANCES if self._got_message or lasted >= STEADY_SECONDS else chances - 1
            await asyncio.sleep(RECONNECT_SECONDS - lasted)
        raise FetchError("it keeps closing the connection")

    async def _connect(self, transport: str) -> None:
        """Open one connection and listen until it ends. Raises FetchError if it never opens."""
        self._transport, self._began, self._open, self._got_message = transport, time.monotonic(), False, False
        try:
            with explained():
                async with asyncio.timeout(OPENING_SECONDS) as self._deadline:
                    await TRANSPORTS[transport](self._endpoint, self._cursor, self)
        except FetchError:
            if self._open and self._deadline.expired():  # polling has reached its review
                return
            if not self._open:
                failure = telemetry.Exchange(transport, seconds=time.monotonic() - self._began, failed=True)
                telemetry.note_request(self._source, failure)
                raise
            # A broken connection may be a quick restart. But some proxies cut every stream after a minute, so
            # only a WebSocket, which has no cursor and may have been dead since its last ping, counts each time.
            if transport == "websocket" or time.monotonic() - self._last_break > BREAK_SECONDS:
                self._interrupted, self._last_break = True, time.monotonic()

    def opened(self) -> None:
        if self._open or self._deadline.expired():
            return
        transport, latency, self._open = self._transport, time.monotonic() - self._began, True
        self._deadline.reschedule(
            asyncio.get_running_loop().time() + REVIEW_SECONDS if transport == "polling" else None
        )
        for other, error in self._failed.items():
            self._scores.note(self._endpoint.url, other, latency=None)
            self._log(logging.WARNING, "%s failed: %s", other, error)
        self._failed.clear()
        self._scores.note(self._endpoint.url, transport, latency=latency)
        telemetry.note_request(self._source, telemetry.Exchange(transport, seconds=latency))
        if self._announced != transport:
            self._log(logging.INFO, "listening by %s", transport)
        if self._interrupted:  # even if the feed resumes from a cursor, since a server that restarts may lose its queue
            self._on_message("")
        self._announced, self._interrupted = transport, False

    def received(self, text: str, event: str = "") -> None:
        self._got_message = True
        telemetry.note_message(self._source, self._transport, len(text.encode(errors="replace")))
        if is_heartbeat(text, event):
            return
        if not text.strip() and event in ("", "message"):
            previous, self._last_empty = self._last_empty, time.monotonic()
            if self._last_empty - previous < HEARTBEAT_SECONDS:
                return
        self._on_message(text)

    def _log(self, level: int, message: str, *arguments: object) -> None:
        fields = {"source": self._source, "transport": self._transport}
        logger.log(level, f"%s: {message}", self._source, *arguments, extra={"fields": fields})
