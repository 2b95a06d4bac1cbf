"""HTTP/2 over httpx, which falls back to HTTP/1.1 where the server does not offer it."""

import httpx2
from h2.exceptions import H2Error
from scrapy import Request

from docspider.errors import FetchError
from docspider.handlers.body import RawResponse, read_body
from docspider.middlewares.access import tls_context
from docspider.middlewares.guard import Guard


class Http2Transport:
    """A pool of connections for each host. One pool would match them by IP address, which hosts may share."""

    ERRORS = (httpx2.RequestError, httpx2.InvalidURL, H2Error, OSError, ValueError)

    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._pools: dict[tuple[str, str, str], httpx2.AsyncHTTPTransport] = {}

    async def download(self, request: Request, ca_file: str, proxy: str, max_size: int) -> RawResponse:
        url = httpx2.URL(request.url)
        name = url.raw_host.decode()
        if (key := (name, ca_file, proxy)) not in self._pools:
            context = tls_context(ca_file, http2=True)
            self._pools[key] = httpx2.AsyncHTTPTransport(context, http2=True, proxy=proxy or None)
        headers = {b"Host": url.netloc} | {header: values[-1] for header, values in request.headers.items()}
        addresses = [name] if proxy else await self._guard.addresses(name)
        for address in addresses:
            is_last = address == addresses[-1]
            extensions = {"timeout": {"connect": None if is_last else 1.5}} | ({} if proxy else {"sni_hostname": name})
            target = url.copy_with(host=address)
            sent = httpx2.Request(request.method, target, headers=headers, content=request.body, extensions=extensions)
            try:
                answer = await self._pools[key].handle_async_request(sent)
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
