"""What the HTTP/1.1 and HTTP/2 transports share: a request's route, the size limit and the wording of failures."""

import ssl
from collections.abc import AsyncIterable, Iterator, Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from docspider.config.model import MB
from docspider.errors import FetchError
from docspider.middlewares import encodings
from docspider.middlewares.guard import Guard


@dataclass(frozen=True, kw_only=True)
class Route:
    """How one source reaches one origin. It travels in `request.meta["route"]`."""

    guard: Guard
    max_size: int
    ca_file: str
    http2: bool
    proxy: str = field(repr=False)  # may hold a password


async def read_body(chunks: AsyncIterable[bytes], headers: Mapping[str, str], limit: int) -> bytes:
    """Join and decompress chunks, giving up as soon as they, or the declared length, pass the limit."""
    body: list[bytes] = []
    size, declared = 0, headers.get("Content-Length", "")
    if not declared.isdecimal() or int(declared) <= limit:
        async for chunk in chunks:
            body.append(chunk)
            size += len(chunk)
            if size > limit:
                break
        else:
            plain = encodings.decode(b"".join(body), headers.get("Content-Encoding", ""), limit + 1)
            if len(plain) <= limit:
                return plain
    raise FetchError(f"larger than {limit / MB:.3g} MB; raise max_page_size to take it", "too_large")


def explain(error: BaseException, url: str, route: Route) -> FetchError:
    """A library's failure in plain words. Its own text is left out, since that can quote headers and passwords."""
    host = urlsplit(url).netloc
    peer = f"the proxy for {host}" if route.proxy else host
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
