"""HTTP/2 over httpx, which falls back to HTTP/1.1 where the server does not offer it."""

import contextlib
from urllib.parse import urlsplit

import httpx2
from h2.exceptions import H2Error
from scrapy import Request

from docspider.errors import FetchError
from docspider.handlers.body import HOSTS_KEPT_OPEN, RawResponse, read_body
from docspider.middlewares.guard import Guard
from docspider.middlewares.proxy_and_tls import tls_context

_RESENDS = 3  # a server that ends each connection after a few requests may turn one away on the next connection too
_CLOSED = (httpx2.RemoteProtocolError, httpx2.LocalProtocolError, httpx2.ReadError, httpx2.WriteError, H2Error)


class Http2Transport:
    """A pool of connections for each host. One pool would match them by IP address, which hosts may share."""

    ERRORS = (httpx2.RequestError, httpx2.InvalidURL, H2Error, OSError, ValueError)

    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._pools: dict[tuple[str, str, str], httpx2.AsyncHTTPTransport] = {}  # the one used last comes last
        self._in_use: list[httpx2.AsyncHTTPTransport] = []

    async def download(self, request: Request, ca_file: str, proxy: str, max_size: int) -> RawResponse:
        """A request that the server turned away by closing its connection, as with GOAWAY, is sent again at once."""
        key = urlsplit(request.url).netloc, ca_file, proxy
        if key not in self._pools:
            context = tls_context(ca_file, http2=True)
            self._pools[key] = httpx2.AsyncHTTPTransport(context, http2=True, proxy=proxy or None)
        pool = self._pools[key] = self._pools.pop(key)
        self._in_use.append(pool)
        try:
            if (
                len(self._pools) > HOSTS_KEPT_OPEN
                and self._pools[oldest := next(iter(self._pools))] not in self._in_use
            ):
                await self._pools.pop(oldest).aclose()
            for _ in range(_RESENDS if request.method == "GET" else 0):
                with contextlib.suppress(*_CLOSED):
                    return await self._send(pool, request, proxy, max_size)
            return await self._send(pool, request, proxy, max_size)
        finally:
            self._in_use.remove(pool)

    async def _send(self, pool: httpx2.AsyncHTTPTransport, request: Request, proxy: str, max_size: int) -> RawResponse:
        url = httpx2.URL(request.url)
        name = url.raw_host.decode()
        headers = {b"Host": url.netloc} | {header: values[-1] for header, values in request.headers.items()}
        addresses = [name] if proxy else await self._guard.addresses(name)
        for address in addresses:
            is_last = address == addresses[-1]
            extensions = {"timeout": {"connect": None if is_last else 1.5}} | ({} if proxy else {"sni_hostname": name})
            target = url.copy_with(host=address)
            sent = httpx2.Request(request.method, target, headers=headers, content=request.body, extensions=extensions)
            try:
                answer = await pool.handle_async_request(sent)
                break
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                if is_last:
                    raise
            except httpx2.ProxyError:
                raise FetchError("the proxy refused the request; check its address and login") from None
        answer.request = sent
        try:
            body = await read_body(answer.aiter_raw(), answer.headers, max_size)
        finally:
            await answer.aclose()
        return answer.status_code, answer.headers.raw, body, "h2" if answer.http_version == "HTTP/2" else "http/1.1"

    async def close(self) -> None:
        for pool in self._pools.values():
            await pool.aclose()
