"""HTTP/2 over httpx, which falls back to HTTP/1.1 where the server does not offer it."""

import httpx2
from h2.exceptions import H2Error
from scrapy import Request
from scrapy.http import Response

from docspider.errors import FetchError
from docspider.middlewares.access import tls_context
from docspider.middlewares.encodings import ACCEPTED
from docspider.middlewares.wire import Route, explain, read_body


class Http2Transport:
    def __init__(self) -> None:
        # A pool per route, and so per host: pools match connections by IP address, which hosts may share.
        self._pools: dict[tuple[str, Route], httpx2.AsyncHTTPTransport] = {}

    async def download(self, request: Request, route: Route) -> Response:
        """Try the addresses that the guard has seen, in turn. Raises FetchError."""
        try:
            url = httpx2.URL(request.url)
            name = url.raw_host.decode()
            *others, last = [name] if route.proxy else await route.guard.addresses(name)
            for address in others:
                try:
                    return await self._get(request, route, url, address, connect_timeout=1.5)
                except (httpx2.ConnectError, httpx2.ConnectTimeout):
                    continue
            return await self._get(request, route, url, last, connect_timeout=None)
        except httpx2.ProxyError:
            raise FetchError("the proxy refused the request; check its address and login") from None
        except (httpx2.RequestError, httpx2.InvalidURL, H2Error, OSError, ValueError) as error:
            raise explain(error, request.url, route) from None

    async def _get(
        self, request: Request, route: Route, url: httpx2.URL, address: str, *, connect_timeout: float | None
    ) -> Response:
        name = url.raw_host.decode()
        if (name, route) not in self._pools:
            context = tls_context(route.ca_file, http2=True)
            self._pools[name, route] = httpx2.AsyncHTTPTransport(context, http2=True, proxy=route.proxy or None)
        headers = {b"Host": url.netloc, b"Accept-Encoding": ACCEPTED.encode()}
        headers |= {header: values[-1] for header, values in request.headers.items()}
        outgoing = httpx2.Request(
            "GET",
            url.copy_with(host=address),
            headers=headers,
            extensions={"timeout": {"connect": connect_timeout}} | ({} if route.proxy else {"sni_hostname": name}),
        )
        answer = await self._pools[name, route].handle_async_request(outgoing)
        answer.request = outgoing
        try:
            body = await read_body(answer.aiter_raw(), answer.headers, route.max_size)
        finally:
            await answer.aclose()
        protocol = "h2" if answer.http_version == "HTTP/2" else "http/1.1"
        return Response(request.url, answer.status_code, answer.headers.raw, body, protocol=protocol)

    async def close(self) -> None:
        for pool in self._pools.values():
            await pool.aclose()
