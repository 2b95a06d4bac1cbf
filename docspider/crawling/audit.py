"""Compares a finished walk with what the site says about itself, to widen the scope or to say what seems missing."""

import contextlib
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from docspider import urls
from docspider.crawling.frontier import Tier
from docspider.crawling.walk import Walk
from docspider.errors import ConversionError, FetchError
from docspider.navigation import addresses
from docspider.navigation.scope import NO_CONTENT, OUTSIDE, is_document
from docspider.records import Fetched
from docspider.store.visits import Visit
from docspider.terminal import count

SEVERAL = 3
MOST_SAMPLES = 8  # requests in one round of widening
STUB = 2_000  # bytes of Markdown; a lone page with less is hardly a manual
SMALL_MANUAL = 20_000  # bytes of Markdown; a manual that is all on one page has more


@dataclass
class Sibling:
    """A folder beside the scope, with the evidence that it belongs to the doc set."""

    folder: str
    linked: dict[str, str] = field(default_factory=dict)  # key → address, as each of the next two
    in_menus: dict[str, str] = field(default_factory=dict)  # side menus
    listed: dict[str, str] = field(default_factory=dict)  # by a search index, or a sitemap that is not the whole host's
    linkers: set[str] = field(default_factory=set)  # the pages that link into it

    @property
    def pages(self) -> dict[str, str]:
        return self.in_menus | self.linked | self.listed

    def mirrors(self, names: set[str]) -> bool:
        """Whether most of its pages are namesakes of the doc set's, as in another version or language."""
        own = [key.removeprefix(urls.page_key(self.folder)) for key in self.pages]
        return sum(name in names for name in own) > max(SEVERAL, 0.6 * len(own))


