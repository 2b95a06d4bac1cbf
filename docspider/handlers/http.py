"""Scrapy's download handler for HTTP and HTTPS.

The stock handlers have one certificate store and one protocol per crawler, and resolve names themselves. This one
takes the first two from each request's source, and connects only to addresses that the guard has checked.
"""

import asyncio
import base64
import functools
import re
import ssl
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from cachetools import TTLCache
from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Headers, Response
from scrapy.responsetypes import responsetypes
from scrapy.utils.misc import load_object

from docspider import urls
from docspider.errors import FetchError
from docspider.handlers.body import ACCEPTED, HOSTS_KEPT_OPEN
from docspider.middlewares.guard import Guard, GuardMiddleware
from docspider.middlewares.policy import CALLER, SECRET_QUERY, TIME_LEFT, config_of, source_of
from docspider.middlewares.proxy_and_tls import proxy_for
from docspider.proxies import system_proxy

# Each imports its HTTP library, so it is loaded by the first request that needs it.
_TRANSPORTS = {False: "docspider.handlers.http1.Http1Transport", True: "docspider.handlers.http2.Http2Transport"}


class HttpHandler(BaseDownloadHandler):
    """Downloads a request within its time and size limits. Every failure is a FetchError in plain words."""

    lazy = True

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        middleware = crawler.get_downloader_middleware(GuardMiddleware)
        self._guard = middleware.guard if middleware else Guard()
        self._max_size = crawler.settings.getint("DOWNLOAD_MAXSIZE") or config_of(crawler).settings.max_page_size
        self._kept_open: TTLCache[str, bool] = TTLCache(HOSTS_KEPT_OPEN, ttl=20)  # aiohttp closes idle ones by then
        self._transports: dict[bool, Any] = {}
        self._system_proxy = functools.lru_cache(256)(system_proxy)  # it reads the whole environment

    async def download_request(self, request: Request) -> Response:
        source, origin, meta = source_of(request, self.crawler), urls.origin(request.url), request.meta
        proxy = proxy_for(origin, source, meta) if source.proxy or "proxy" in meta else self._system_proxy(origin)
        http2 = source.http2 and origin.startswith("https:")
        if proxy and not urls.is_web(proxy.lower()):
            raise FetchError("the environment's proxy is not an HTTP proxy; set HTTPS_PROXY to one that is")
        if http2 not in self._transports:
            self._transports[http2] = load_object(_TRANSPORTS[http2])(self._guard)
        transport, began = self._transports[http2], time.monotonic()
        request.headers.setdefault("Accept-Encoding", ACCEPTED)
        limit, timeout = meta.get("download_maxsize") or self._max_size, meta.get("download_timeout", source.timeout)
        secrets = meta.get(SECRET_QUERY, "").split("&")
        query = "&".join(
            it for it in secrets if it and not re.search(f"[?&]{re.escape(it.split('=')[0])}=", request.url)
        )
        sent = request.replace(url=f"{request.url}{'&' if '?' in request.url else '?'}{query}") if query else request
        if b"Proxy-Authorization" in request.headers:  # within an HTTPS tunnel, the header would reach the site
            sent = sent.copy()
            proxy = _with_login(proxy, sent.headers.pop(b"Proxy-Authorization")[0])
        if origin in self._kept_open or len(self._kept_open) < HOSTS_KEPT_OPEN:
            self._kept_open[origin] = True
        elif not http2:
            sent.headers["Connection"] = "close"
        download = asyncio.ensure_future(transport.download(sent, source.ca_file, proxy, limit))
        if CALLER in meta:  # Scrapy would go on downloading for a caller that was cancelled
            meta[CALLER].add_done_callback(lambda _: download.cancel())
        try:
            async with asyncio.timeout(meta.get(TIME_LEFT, timeout)):
                status, raw_headers, body, protocol = await download
        except transport.ERRORS as error:
            if type(error) is TimeoutError:
                raise FetchError.timed_out(origin, timeout) from None
            raise _explain(error, origin.partition("://")[2], proxied=bool(proxy)) from None
        meta["download_latency"] = time.monotonic() - began
        headers = Headers()
        for name, value in raw_headers:
            headers.appendlist(name, value)
        headers.pop("Content-Encoding", None)  # the body is already decoded
        typed = responsetypes.from_args(headers=headers, url=request.url, body=body)
        return typed(request.url, status, headers, body, protocol=protocol)

    async def close(self) -> None:
        for transport in self._transports.values():
            await transport.close()


def _with_login(proxy: str, header: bytes) -> str:
    """A proxy's address with the user and password of a Basic header."""
    scheme, _, rest = proxy.partition("://")
    user, _, password = base64.b64decode(header.rpartition(b" ")[2]).partition(b":")
    return proxy and f"{scheme}://{quote(user, safe='')}:{quote(password, safe='')}@{rest.rpartition('@')[2]}"


def _explain(error: BaseException, host: str, *, proxied: bool) -> FetchError:
    """A library's failure in plain words. Its own text is left out, since that can quote headers and passwords."""
    peer = f"the proxy for {host}" if proxied else host
    causes = list(_causes(error))
    for cause in causes:
        if isinstance(cause, ssl.SSLCertVerificationError):
            why = str(getattr(cause, "verify_message", None) or cause).rstrip(".")
            return FetchError(f"the certificate of {host} is not trusted ({why}); for a private CA, set ca_file", "tls")
        if isinstance(cause, ssl.SSLError) and cause.errno == ssl.SSL_ERROR_SSL:
            return FetchError(f"no TLS connection could be agreed with {host}; check the address and its port", "tls")
    if any(isinstance(cause, ConnectionRefusedError) for cause in causes):
        return FetchError(f"{peer} refused the connection; check that it is running")
    return FetchError(f"the connection to {peer} failed or broke off ({type(error).__name__})")


def _causes(error: BaseException | None, depth: int = 8) -> Iterator[BaseException]:
    if error and depth:
        yield error
        for inner in getattr(error, "exceptions", None) or [error.__cause__ or error.__context__]:
            yield from _causes(inner, depth - 1)
