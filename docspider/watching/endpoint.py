"""Connects to a change feed with the same proxy, certificates and credentials as its source's pages."""

import contextlib
import re
import ssl
from collections.abc import AsyncGenerator, Iterator
from http.cookiejar import CookieJar
from typing import Self

import httpx2
from h2.exceptions import H2Error
from httpx2.websockets import HTTPXWSException, WebSocketUpgradeError

from docspider import urls
from docspider.config import Config, Source
from docspider.errors import ConfigError, FetchError
from docspider.middlewares.credentials import command_folder, secret_headers, stored_cookies
from docspider.middlewares.proxy_and_tls import needs_https, proxy_for, tls_context
from docspider.signin import cookies
from docspider.signin.sessions import signed_in
from docspider.signin.tokens import Token

SILENCE = 300.0  # seconds without data after which a request is made again, in case its connection is dead


def as_http(url: str) -> str:
    """Turn a `ws://` or `wss://` address into its HTTP form, which serves all three transports."""
    return urls.resolve("", re.sub(r"^ws", "http", url, flags=re.IGNORECASE)) or url


class _SignIn(httpx2.Auth):
    """Gives each connection the source's cookies as they are now, and its command's token."""

    def __init__(self, source: Source, config: Config) -> None:
        self._source, self._config = source, config
        self._token = self._new_token()

    def _new_token(self) -> Token:
        return Token(self._source.token_command, command_folder(self._config))

    async def async_auth_flow(self, request: httpx2.Request) -> AsyncGenerator[httpx2.Request, httpx2.Response]:
        jar = CookieJar(cookies.policy(self._source.url))
        for cookie in stored_cookies(signed_in(self._source, self._config)):
            jar.set_cookie(cookie.for_jar())
        httpx2.Cookies(jar).set_cookie_header(request)
        if not self._source.token_command:
            yield request
            return
        for _ in range(2):
            token, failure = self._token, None
            try:
                request.headers["Authorization"] = f"Bearer {await token.value()}"
            except ConfigError as error:
                failure = error
            if not failure and (yield request).status_code != 401:
                return
            if self._token is token:  # a feed runs for weeks, so it never gives up on the command as a crawl does
                self._token = self._new_token()
            if failure:
                raise failure


class FeedEndpoint:
    """The HTTP clients for one feed, which follow no redirects.

    Raises ConfigError if the source may not use the address.
    """

    def __init__(self, url: str, source: Source, config: Config | None = None) -> None:
        """With `config`, a session, a cookies file and a token command are used too."""
        self.url = as_http(url)
        self.source = source
        self.speaks_http2 = self.advertises_http3 = self.answered = False
        if needs_https(self.url, source):
            raise ConfigError(f"The feed at {urls.origin(url)} is not encrypted. Use HTTPS, or set allow_http = true.")
        headers = {"User-Agent": source.user_agent, "Accept-Encoding": "identity"}
        auth = None
        if urls.origin(self.url) == urls.origin(source.url):
            headers |= secret_headers(source)
            auth = _SignIn(source, config) if config else None
        proxy = proxy_for(urls.origin(self.url), source)
        if proxy and not urls.is_web(proxy.lower()):
            raise ConfigError("The environment's proxy is not an HTTP proxy. Set HTTPS_PROXY to one that is.")

        def client(*, http2: bool) -> httpx2.AsyncClient:
            return httpx2.AsyncClient(
                headers={name.encode(): value.encode(errors="surrogateescape") for name, value in headers.items()},
                auth=auth,
                verify=tls_context(source.ca_file, http2=http2),
                http2=http2,
                proxy=proxy or None,
                trust_env=False,
                event_hooks={"response": [self._note_protocols]},
                timeout=httpx2.Timeout(source.timeout, read=SILENCE),
                limits=httpx2.Limits(max_keepalive_connections=0),  # so that reconnecting never reuses a dead one
            )

        self.http1, self.http2 = client(http2=False), client(http2=True)

    async def _note_protocols(self, response: httpx2.Response) -> None:
        self.answered = True
        self.speaks_http2 |= response.http_version == "HTTP/2"
        self.advertises_http3 |= bool(re.search(r"(?:^|,)\s*h3(?:-\w+)?=", response.headers.get("Alt-Svc", "")))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.http1.aclose()
        await self.http2.aclose()


def refusal(response: httpx2.Response) -> FetchError:
    """The error for a response that a transport cannot use."""
    status = f"HTTP {response.status_code}"
    if response.status_code == 401:  # 403 is left out, because servers also use it to refuse a transport
        return FetchError(f"{status}; credentials go only to the origin of the source's own address", "login")
    if response.has_redirect_location:
        return FetchError(f"{status}; give the address that it redirects to", "status")
    if response.is_success:
        return FetchError("it answers with an ordinary document", "status")
    return FetchError(status, "unreachable" if response.is_server_error else "status")


class NoConnectionError(FetchError):
    """The server cannot be reached, whatever the transport."""


@contextlib.contextmanager
def explained() -> Iterator[None]:
    """Turn the libraries' failures into FetchError. Their own text is left out, since it can quote secrets."""
    try:
        yield
    except Exception as error:
        failures = [_explain(cause) for cause in _causes(error)]
        if failures[0] and all(failures):
            raise failures[0] from None
        raise


def _causes(error: BaseException) -> list[BaseException]:
    """The WebSocket client runs tasks, whose errors arrive in groups."""
    if isinstance(error, ExceptionGroup):
        return [cause for part in error.exceptions for cause in _causes(part)]
    return [error]


def _explain(error: BaseException) -> FetchError | None:
    if isinstance(error, FetchError):
        return error
    if isinstance(error, ConfigError):  # of a session, a cookies file or a token command
        return FetchError(str(error), "login")
    if isinstance(error, WebSocketUpgradeError):
        return refusal(error.response)
    if isinstance(error, httpx2.ProxyError):
        return NoConnectionError("the proxy refused the request; check its address and login")
    if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
        inner: BaseException | None = error
        while inner and not isinstance(inner, ssl.SSLCertVerificationError):
            inner = inner.__cause__ or inner.__context__
        if inner:
            return NoConnectionError("its certificate is not trusted; for a private CA, set ca_file", "tls")
        return NoConnectionError("no connection could be made; check the address and that the server is running")
    if isinstance(error, TimeoutError | httpx2.TimeoutException):
        return FetchError("it did not answer in time", "timeout")
    if isinstance(error, httpx2.HTTPError | HTTPXWSException | H2Error | OSError | UnicodeError):
        return FetchError(f"the connection broke off ({type(error).__name__})")
    return None
