"""The pages that a site's sitemaps, llms.txt and search indexes name."""

import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from dataclasses import replace

from docspider import urls
from docspider.crawling.downloads import GONE, refusal
from docspider.crawling.fetch import Fetcher
from docspider.crawling.start_page import SiteFacts
from docspider.errors import ConversionError, FetchError
from docspider.middlewares.client import secured
from docspider.navigation.scope import INDEX
from docspider.store.lastmods import DATED
from docspider.store.visits import Visit, pack_links

MAX_LISTINGS = 500


class Listings:
    """Reads a source's listings from the site, or from the `known` ones if it is not time to ask.

    One that fails keeps its earlier entries, until it answers 404 or 410 or the user allows removals.
    """

    def __init__(self, fetcher: Fetcher, facts: SiteFacts, known: Mapping[str, Visit]) -> None:
        self.visits: list[Visit] = []
        self.problems: dict[str, str] = {}  # address → cause, for those that exist but could not be read
        self.absent: dict[str, str] = {}
        self._dates: dict[str, float] = {}  # by address, from the sitemaps that the site has sent in this crawl
        self._fetcher, self._run, self._report, self._known = fetcher, fetcher.run, fetcher.report, known
        self._facts, self._inherited = facts, facts.with_moved(known)

    async def pages(
        self,
        addresses: Iterable[str],
        *,
        site: str,
        ask: bool,
        ask_for_dates: bool,
        meanwhile: Callable[[list[str]], Awaitable[None]] | None = None,
    ) -> list[str]:
        """The entries on the host of `site`. No other host is contacted.

        Dates are never taken from a stored sitemap, so `ask_for_dates` reads those again that had some.
        `meanwhile` is given the entries of each listing after which others remain to be read.
        """
        waiting = deque(url for url in dict.fromkeys(addresses) if urls.same_host(url, site))
        seen, guessed, pages = set(waiting), set(waiting), []
        while waiting:
            known = self._known.get(url := waiting.popleft())
            asks = ask or (ask_for_dates and known and known.detail == DATED)
            if not (visit := await self._read(url, site, is_named=url not in guessed) if asks else known):
                continue
            self.visits.append(visit)
            children, entries = visit.unpack_links()
            named = [*children, *entries]
            if named and not any(urls.same_host(entry, site) for entry in named):
                self._report.warn(f"{url} lists only another host, {urls.origin(named[0])}, and was ignored.")
            pages += (found := [entry for entry in entries if urls.same_host(entry, site)])
            for child in children:
                if len(seen) >= MAX_LISTINGS:
                    if (limit := f"Only the first {MAX_LISTINGS} sitemaps were read.") not in self._report.limits:
                        self._report.limits.append(limit)
                    break
                if child not in seen and urls.same_host(child, site):
                    seen.add(child)
                    waiting.append(child)
            if meanwhile and found and waiting:
                await meanwhile(found)
        return pages

    def dates(self) -> dict[str, float]:
        """Each page's latest date, by key. A page that has none takes that of its address with or without a slash."""
        dated = [(urls.near_keys(url), date) for url, date in sorted(self._dates.items(), key=lambda pair: pair[1])]
        return {near: date for (_, near), date in dated} | {key: date for (key, _), date in dated}

    async def dates_again(self) -> dict[str, float] | None:
        """The dates that the site gives now. None if a sitemap cannot be read."""
        again = Listings(self._fetcher, self._facts, {visit.url: visit for visit in self.visits})
        await again.pages(self._facts.listings, site=self._facts.start, ask=False, ask_for_dates=True)
        return None if again.problems or again.absent else again.dates()

    async def _read(self, url: str, site: str, *, is_named: bool) -> Visit | None:
        """`is_named` says that another listing names it, so that an outage is no sign of its absence."""
        known = self._inherited.get(url)
        try:
            download = await self._fetcher.downloads.file(url, probe=not known and url != self._fetcher.job.source.url)
            if download.status in GONE:
                self.absent[url] = str(refusal(download))
                return None
            if download.status != 200:
                raise refusal(download)
            limit = self._run.settings.max_page_size
            listing = await self._run.worker.call(
                "read_listing", download.body, download.url, max_size=limit, start=site
            )
            if not (listing.sitemaps or listing.pages or listing.names):
                raise FetchError("it is no sitemap or llms.txt, or it lists no page", "status")
        except (FetchError, ConversionError) as error:
            is_index = url.endswith((".js", ".json", ".inv")) and url != self._fetcher.job.source.url  # only a help
            causes = ("too_large", "unreachable", "timeout") if is_named else ("too_large",)
            exists = known or (not is_index and (isinstance(error, ConversionError) or error.cause in causes))
            is_refused = isinstance(error, FetchError) and error.cause == "status"
            if not exists or (is_refused and self._fetcher.job.allow_removals):
                self.absent[url] = str(error)
                return None
            self.problems[url] = str(error)
            if known is None:
                return None
            parts, pages = ([*map(self._facts.address_now, part)] for part in known.unpack_links())
            names = [(name, self._facts.address_now(page), anchor) for name, page, anchor in known.unpack_names()]
            return replace(known, links=pack_links(parts, pages, names))
        parts, pages = (
            [self._fetcher.downloads.stable(secured(it, url)) for it in part]
            for part in (listing.sitemaps, listing.pages)
        )
        links = pack_links(parts, pages, listing.names)
        for page, address in zip(listing.pages, pages, strict=True) if listing.dates else ():
            if page in listing.dates and urls.same_host(address, site):
                self._dates[address] = max(listing.dates[page], self._dates.get(address, 0))
        return Visit(
            url, "listing", INDEX if listing.names else DATED if listing.dates else "", time.time(), links=links
        )


def spellings(url: str) -> Iterator[str]:
    """A listed address, after those that its page may have if it is the page's Markdown."""
    if url.endswith(".md"):
        stem = url.removesuffix(".md").removesuffix(".html")
        yield from [stem.removesuffix("index")] if stem.endswith("/index") else [stem, f"{stem}.html"]
    yield url
