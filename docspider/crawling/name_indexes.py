"""Reads the generated indexes that the walk leaves out, for the names that they state."""

import dataclasses
import re
import time
from collections import deque
from collections.abc import Sequence

from docspider import urls
from docspider.crawling.downloads import GONE
from docspider.crawling.walk import Walk
from docspider.errors import ConversionError, FetchError
from docspider.navigation.scope import INDEX
from docspider.records import Fetched
from docspider.store.visits import Visit, pack_links

MOST_PAGES = 100  # an index may have a page for each letter
# Of the generated pages, these list names. The others, such as class trees and lists of uses, only repeat them.
_OF_NAMES = re.compile(
    r"/(genindex(-\w+)?/?|bookindex|theindex|index-all|index-files/[\w-]+|ix\d\d|all"
    r"|search/all_\w+\.js)(\.html)?$"
)


async def read_name_indexes(walk: Walk, listings: Sequence[Visit]) -> None:
    """Add them to the link graph as listings. They are asked for again only if a page has changed."""
    if walk.job.preview or any(listing.detail == INDEX for listing in listings):  # an inventory has stated the names
        return
    linked = sorted(url for url, reason in walk.frontier.rejected.items() if reason == INDEX and _OF_NAMES.search(url))
    # Doxygen's pages name only the file that says how its search index is split.
    linked += (url.replace("/searchdata.js", "/all_0.js") for url in walk.facts.listings if "/searchdata.js" in url)
    waiting, seen = deque(linked[:MOST_PAGES]), set(linked)
    has_changed = "stored" in walk.results.values()
    while waiting:
        known = walk.known.get(url := waiting.popleft())
        visit = (await _ask(walk, url) if has_changed or not known else None) or known
        if visit is None:
            continue
        walk.update.note(dataclasses.replace(visit, visited_at=time.time()))
        for part in visit.unpack_links()[0]:
            if part not in seen and len(seen) < MOST_PAGES:
                seen.add(part)
                waiting.append(part)
    if seen and (has_changed or not seen <= walk.known.keys()):
        await walk.fetcher.run.write(lambda: walk.fetcher.run.writer.touch(walk.update.version.id))


async def _ask(walk: Walk, url: str) -> Visit | None:
    """None if the page cannot be had just now. The crawl is whole without it, so that is no failure."""
    try:
        download = await walk.fetcher.downloads.file(url)
        if download.status != 200:
            return Visit(url, "listing") if download.status in GONE else None
        fetched = Fetched(download.url, download.body, download.content_type)
        index = await walk.fetcher.run.worker.call("read_name_index", fetched)
    except (FetchError, ConversionError):
        return None
    rejects = walk.facts.profile.scope.rejects
    parts = [it for it in index.sitemaps if _OF_NAMES.search(it) and rejects(it) in ("", INDEX)]
    parts = [it for it in parts if urls.page_key(it) not in walk.frontier.entries]
    return Visit(url, "listing", INDEX, links=pack_links(parts, (), index.names))
