"""Requests whose answer the caller awaits. They go through Scrapy's engine, and so through every middleware."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import quote_from_bytes

from docspider import urls
from docspider.config.model import Source
from docspider.errors import DocspiderError, FetchError
from docspider.middlewares.policy import CALLER, PROBE, SOURCE

if TYPE_CHECKING:
    from scrapy.crawler import Crawler
    from scrapy.http import Response

MAX_REDIRECTS = 10
Trail = tuple[str, ...]  # the addresses whose redirects led to a request
_CHALLENGE_HEADERS = (b"Cf-Mitigated", b"X-Vercel-Mitigated", b"X-Amzn-Waf-Action")
_PRINTABLE = bytes(range(0x20, 0x7F))


@dataclass
class Download:
    """The parts of a response that a crawl uses."""

    url: str
    status: int
    body: bytes = field(default=b"", repr=False)
    content_type: str = ""
    etag: str = ""
    last_modified: str = ""
    location: str = ""  # where a redirect leads, absolute
    rendered: bool = False
    protocol: str = "http/1.1"  # or "h2" or "browser"
    seconds: float = 0.0  # without the waits for the host's pace
    challenged: bool = False  # a header says that this is a bot check
    sets_cookie: bool = False


class Client:
    """Makes a Scrapy request for a source, and a Download of its response."""

    def __init__(self, crawler: "Crawler") -> None:
        self.crawler = crawler

    async def get(
        self,
        url: str,
        source: Source,
        accept: str = "",
        *,
        etag: str = "",
        last_modified: str = "",
        probe: bool = False,
        trail: Trail = (),
        meta: Mapping[str, Any] = {},
    ) -> Download:
        """The answer with any status, after retries, or FetchError. A redirect is returned, never followed."""
        from scrapy import Request  # here, so that planning a crawl or a pack does not load Scrapy
        from scrapy.exceptions import IgnoreRequest

        if not (address := urls.resolve(url.partition("#")[0], "")):
            raise FetchError("not an HTTP or HTTPS address", "forbidden_address")
        address = secured(address, source.url)
        headers = {"Accept": accept, "If-None-Match": etag, "If-Modified-Since": last_modified}
        caller = asyncio.get_running_loop().create_future()
        own = {SOURCE: source, PROBE: probe, CALLER: caller, "dont_redirect": True, "verbatim_url": True}
        meta = {**meta, **own, **({"redirect_urls": list(trail)} if trail else {})}
        request = Request(address, headers={name: value for name, value in headers.items() if value}, meta=meta)
        try:
            response = await self.crawler.engine.download_async(request)
        except IgnoreRequest:
            raise FetchError("ignored by a middleware", "ignored") from None
        except FetchError as error:
            raise _with_pac_advice(error, address, source) from None
        except DocspiderError:
            raise
        except Exception as error:  # as in any Scrapy project, it costs this one request
            logging.getLogger(__name__).exception("A downloader middleware failed")
            raise FetchError(f"a downloader middleware failed ({type(error).__name__}); see the log") from None
        finally:
            caller.cancel()
        location = response.headers.get(b"Location") if response.status // 100 == 3 and response.status != 304 else b""
        return Download(
            url=url,
            status=response.status,
            body=response.body,
            content_type=(response.headers.get(b"Content-Type") or b"").decode("ascii", errors="ignore"),
            etag=header(response, b"Etag"),
            last_modified=header(response, b"Last-Modified"),
            location=secured(
                (location and urls.resolve(address, quote_from_bytes(location, _PRINTABLE))) or "", address
            ),
            protocol=response.protocol or "",
            seconds=response.meta.get("download_latency", 0.0),
            challenged=is_challenge(response),
            sets_cookie=b"Set-Cookie" in response.headers,
        )


def _with_pac_advice(error: FetchError, url: str, source: Source) -> FetchError:
    """A site that does not answer may be one that the company's network lets only its proxy reach."""
    from docspider.proxies import pac_advice

    advice = pac_advice(url) if error.cause in ("unreachable", "timeout") and not source.proxy else ""
    return error if advice in str(error) else FetchError(f"{error}; {advice}", error.cause)


async def follow(
    url: str, get: Callable[[str, Trail], Awaitable[Download]], *, only_if: Callable[[str, str], bool] | None = None
) -> Download:
    """The answer at the end of an address's redirects. It is still a redirect in a loop, or where `only_if` says no."""
    trail: Trail = ()
    while (answer := await get(url, trail)).location and len(trail) < MAX_REDIRECTS:
        if only_if and not only_if(url, answer.location):
            break
        trail, url = (*trail, url), answer.location
    return answer


def secured(url: str, site: str) -> str:
    """An HTTPS site's plain address for one of its own pages, over HTTPS. Sites behind a proxy often write those."""
    is_own = url.startswith("http://") and site.startswith("https://") and urls.same_host(url, site)
    return url.replace("http", "https", 1) if is_own else url


def is_challenge(response: "Response") -> bool:
    return any(header(response, name) in ("challenge", "captcha") for name in _CHALLENGE_HEADERS)


def header(response: "Response", name: bytes) -> str:
    """The header, if it is printable ASCII and so can be stored and sent back."""
    value = response.headers.get(name) or b""
    return "" if value.translate(None, _PRINTABLE) else value.decode()
