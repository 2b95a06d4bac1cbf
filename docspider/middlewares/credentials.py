"""Signing in. A new way to do so adds its header to `secret_headers`, its name to `credential_names`, and its key
to `Source`, `Source.without_credentials` and `config.tables.SOURCE_KEYS`.
"""

import base64
import logging
import os
import re
import time
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from docspider import urls
from docspider.config.model import Config, Source
from docspider.errors import ConfigError, StoreError
from docspider.middlewares.client import secured
from docspider.middlewares.policy import SECRET_QUERY, Component, NotSentError, config_of, source_of
from docspider.shells import command_line
from docspider.signin import cookies, sessions, tokens

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.crawler import Crawler
    from scrapy.http import Response
    from scrapy.http.cookies import CookieJar

logger = logging.getLogger(__name__)

CONTROLS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
MAX_RENEWALS = 3  # of the token, for one request
_RENEWALS = "docspider_renewals"  # a key of `Request.meta`
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


class CredentialsMiddleware(Component):
    """Gives a request its source's user agent and cookies and, on the source's own site only, its secrets."""

    def __init__(self, crawler: "Crawler") -> None:
        super().__init__(crawler)
        self._jars: dict[object, CookieJar] = {}
        self._sessions: dict[CookieJar, sessions.Session] = {}
        self._tokens: dict[tuple[str, ...], tokens.Token] = {}

    def token(self, source: Source) -> tokens.Token:
        command = source.token_command
        return self._tokens.setdefault(command, tokens.Token(command, command_folder(config_of(self.crawler))))

    async def process_request(self, request: "Request") -> None:
        source = source_of(request, self.crawler)
        is_own = urls.origin(request.url) == urls.origin(source.url)
        request.headers.setdefault("User-Agent", source.user_agent)
        request.meta[SECRET_QUERY] = source.secret_query if is_own else ""
        for name, value in secret_headers(source).items():
            if is_own:
                request.headers[name] = value
            else:
                request.headers.pop(name, None)  # Scrapy's redirects carry custom headers to other hosts
        try:
            if is_own and source.token_command:
                request.headers["Authorization"] = f"Bearer {await self.token(source).value()}"
            if (request.cookies or self._jar(request)) and not request.meta.get("dont_merge_cookies"):
                self._add_cookies(request)
        except ConfigError as error:
            raise NotSentError(str(error).removesuffix("."), "login") from None

    async def process_response(self, request: "Request", response: "Response") -> "Request | Response":
        source, token = source_of(request, self.crawler), ""
        if source.token_command and urls.origin(request.url) == urls.origin(source.url):
            token = (request.headers.get("Authorization") or b"").decode().removeprefix("Bearer ")
        has_cookies = _gets_stored_cookies(request.url, source)
        for name in (*secret_headers(source), *["Authorization"] * bool(token), *["Cookie"] * has_cookies):
            request.headers.pop(name, None)  # Scrapy's HTTP cache would write them to disk
        if b"Set-Cookie" in response.headers and not request.meta.get("dont_merge_cookies"):
            self._jar(request).extract_cookies(response, request)
            if has_cookies:
                self._keep_renewed(request, response)
                response.headers["Set-Cookie"] = ""  # for the cache's sake too
        if token and await self._has_new_token(request, response, token):
            meta = request.meta | {_RENEWALS: request.meta.get(_RENEWALS, 0) + 1}
            return request.replace(meta=meta, dont_filter=True)
        return response

    async def _has_new_token(self, request: "Request", response: "Response", sent: str) -> bool:
        token = self.token(source_of(request, self.crawler))
        if response.status != 401:
            token.accepted(sent)
            return False
        try:
            return request.meta.get(_RENEWALS, 0) < MAX_RENEWALS and await token.renewed(sent)
        except ConfigError as error:
            raise NotSentError(str(error).removesuffix("."), "login") from None

    def _add_cookies(self, request: "Request") -> None:
        """A cookie that the site has set replaces a given one of the same name, as in a browser."""
        given = [it.decode("latin-1") for it in request.headers.pop("Cookie", None) or ()]
        listed = request.cookies.items() if isinstance(request.cookies, dict) else ()
        given += [f"{name!s}={value!s}" for name, value in listed]
        self._jar(request).add_cookie_header(request)
        kept = [it.decode("latin-1") for it in request.headers.getlist("Cookie")]
        if sent := [pair for pairs in (_by_name(given) | _by_name(kept)).values() for pair in pairs]:
            request.headers["Cookie"] = "; ".join(sent).encode("latin-1", "replace")

    def _jar(self, request: "Request") -> "CookieJar":
        """A separate jar for each port, for other sites, and for requests that have lost their source's credentials."""
        from scrapy.http.cookies import CookieJar  # here, so that checking a source's access loads no Scrapy

        source, parts = source_of(request, self.crawler), urlsplit(request.url)
        has_cookies = _gets_stored_cookies(request.url, source)
        stored = source.cookies_file or source.session if has_cookies else ""
        key = source.name, credential_names(source), stored, request.meta.get("cookiejar"), parts.port
        if key not in self._jars:
            jar = CookieJar(cookies.policy(request.url) if stored else None)
            if stored and not source.cookies_file:
                self._sessions[jar] = sessions.Session(Path(stored))
            for cookie in stored_cookies(source) if stored else ():
                jar.set_cookie(cookie.for_jar())
            self._jars[key] = jar
        return self._jars[key]

    def _keep_renewed(self, request: "Request", response: "Response") -> None:
        """Store the session at once, since its old cookies may be void. What comes with a refusal is no renewal."""
        jar, location = self._jar(request), (response.headers.get("Location") or b"").decode("latin-1")
        leaves = location and not urls.same_host(request.url, urls.resolve(request.url, location) or "")
        if jar in self._sessions and response.status not in (401, 403) and not leaves:
            host = urlsplit(request.url).hostname or ""
            try:
                self._sessions[jar].renew(cookies.Cookie.from_jar(cookie, host) for cookie in jar)
            except StoreError as error:
                logger.warning("A renewed session was not kept: %s", error)


