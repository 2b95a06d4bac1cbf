"""Scrapy's download handler for HTTP and HTTPS.

The stock handlers have one certificate store and one protocol per crawler, and resolve names themselves. This one
takes them from each request's route, and connects only to addresses that the guard has seen.
"""

from typing import Protocol

from scrapy import Request
from scrapy.http import Response

from docspider.middlewares.wire import Route


class Transport(Protocol):
    async def download(self, request: Request, route: Route) -> Response: ...

    async def close(self) -> None: ...


class Handler:
    """Sets no deadline; the client does. Imports an HTTP library only when a request needs it."""

    lazy = True

    def __init__(self) -> None:
        self._transports: dict[bool, Transport] = {}

    async def download_request(self, request: Request) -> Response:
        route: Route = request.meta["route"]
        http2 = route.http2 and request.url.startswith("https:")
        if http2 not in self._transports:
            self._transports[http2] = _open(route, http2)
        return await self._transports[http2].download(request, route)

    async def close(self) -> None:
        for transport in self._transports.values():
            await transport.close()


def _open(route: Route, http2: bool) -> Transport:
    if http2:
        from docspider.middlewares.http2 import Http2Transport

        return Http2Transport()
    from docspider.middlewares.http1 import Http1Transport

    return Http1Transport(route.guard)
