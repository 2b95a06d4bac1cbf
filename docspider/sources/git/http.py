"""Sends git's HTTP requests under a source's rules: its credentials, proxy and certificates, and the address guard."""

import base64
import functools
import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

import urllib3

from docspider import urls
from docspider.config import Source
from docspider.errors import FetchError
from docspider.middlewares.client import MAX_REDIRECTS
from docspider.middlewares.credentials import credential_names, secret_headers
from docspider.middlewares.proxy_and_tls import needs_https, proxy_for, tls_context

Lookup = Callable[[str, bool], list[str]]  # a host's addresses, from an origin and whether a proxy is used


class Transport:
    """Stands in for the pool manager of dulwich's HTTP client. Its methods raise FetchError."""

    def __init__(self, source: Source, repository: str, permit: Lookup) -> None:
        """`permit` is the address guard. Secrets go to the origin of `repository` and nowhere else."""
        self.headers = {"User-Agent": f"git/2 {source.user_agent}"}  # some hosts tell git from a browser by this
        self._source, self._repository, self._permit = source, repository, permit
        self._secrets = secret_headers(source)
        self._sent = " and ".join(credential_names(source))

    def request(self, method: str, url: str, *, headers: dict[str, str], **options: Any) -> urllib3.BaseHTTPResponse:
        for _ in range(MAX_REDIRECTS):
            is_own = urls.origin(url) == urls.origin(self._repository)
            response = self._send(method, url, headers | (self._secrets if is_own else {}), options.get("body"))
            if response.status == 200:
                response.url = url
                return response
            response.close()
            if response.status == 401 and is_own and not self._sent and (pair := self._users_credentials()):
                self._secrets, self._sent = {"Authorization": _basic(pair)}, "the credentials that git has for it"
            elif method == "GET" and (location := response.get_redirect_location()):
                url = _redirected(url, location)
            else:
                raise self._refusal(response.status)
        raise FetchError("it redirects in a loop", "status")

    def _send(self, method: str, url: str, headers: dict[str, str], body: bytes | None) -> urllib3.BaseHTTPResponse:
        source, parts, origin = self._source, urlsplit(url), urls.origin(url)
        if parts.scheme not in ("https", "http") or needs_https(url, source):
            raise FetchError("plain HTTP is refused; use git+https, or set allow_http = true", "forbidden_address")
        proxy = proxy_for(origin, source)
        addresses = self._permit(origin, bool(proxy))
        options: dict[str, Any] = {"retries": False, "redirect": False, "preload_content": False, "body": body}
        options |= {"timeout": source.timeout, "headers": headers | {"Host": origin.partition("://")[2]}}
        tls: dict[str, Any] = {"ssl_context": tls_context(source.ca_file)}
        if proxy:
            login = urlsplit(proxy).netloc.rpartition("@")[0]
            signed = {"Proxy-Authorization": _basic(unquote(login))} if login else {}
            manager = urllib3.ProxyManager(urls.origin(proxy), proxy_headers=signed, **tls)
            return _explained(origin, source, lambda: manager.urlopen(method, url, **options))
        target = url.removeprefix(f"{parts.scheme}://{parts.netloc}")
        failure = FetchError(f"the name {parts.hostname} was not found")
        for address in addresses:  # those that the guard has seen, so that a second lookup cannot give others
            pool = (
                urllib3.HTTPSConnectionPool(address, parts.port or 443, server_hostname=parts.hostname, **tls)
                if parts.scheme == "https"
                else urllib3.HTTPConnectionPool(address, parts.port or 80)
            )
            try:
                return _explained(origin, source, functools.partial(pool.urlopen, method, target, **options))
            except FetchError as error:
                failure = error
        raise failure

    def _users_credentials(self) -> str:
        """`user:password` from the credential helper of the user's git, which is not allowed to prompt."""
        if not (git := shutil.which("git")):
            return ""
        quiet = {
            "GIT_TERMINAL_PROMPT": "0",
            "GCM_INTERACTIVE": "never",
            "GIT_ASKPASS": os.environ.get("GIT_ASKPASS", ""),
        }
        try:
            answer = subprocess.run(
                [git, "credential", "fill"],
                input=f"url={self._repository}\n\n".encode(),
                capture_output=True,
                timeout=self._source.timeout,
                cwd=Path.home().anchor,  # the settings of a checkout in the current folder could name any command
                env=os.environ | quiet,
            ).stdout.decode(errors="replace")
        except (OSError, subprocess.TimeoutExpired):
            return ""
        fields = dict(line.partition("=")[::2] for line in answer.splitlines())
        return f"{fields.get('username', '')}:{fields['password']}" if "password" in fields else ""

    def _refusal(self, status: int) -> FetchError:
        sign_in = "name a variable that holds user:token with basic_auth_env, or sign in with git's credential helper"
        if status in (401, 403, 203):
            why = f"it refused {self._sent}; check or renew that" if self._sent else f"it is private; {sign_in}"
            return FetchError(f"HTTP {status}: {why}", "login")
        if status == 404:
            return FetchError("HTTP 404: there is no such repository, or this login may not see it", "status")
        return FetchError(f"HTTP {status}", "unreachable" if status >= 500 or status == 429 else "status")


def _redirected(url: str, location: str) -> str:
    if not (target := urls.resolve("", urljoin(url, location))) or (url.startswith("https:") and target[4] != "s"):
        raise FetchError("a redirect from HTTPS to anything else is never followed", "forbidden_address")
    if not target.endswith("/info/refs?service=git-upload-pack"):
        raise FetchError("it redirects to a page that is no repository, such as a login form", "login")
    return target


def _explained(origin: str, source: Source, send: Callable[[], urllib3.BaseHTTPResponse]) -> urllib3.BaseHTTPResponse:
    try:
        return send()
    except urllib3.exceptions.SSLError as error:
        raise FetchError(f"TLS failed ({error}); for a private authority, set ca_file", "tls") from None
    except urllib3.exceptions.ProxyError:
        raise FetchError("the proxy cannot be reached, or refuses the request") from None
    except (urllib3.exceptions.NewConnectionError, urllib3.exceptions.ProtocolError):
        raise FetchError(f"the connection to {origin} failed; check the address and the network") from None
    except urllib3.exceptions.HTTPError:
        raise FetchError.timed_out(origin, source.timeout) from None


def _basic(pair: str) -> str:
    return "Basic " + base64.b64encode(pair.encode()).decode()
