"""Signing in. A new way to do so adds its key to `Source` and its header to `secret_headers`."""

import base64
import os
import re
from typing import TYPE_CHECKING

from docspider import urls
from docspider.config.model import Source
from docspider.errors import ConfigError
from docspider.middlewares.policy import PolicyMiddleware, source_of

if TYPE_CHECKING:
    from scrapy import Request

CONTROLS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


class CredentialsMiddleware(PolicyMiddleware):
    """Gives a request its source's user agent and, on the source's own origin only, its secrets."""

    def process_request(self, request: "Request") -> None:
        source = source_of(request, self.crawler)
        request.headers.setdefault("User-Agent", source.user_agent)
        for name, value in secret_headers(source).items():
            if urls.origin(request.url) == urls.origin(source.url):
                request.headers[name] = value
            else:
                request.headers.pop(name, None)  # Scrapy's redirects carry custom headers to other hosts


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
