"""What a source needs to be let in: credentials, a proxy, a certificate authority. Imports no Scrapy."""

import base64
import functools
import importlib.util
import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from docspider import urls
from docspider.config.model import Source
from docspider.errors import ConfigError

if TYPE_CHECKING:
    import ssl

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONTROLS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


def check_access(source: Source) -> None:
    """Raise ConfigError for whatever would stop every request of this source."""
    if source.kind == "files":
        return
    try:
        if needs_https(source.url, source):
            raise ConfigError(f"{source.url} is plain HTTP. Use its https:// address, or set allow_http = true.")
        if _CONTROLS.search(source.user_agent):
            raise ConfigError("user_agent has a line break or another control character.")
        credentials(source)
        if source.proxy:
            _check_proxy(source.proxy)
        if source.ca_file:
            tls_context(source.ca_file)
        if source.http2 and not all(map(importlib.util.find_spec, ("httpx2", "h2"))):
            raise ConfigError('http2 = true needs an extra. In the project\'s folder, run: pip install ".[http2]"')
    except ConfigError as error:
        raise ConfigError(f"Source {source.name!r}: {error}") from None


def needs_https(url: str, source: Source) -> bool:
    """Whether the address is plain HTTP where that is not allowed."""
    parts = urlsplit(url)
    return parts.scheme == "http" and not source.allow_http and not urls.is_loopback(parts.hostname or "")


def credentials(source: Source) -> dict[str, str]:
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
    if _CONTROLS.search(value):
        raise ConfigError(f"{variable} ({key}) has a line break or another control character. Put it on one line.")
    return value


def _check_proxy(proxy: str) -> None:
    if "@" in proxy:
        raise ConfigError("proxy would be stored with its password. Put the address in HTTPS_PROXY instead.")
    if not urls.resolve(_with_scheme(proxy), ""):
        raise ConfigError(f"proxy must be an HTTP proxy such as http://proxy.example:3128, not {proxy!r}.")


def proxy_for(origin: str, source: Source) -> str:
    """The source's proxy, else the one that the environment or the system names for this origin, else nothing."""
    if source.proxy:
        return _with_scheme(source.proxy)
    import urllib.request

    parts = urlsplit(origin)
    if urls.is_loopback(parts.hostname or ""):
        return ""
    proxies = urllib.request.getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    return _with_scheme(proxy) if proxy and not urllib.request.proxy_bypass(parts.netloc) else ""


def _with_scheme(proxy: str) -> str:
    return proxy if "://" in proxy else f"http://{proxy}"


@functools.cache
def tls_context(ca_file: str = "", *, http2: bool = False) -> "ssl.SSLContext":
    """Verifies against the system's store and `ca_file`. HTTP/2 has its own, since offering it changes the context."""
    import ssl

    paths = ssl.get_default_verify_paths()
    if sys.platform == "linux" and (paths.cafile or paths.capath):
        context = ssl.create_default_context()  # truststore would read the same files again for each connection
    else:
        import truststore

        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_default_certs()
    context.set_alpn_protocols(["h2", "http/1.1"] if http2 else ["http/1.1"])
    try:
        if ca_file:
            context.load_verify_locations(Path(ca_file).expanduser())
    except ssl.SSLError:
        raise ConfigError(f"ca_file {ca_file} holds no certificate in PEM format.") from None
    except OSError as error:
        raise ConfigError(f"ca_file {ca_file} cannot be read: {error.strerror}.") from None
    return context
