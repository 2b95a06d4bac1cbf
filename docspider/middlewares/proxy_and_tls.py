"""A source's proxy and TLS settings, and the check that its requests can be sent at all. Imports no Scrapy."""

import functools
import importlib.util
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from docspider import urls
from docspider.config.model import Source
from docspider.errors import ConfigError
from docspider.middlewares.credentials import CONTROLS, secret_headers, stored_cookies

if TYPE_CHECKING:
    import ssl


def check_access(source: Source) -> None:
    """Raise ConfigError for whatever would stop every request of this source."""
    try:
        if needs_https(source.url, source):
            raise ConfigError(f"{source.url} is plain HTTP. Use its https:// address, or set allow_http = true.")
        if CONTROLS.search(source.user_agent):
            raise ConfigError("user_agent has a line break or another control character.")
        if "Authorization" in secret_headers(source) and source.token_command:
            raise ConfigError("token_command and a variable both give the Authorization header. Keep one of them.")
        stored_cookies(source)
        if source.proxy:
            _check_proxy(source)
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


def _check_proxy(source: Source) -> None:
    if "@" in source.proxy:
        raise ConfigError("proxy would be stored with its password. Put the address in HTTPS_PROXY instead.")
    if not urls.resolve(proxy_for(source.url, source), ""):
        raise ConfigError(f"proxy must be an HTTP proxy such as http://proxy.example:3128, not {source.proxy!r}.")


def proxy_for(origin: str, source: Source, meta: Mapping[str, Any] = {}) -> str:
    """The proxy in a request's meta, else the source's, else the one that the system names for this origin."""
    from docspider import proxies  # here, since it loads urllib

    if "proxy" in meta:
        return proxies.with_scheme(meta["proxy"] or "")
    return proxies.with_scheme(source.proxy) or proxies.system_proxy(origin)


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
