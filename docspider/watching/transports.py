"""The three transports of a change feed. Each runs until its connection ends, and lets its library's errors through."""

import asyncio
import contextlib
import hashlib
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Protocol

import httpx2
from httpx2.websockets import WebSocketDisconnect

from docspider.config.model import MB
from docspider.watching.endpoint import FeedEndpoint, refusal

LARGEST_MESSAGE = 4 * MB
PING_SECONDS = 20.0  # the next ping waits for the answer to this one, so they are at most 30 s apart
PONG_SECONDS = 9.0
POLL_SECONDS = 30.0
HELD_SECONDS = 0.5  # a poll unanswered for this long is taken for a long poll


@dataclass
class Cursor:
    """The position in a feed, from which a new connection resumes."""

    event_id: str = ""
    etag: str = ""
    last_modified: str = ""
    digest: bytes = b""


class Listener(Protocol):
    """Receives the events of a transport."""

    def opened(self) -> None:
        """Called when the transport has connected."""

    def received(self, text: str, event: str = "") -> None: ...


async def websocket(endpoint: FeedEndpoint, cursor: Cursor, listener: Listener) -> None:
    async with endpoint.http1.websocket(
        endpoint.url,
        max_message_size_bytes=LARGEST_MESSAGE,
        keepalive_ping_interval_seconds=PING_SECONDS,
        keepalive_ping_timeout_seconds=PONG_SECONDS,
    ) as socket:
        listener.opened()
        with contextlib.suppress(WebSocketDisconnect):
            while True:
                data = getattr(await socket.receive(), "data", "")
                listener.received(data if isinstance(data, str) else bytes(data).decode(errors="replace"))


async def sse(endpoint: FeedEndpoint, cursor: Cursor, listener: Listener) -> None:
    headers = {b"Accept": b"text/event-stream", b"Cache-Control": b"no-store"}
    if cursor.event_id:
        headers[b"Last-Event-ID"] = cursor.event_id.encode()
    async with endpoint.http2.stream("GET", endpoint.url, headers=headers) as response:
        if response.status_code != 200 or not _is_event_stream(response):
            raise refusal(response)
        listener.opened()
        with contextlib.suppress(httpx2.ReadTimeout):
            async for event in httpx2.EventSource(response, LARGEST_MESSAGE):
                if event.id and event.id.isprintable():
                    cursor.event_id = event.id.strip()
                if event.data or event.retry is None:
                    listener.received(event.data, event.event)


async def polling(endpoint: FeedEndpoint, cursor: Cursor, listener: Listener) -> None:
    """Poll with conditional requests, which a server may hold open. A changed document counts as a message."""
    delay = 0.05
    while True:
        began = time.monotonic()
        with contextlib.suppress(httpx2.ReadTimeout):
            if await _poll(endpoint, cursor, listener):
                # More messages may be queued, so poll again soon. The delay grows if the document changes every time.
                delay = 0.05 if time.monotonic() - began > 10 * HELD_SECONDS else min(2 * delay, POLL_SECONDS)
                await asyncio.sleep(delay)
                continue
        delay = 0.05
        await asyncio.sleep(began + POLL_SECONDS - time.monotonic())


async def _poll(endpoint: FeedEndpoint, cursor: Cursor, listener: Listener) -> bool:
    """Make one request. Returns True if the document has changed."""
    validators = {"If-None-Match": cursor.etag, "If-Modified-Since": cursor.last_modified}
    headers = {name: value for name, value in validators.items() if value and value.isascii()}
    with contextlib.ExitStack() as waiting:

        async def trace(event: str, about: dict[str, Any]) -> None:
            if event.endswith("receive_response_headers.started") and about["request"].method == b"GET":
                waiting.callback(asyncio.get_running_loop().call_later(HELD_SECONDS, listener.opened).cancel)

        async with endpoint.http2.stream("GET", endpoint.url, headers=headers, extensions={"trace": trace}) as response:
            waiting.close()
            if response.status_code not in (200, 204, 304, 408) or _is_event_stream(response):
                raise refusal(response)
            listener.opened()
            if response.status_code != 200:
                return False
            body = bytearray()
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > LARGEST_MESSAGE:
                    break
    news = response.headers.get("ETag", ""), response.headers.get("Last-Modified", ""), hashlib.sha256(body).digest()
    if news == (cursor.etag, cursor.last_modified, cursor.digest):
        return False
    cursor.etag, cursor.last_modified, cursor.digest = news
    listener.received(body.decode(errors="replace") or "changed")
    return True


def _is_event_stream(response: httpx2.Response) -> bool:
    return bool(response.headers.get("Content-Type", "").lower().startswith("text/event-stream"))


Transport = Callable[[FeedEndpoint, Cursor, Listener], Awaitable[None]]
TRANSPORTS: dict[str, Transport] = {"websocket": websocket, "sse": sse, "polling": polling}