def _by_name(headers: list[str]) -> dict[str, list[str]]:
    """The cookies of Cookie headers. Several may share a name, if their paths differ."""
    named: dict[str, list[str]] = {}
    for pair in dict.fromkeys(pair.strip() for line in headers for pair in line.split(";")):
        named.setdefault(pair.partition("=")[0], []).append(pair)
    return named


def _gets_stored_cookies(url: str, source: Source) -> bool:
    """They go to the source's host and port, with or without `www`, and never from HTTPS to plain HTTP."""
    has_any = bool(source.cookies_file or source.session)
    return has_any and urls.same_host(url, source.url) and secured(url, source.url) == url


def stored_cookies(source: Source) -> list[cookies.Cookie]:
    """Those of the source's `cookies_file`, else of its session. Raises ConfigError."""
    if source.cookies_file:
        return cookies.read_file(source.cookies_file, source.url)
    return sessions.Session(Path(source.session)).cookies if source.session else []


def cookies_for_scripts(url: str, source: Source) -> list[str]:
    """The stored cookies that a page's scripts may read, as values for `document.cookie`. Some apps look for one."""
    found = stored_cookies(source) if _gets_stored_cookies(url, source) else []
    readable = (it for it in found if not it.http_only and not 0 < it.expires < time.time())
    return [f"{it.name}={it.value}; Path={it.path}{'; Secure' * it.secure}" for it in readable]


def command_folder(config: Config) -> Path:
    """Where a `token_command` runs, so that a file which it names is never one of the current folder's."""
    return config.path.parent if config.path else config.settings.home


def command_for(verb: str, source: Source, *, by_address: bool = False) -> str:
    """A command for the user to type."""
    words = (source.url, "--name", source.name) if by_address else (source.name,)
    return command_line(["docspider", verb, *words])


def renewal(source: Source) -> str:
    """What the user does when the source's sign-in has expired; empty if it has none that docspider knows to expire."""
    if source.cookies_file:
        return "export its cookies_file again"
    if source.session:
        return f"run `{command_for('login', source)}` again"
    return "sign in to the program of its token_command again" if source.token_command else ""


def credential_names(source: Source) -> tuple[str, ...]:
    """Where a source's secrets come from, in words that can be shown."""
    keys = [*(("headers_env", it) for it in source.headers_env.values()), ("cookies_env", source.cookies_env)]
    named = [f"{variable} ({key})" for key, variable in (*keys, ("basic_auth_env", source.basic_auth_env)) if variable]
    named += ["its cookies_file"] if source.cookies_file else ["its session"] * bool(source.session)
    named += ["the token of its token_command"] * bool(source.token_command)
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
