"""HTTP/1.1 over aiohttp."""

import socket

import aiohttp
import yarl
from aiohttp.abc import AbstractResolver, ResolveResult
from scrapy import Request
from scrapy.http import Response

from docspider.errors import FetchError
from docspider.middlewares.access import tls_context
from docspider.middlewares.encodings import ACCEPTED
from docspider.middlewares.guard import Guard
from docspider.middlewares.wire import Route, explain, read_body

MAX_HEADER = 64 * 1024  # content security policies outgrow aiohttp's 8 KB


class Http1Transport:
    def __init__(self, guard: Guard) -> None:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(resolver=_GuardedResolver(guard), limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
            headers={"Accept-Encoding": ACCEPTED},
            auto_decompress=False,
            max_line_size=MAX_HEADER,
            max_field_size=MAX_HEADER,
            max_headers=512,
        )

    async def download(self, request: Request, route: Route) -> Response:
        """Raises FetchError."""
        try:
            async with self._session.get(
                yarl.URL(request.url, encoded=True),
                headers=request.headers.to_tuple_list(),
                ssl=tls_context(route.ca_file) if request.url.startswith("https:") else True,
                proxy=route.proxy or None,
                allow_redirects=False,
            ) as answer:
                body = await read_body(answer.content.iter_any(), answer.headers, route.max_size)
        except aiohttp.ClientHttpProxyError as error:
            raise FetchError(f"the proxy answered HTTP {error.status}; check its address and login") from None
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError, ValueError) as error:
            raise explain(error, request.url, route) from None
        return Response(request.url, answer.status, answer.raw_headers, body, protocol="http/1.1")

    async def close(self) -> None:
        await self._session.close()


class _GuardedResolver(AbstractResolver):
    def __init__(self, guard: Guard) -> None:
        self._guard = guard

    async def resolve(self, host: str, port: int = 0, family: int = socket.AF_INET) -> list[ResolveResult]:
        if not (addresses := await self._guard.addresses(host)):
            raise socket.gaierror(socket.EAI_NONAME, "unknown name")
        return [
            ResolveResult(
                hostname=host,
                host=address,
                port=port,
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST,
            )
            for address in addresses
        ]

    async def close(self) -> None:
        """The guard holds nothing to release."""
