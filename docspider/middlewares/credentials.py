"""Signing in. A new way to do so adds its header to `secret_headers`, its name to `credential_names`, and its key
to `Source`, `Source.without_credentials` and `config.tables.SOURCE_KEYS`.
"""

import base64
import os
import re
from collections import defaultdict
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from docspider import urls
from docspider.config.model import Source
from docspider.errors import ConfigError
from docspider.middlewares.policy import SECRET_QUERY, Component, source_of

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.crawler import Crawler
    from scrapy.http import Response
    from scrapy.http.cookies import CookieJar

CONTROLS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


class CredentialsMiddleware(Component):
    """Gives a request its source's user agent and cookies and, on the source's own origin only, its secrets."""

    def __init__(self, crawler: "Crawler") -> None:
        from scrapy.http.cookies import CookieJar  # here, so that checking a source's access loads no Scrapy

        super().__init__(crawler)
        self._jars: defaultdict[object, CookieJar] = defaultdict(CookieJar)

    def process_request(self, request: "Request") -> None:
        source = source_of(request, self.crawler)
        is_own = urls.origin(request.url) == urls.origin(source.url)
        request.headers.setdefault("User-Agent", source.user_agent)
        request.meta[SECRET_QUERY] = source.secret_query if is_own else ""
        for name, value in secret_headers(source).items():
            if is_own:
                request.headers[name] = value
            else:
                request.headers.pop(name, None)  # Scrapy's redirects carry custom headers to other hosts
        if (request.cookies or self._jar(request)) and not request.meta.get("dont_merge_cookies"):
            self._add_cookies(request)

    def process_response(self, request: "Request", response: "Response") -> "Response":
        for name in secret_headers(source_of(request, self.crawler)):
            request.headers.pop(name, None)  # Scrapy's HTTP cache would write them to disk
        if b"Set-Cookie" in response.headers and not request.meta.get("dont_merge_cookies"):
            self._jar(request).extract_cookies(response, request)
        return response

    def _add_cookies(self, request: "Request") -> None:
        """A cookie that the site has set replaces a given one of the same name, as in a browser."""
        given = [it.decode("latin-1") for it in request.headers.pop("Cookie", None) or ()]
        listed = request.cookies.items() if isinstance(request.cookies, dict) else ()
        given += [f"{name!s}={value!s}" for name, value in listed]
        self._jar(request).add_cookie_header(request)
        given += [it.decode("latin-1") for it in request.headers.getlist("Cookie")]
        pairs = {pair.strip().partition("=")[0]: pair.strip() for line in given for pair in line.split(";")}
        if pairs:
            request.headers["Cookie"] = "; ".join(pairs.values()).encode("latin-1", "replace")

    def _jar(self, request: "Request") -> "CookieJar":
        """A separate jar for each port, and for requests that have lost their source's credentials."""
        source = source_of(request, self.crawler)
        return self._jars[
            source.name, credential_names(source), request.meta.get("cookiejar"), urlsplit(request.url).port
        ]


def credential_names(source: Source) -> tuple[str, ...]:
    """Where a source's secrets come from, in words that can be shown."""
    keys = [*(("headers_env", it) for it in source.headers_env.values()), ("cookies_env", source.cookies_env)]
    named = [f"{variable} ({key})" for key, variable in (*keys, ("basic_auth_env", source.basic_auth_env)) if variable]
    return (*named, *(f"the address's {it.partition('=')[0]}" for it in source.secret_query.split("&") if it))


def secret_headers(source: Source) -> dict[str, str]:
    """The headers that hold the source's secrets. They are for its own origin only."""
    headers = {}
    for name, variable in source.headers_env.items():
        if not _HEADER_NAME.fullmatch(name):
            raise ConfigError(f"{name!r} in headers_env is not a header's name.")
        headers[name.title()] = _secret(variable, "headers_env")
    if source.cookies_env:
        headers["Cookie"] = _secret(source.cookies_env, "cookies_env")
    if source.basic_auth_env:
        pair = _secret(source.basic_auth_env, "basic_auth_env")
        if ":" not in pair:
            raise ConfigError(f"{source.basic_auth_env} (basic_auth_env) must hold user:password.")
        headers["Authorization"] = "Basic " + base64.b64encode(pair.encode(errors="surrogateescape")).decode()
    return headers


def _secret(variable: str, key: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", variable):  # probably the secret itself, so it is not repeated
        raise ConfigError(f"{key} takes the name of an environment variable, not its value.")
    value = os.environ.get(variable, "").strip()
    if not value:
        raise ConfigError(f"the environment variable {variable} ({key}) is not set. Set it and try again.")
    if CONTROLS.search(value):
        raise ConfigError(f"{variable} ({key}) has a line break or another control character. Put it on one line.")
    return value