class Audit:
    """Weighs what one walk stored against the site's links, menus and listings."""

    def __init__(self, walk: Walk, listings: Sequence[Visit]) -> None:
        self._walk = walk
        self._listings = listings
        is_asked = any(result != "cached" for result in walk.results.values())  # or the crawl needs no request
        self.kinships = {} if is_asked else dict(walk.facts.kinships)

    async def missing_parts(self) -> list[str]:
        """The folders beyond an inferred scope that the evidence and a sample page show to be parts of the doc set."""
        likely = [it for it in self._siblings() if it.folder not in self.kinships and self._is_worth_a_sample(it)]
        found = []
        for sibling in likely[:MOST_SAMPLES]:
            kinship = self.kinships[sibling.folder] = await self._kinship(sibling)
            if self._is_fenced_off(sibling):
                continue  # the sample only decides whether to doubt
            if kinship == "part" or (kinship == "neighbour" and len(sibling.listed) >= SEVERAL):
                found.append(sibling.folder)
        return found

    def doubts(self) -> list[str]:
        """What seems to be missing, each with what would get it."""
        return [*self._doubts_of_scope(), *self._doubts_of_menus()] or [*self._doubts_of_size()]

    @property
    def _pages(self) -> int:
        entries = self._walk.frontier.entries.values()
        return sum(bool(entry.visit and entry.visit.outcome == "page") for entry in entries)

    def _siblings(self) -> list[Sibling]:
        """Those with the most pages first. A scope that the user chose has none."""
        frontier, scope = self._walk.frontier, self._walk.facts.profile.scope
        host = replace(scope, prefixes=(addresses.folder_url(scope.prefixes[0], ()),))  # it still skips print views
        outside = (url for url, reason in frontier.rejected.items() if reason == OUTSIDE and not host.rejects(url))
        pages = (url for url in outside if not is_document(url))
        folders = {url: folder for url in pages if (folder := _sibling_folder(url, scope.prefixes[0]))}
        if not scope.inferred or scope.include or len(folders) < SEVERAL:
            return []
        siblings = {folder: Sibling(folder) for folder in folders.values()}

        def among(found: Iterable[str]) -> Iterator[tuple[Sibling, str, str]]:
            return ((siblings[folders[url]], urls.page_key(url), url) for url in found if url in folders)

        visits = [entry.visit for entry in frontier.entries.values() if entry.visit]
        for visit in visits:
            for sibling, key, url in among(url for part in visit.unpack_links() for url in part):
                sibling.linked[key] = url
                sibling.linkers.add(visit.url)
        for digest in dict.fromkeys(visit.menu for visit in visits if visit.menu):
            for sibling, key, url in among(e.url for e in self._walk.menu(digest) if e.region == "sidebar"):
                sibling.in_menus[key] = url
        for listing in self._listings:
            if addresses.folders(listing.url) or not listing.url.endswith((".xml", ".txt", ".gz")):
                for sibling, key, url in among(listing.unpack_links()[1]):
                    sibling.listed[key] = url
        ours = {key.removeprefix(urls.page_key(scope.prefixes[0])) for key in frontier.entries}
        others = (sibling for sibling in siblings.values() if not sibling.mirrors(ours))
        return sorted(others, key=lambda sibling: (-len(sibling.pages), sibling.folder))

    def _is_likely(self, sibling: Sibling) -> bool:
        linkers = min(SEVERAL, self._pages)
        is_linked = len(sibling.linked) >= SEVERAL and len(sibling.linkers) >= max(linkers, 0.1 * self._pages)
        return is_linked or len(sibling.in_menus) >= SEVERAL or len(sibling.listed) >= SEVERAL

    def _is_worth_a_sample(self, sibling: Sibling) -> bool:
        return self._seems_missing(sibling, self._pages) or (self._is_fenced_off(sibling) and self._is_cited(sibling))

    def _is_cited(self, sibling: Sibling) -> bool:
        """Whether half of the pages link into a folder that is not small beside the doc set."""
        pages = self._pages
        is_linked = len(sibling.linked) >= max(SEVERAL, 0.2 * pages) and len(sibling.linkers) >= 0.5 * pages
        return is_linked and not self._walk.facts.profile.root_stated

    def _is_fenced_off(self, sibling: Sibling) -> bool:
        """Whether a generator, or a folder named for a manual, a version or a language, says where the doc set ends."""
        profile = self._walk.facts.profile
        ours = addresses.folders(profile.scope.prefixes[0])
        left = ours[len(addresses.shared(ours, addresses.folders(sibling.folder))) :]
        named = (
            addresses.is_manual(name) or addresses.version_in(name) or addresses.is_language(name) for name in left
        )
        return profile.root_stated or any(named)

    async def _kinship(self, sibling: Sibling) -> str:
        """That of the first of a few addresses that answers with a page. A folder of downloads is "dead" too."""
        walk = self._walk
        with contextlib.suppress(FetchError, ConversionError):
            for url in list(sibling.pages.values())[:SEVERAL]:
                download = await walk.fetcher.downloads.file(url)
                if download.status == 200 and "html" in (download.content_type or "html"):
                    page, worker = Fetched(download.url, download.body, download.content_type), walk.fetcher.run.worker
                    return str(await worker.call("kinship_of", page, walk.facts.profile, walk.job.source))
            return "dead"
        return ""

    def _doubts_of_scope(self) -> Iterator[str]:
        pages = self._pages
        left_out = [sibling for sibling in self._siblings() if self._seems_missing(sibling, pages)]
        if left_out:
            size = count(sum(len(sibling.pages) for sibling in left_out), "page")
            places = [*self._walk.facts.profile.scope.prefixes, *(sibling.folder for sibling in left_out)]
            yield f"The site points to {size} beside the scope. If they belong, crawl with {_scope_flags(places)}"

    def _seems_missing(self, sibling: Sibling, pages: int) -> bool:
        if self.kinships.get(sibling.folder) == "dead":
            return False
        if not self._is_fenced_off(sibling):
            return self._is_likely(sibling)
        is_linked = len(sibling.linked) >= max(10, 0.2 * pages) and len(sibling.linkers) >= 0.2 * pages
        is_akin = self.kinships.get(sibling.folder) in ("part", "neighbour") and self._is_cited(sibling)
        return is_linked or is_akin or len(sibling.in_menus) >= max(5, 0.2 * pages)

    def _doubts_of_menus(self) -> Iterator[str]:
        frontier = self._walk.frontier
        visits = [entry.visit for entry in frontier.entries.values() if entry.visit and entry.tier == Tier.MENU]
        empty = [visit.url for visit in visits if visit.outcome == "missing" or visit.detail == NO_CONTENT]
        dead = [*empty, *(visit.url for visit in visits if visit.outcome == "dead")]
        if len(empty) >= max(SEVERAL, 0.15 * len(visits)):
            example, advice = min(empty), "If a browser shows them, crawl with --render always"
        elif len(dead) >= max(SEVERAL, 0.4 * len(visits)):  # a few broken links are the site's own fault
            example, advice = min(dead), "If a browser finds them at other addresses, start at one of those"
        else:
            return
        yield f"{len(dead):,} of {len(visits):,} menu entries lead to no page, such as {example}. {advice}"

    def _doubts_of_size(self) -> Iterator[str]:
        walk = self._walk
        profile, pages = walk.facts.profile, self._pages
        scope = profile.scope
        if not scope.inferred or scope.include or scope.exclude or not scope.prefixes[0].endswith("/"):
            return
        if not pages or profile.has_menu or walk.over_limit:
            return
        has_any_menu = any(
            entry.tier == Tier.MENU and entry.url != walk.facts.start for entry in walk.frontier.entries.values()
        )
        if (profile.is_shell and not (has_any_menu or profile.rendered)) or (pages <= SEVERAL and self._is_too_small()):
            above = addresses.folder_url(scope.prefixes[0], addresses.folders(scope.prefixes[0])[:-1])
            flags = [] if walk.job.source.render == "always" else ["--render always"]
            flags += [_scope_flags([above])] if above != scope.prefixes[0] else []
            advice = f", or crawl with {' or '.join(flags)}" if flags else ""
            yield f"No menu and only {count(pages, 'page')} found. If there are more, start at the front page{advice}"

    def _is_too_small(self) -> bool:
        """A front page without scripts or frames hides nothing, so a small site behind it is believed."""
        walk = self._walk
        size = walk.fetcher.run.writer.measure(walk.update.version.id)[1]
        is_front = urls.page_key(walk.facts.profile.scope.prefixes[0]) in urls.near_keys(walk.facts.start)
        if walk.facts.profile.is_plain and is_front:
            return self._pages == 1 and size < STUB
        return size < SMALL_MANUAL


def _sibling_folder(url: str, prefix: str) -> str:
    """The folder that holds an address and stands beside the scope or one above it; empty if that is no manual's."""
    ours, theirs = addresses.folders(prefix), addresses.folders(url)
    depth = len(addresses.shared(ours, theirs))
    name = addresses.flat(url).split("/")[depth + 1]
    if addresses.is_elsewhere(name) or addresses.version_in(name) or addresses.is_language(name):
        return ""
    return addresses.folder_url(prefix, theirs[: depth + 1])


def _scope_flags(prefixes: Iterable[str]) -> str:
    return " ".join(f"--scope {shlex.quote(urlsplit(prefix).path)}" for prefix in prefixes)
