"""HTTP/1.1 over aiohttp."""

import socket

import aiohttp
import yarl
from aiohttp.abc import ResolveResult
from scrapy import Request

from docspider.errors import FetchError
from docspider.handlers.body import RawResponse, read_body
from docspider.middlewares.guard import Guard
from docspider.middlewares.proxy_and_tls import tls_context

MAX_HEADER = 64 * 1024  # content security policies outgrow aiohttp's 8 KB


class Http1Transport:
    """One pool of connections for all sources."""

    ERRORS = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError, ValueError)

    def __init__(self, guard: Guard) -> None:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(resolver=_GuardedResolver(guard), limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
            auto_decompress=False,
            max_line_size=MAX_HEADER,
            max_field_size=MAX_HEADER,
            max_headers=512,
        )

    async def download(self, request: Request, ca_file: str, proxy: str, max_size: int) -> RawResponse:
        try:
            async with self._session.request(
                request.method,
                yarl.URL(request.url, encoded=True),
                headers=request.headers.to_tuple_list(),
                data=request.body or None,
                ssl=tls_context(ca_file) if request.url.startswith("https:") else True,
                proxy=proxy or None,
                allow_redirects=False,
            ) as answer:
                body = await read_body(answer.content.iter_any(), answer.headers, max_size)
        except aiohttp.ClientHttpProxyError as error:
            raise FetchError(f"the proxy answered HTTP {error.status}; check its address and login") from None
        return answer.status, answer.raw_headers, body, "http/1.1"

    async def close(self) -> None:
        await self._session.close()


class _GuardedResolver(aiohttp.ThreadedResolver):
    """Answers aiohttp's name lookups with the addresses that the guard has checked."""

    def __init__(self, guard: Guard) -> None:
        super().__init__()
        self._guard = guard

    async def resolve(self, host: str, port: int = 0, family: int = socket.AF_INET) -> list[ResolveResult]:
        if not (addresses := await self._guard.addresses(host)):
            raise socket.gaierror(socket.EAI_NONAME, "unknown name")
        families = {address: socket.AF_INET6 if ":" in address else socket.AF_INET for address in addresses}
        return [
            ResolveResult(hostname=host, host=address, port=port, family=family, proto=0, flags=socket.AI_NUMERICHOST)
            for address, family in families.items()
        ]
