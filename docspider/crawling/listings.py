"""The pages that a site's sitemaps and llms.txt name."""

import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping

from docspider import urls
from docspider.crawling.downloads import GONE, Downloads, refusal
from docspider.crawling.report import Report
from docspider.crawling.session import Session
from docspider.errors import ConversionError, FetchError
from docspider.store.visits import Visit, pack_links

MAX_LISTINGS = 500


class Listings:
    """Reads each from the site if `ask`, else from the `known` ones.

    One that fails keeps its earlier entries, until it answers 404 or 410 or the user allows removals.
    """

    def __init__(
        self,
        session: Session,
        downloads: Downloads,
        report: Report,
        known: Mapping[str, Visit],
        *,
        allow_removals: bool,
    ) -> None:
        self.visits: list[Visit] = []
        self.problems: dict[str, str] = {}  # address → cause, for those that exist but could not be read
        self.absent: dict[str, str] = {}
        self._session = session
        self._downloads = downloads
        self._report = report
        self._known = known
        self._allow_removals = allow_removals

    async def pages(self, addresses: Iterable[str], *, site: str, ask: bool) -> list[str]:
        """The entries on the host of `site`. No other host is contacted."""
        waiting = deque(url for url in dict.fromkeys(addresses) if urls.same_host(url, site))
        seen, pages = set(waiting), []
        while waiting:
            url = waiting.popleft()
            if not (visit := await self._read(url, ask=ask)):
                continue
            self.visits.append(visit)
            children, entries = visit.unpack_links()
            named = [*children, *entries]
            if named and not any(urls.same_host(entry, site) for entry in named):
                self._report.warn(f"{url} lists only another host, {urls.origin(named[0])}, and was ignored.")
            pages += [entry for entry in entries if urls.same_host(entry, site)]
            for child in children:
                if len(seen) >= MAX_LISTINGS:
                    self._report.limits.append(f"Only the first {MAX_LISTINGS} sitemaps were read.")
                    break
                if child not in seen and urls.same_host(child, site):
                    seen.add(child)
                    waiting.append(child)
        return pages

    async def _read(self, url: str, *, ask: bool) -> Visit | None:
        known = self._known.get(url)
        if not ask:
            return known
        try:
            download = await self._downloads.follow(url, probe=not known and self._downloads.source.kind == "site")
            if download.status in GONE:
                self.absent[url] = str(refusal(download))
                return None
            if download.status != 200:
                raise refusal(download)
            limit = self._session.settings.max_page_size
            listing = await self._session.converter.call("read_listing", download.body, download.url, max_size=limit)
            if not (listing.sitemaps or listing.pages):
                raise FetchError("it is no sitemap or llms.txt, or it lists no page", "status")
        except (FetchError, ConversionError) as error:
            exists = known or isinstance(error, ConversionError) or error.cause == "too_large"
            if not exists or (self._allow_removals and isinstance(error, FetchError) and error.cause == "status"):
                self.absent[url] = str(error)
                return None
            self.problems[url] = str(error)
            return known
        return Visit(url, "listing", "", time.time(), links=pack_links(listing.sitemaps, listing.pages))


def spellings(url: str) -> Iterator[str]:
    """A listed address, after those that its page may have if it is the page's Markdown."""
    if url.endswith(".md"):
        stem = url.removesuffix(".md").removesuffix(".html")
        yield from [stem.removesuffix("index")] if stem.endswith("/index") else [stem, f"{stem}.html"]
    yield url
