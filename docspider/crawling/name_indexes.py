"""Reads the generated indexes that the walk leaves out, for the names that they state."""

import dataclasses
import functools
import math
import re
import time
from collections import deque
from collections.abc import Sequence

from docspider import urls
from docspider.crawling.downloads import GONE, refusal
from docspider.crawling.walk import Walk
from docspider.errors import ConversionError, FetchError
from docspider.navigation.scope import INDEX
from docspider.records import Fetched
from docspider.store import visits
from docspider.store.visits import Visit, pack_links

MOST_PAGES = 100  # an index may have a page for each letter
# Of the generated pages, these list names. The others, such as class trees and lists of uses, only repeat them.
_OF_NAMES = re.compile(
    r"/(genindex(-\w+)?/?|bookindex|theindex|index-all|index-files/[\w-]+|ix\d\d|all"
    r"|search/all_\w+\.js)(\.html)?$"
)
_PASSING_CAUSES = ("unreachable", "timeout", "login", "blocked")  # after any other failure, asking again would not help


async def read_name_indexes(walk: Walk, listings: Sequence[Visit]) -> None:
    """Keep the site's indexes of names in the link graph, as listings, and drop those that it no longer has.

    An index is asked for only if the crawl has asked for pages, and a page has changed since the index was read.
    """
    if walk.job.preview:
        return
    run, version_id = walk.fetcher.run, walk.update.version.id
    may_ask = not walk.update.follows_a_success or any(result != "cached" for result in walk.results.values())
    changed_at = max((page.changed_at for page in walk.stored.values()), default=0)
    if walk.job.force or "stored" in walk.results.values():
        changed_at = math.inf
    has_inventory = any(listing.detail == INDEX for listing in listings)
    waiting = deque([] if has_inventory else _first_parts(walk)[:MOST_PAGES])
    seen = set(waiting)
    while waiting:
        # The walk would forget a known visit that it has not used itself.
        visit = walk.known.pop(url := waiting.popleft(), None)
        if visit and visit.outcome != "listing":  # an earlier scope took it for a page, whose links are no parts
            visit = None
        if may_ask and (not visit or visit.visited_at < changed_at) and (answer := await _ask(walk, url, visit)):
            walk.update.note(visit := answer)
        for part in visit.unpack_links()[0] if visit else ():
            if part not in seen and len(seen) < MOST_PAGES:
                seen.add(part)
                waiting.append(part)
    indexes = {it.url for it in walk.known.values() if it.outcome == "listing" and it.detail == INDEX}
    if unused := may_ask and walk.report.ok and indexes - {listing.url for listing in listings}:
        await run.write(functools.partial(visits.forget, run.writer.connection, version_id, unused))


def _first_parts(walk: Walk) -> list[str]:
    """The indexes that the pages lead to. Each may lead to further parts."""
    linked = sorted(url for url, reason in walk.frontier.rejected.items() if reason == INDEX and _OF_NAMES.search(url))
    # Doxygen's pages name only the file that says how its search index is split.
    scripts = [url.replace("/searchdata.js", "/all_0.js") for url in walk.facts.listings if "/searchdata.js" in url]
    rejects = walk.facts.profile.scope.rejects
    return linked + [url for url in scripts if rejects(url) not in ("excluded", "other site")]


async def _ask(walk: Walk, url: str, known: Visit | None) -> Visit | None:
    """What to remember of an index; None if the next crawl should try again. The crawl is whole without it."""
    empty = Visit(url, "listing", visited_at=time.time())
    try:
        download = await walk.fetcher.downloads.file(url)
        if download.status in GONE:
            return empty
        if download.status != 200:
            raise refusal(download)
        fetched = Fetched(download.url, download.body, download.content_type)
        index = await walk.fetcher.run.worker.call("read_name_index", fetched)
    except (FetchError, ConversionError) as error:
        if isinstance(error, FetchError) and error.cause in _PASSING_CAUSES:
            return None
        return dataclasses.replace(known, visited_at=empty.visited_at) if known else empty
    rejects = walk.facts.profile.scope.rejects
    parts = [it for it in index.sitemaps if _OF_NAMES.search(it) and rejects(it) in ("", INDEX)]
    parts = [it for it in parts if urls.page_key(it) not in walk.frontier.entries]
    names_a_page = any(urls.page_key(page) in walk.frontier.entries for _, page, _ in index.names)
    if not (parts or names_a_page) and known and known.unpack_names():
        return None  # an index does not run empty, so this is a page about maintenance or signing in
    return dataclasses.replace(empty, detail=INDEX, links=pack_links(parts, (), index.names))
