"""Which address comes next. One page is visited once, however it is spelt and however often it is linked."""

import heapq
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum

from docspider import urls
from docspider.middlewares.client import MAX_REDIRECTS, secured
from docspider.navigation.scope import NOT_A_PAGE, OUTSIDE, Scope
from docspider.store.rows import PageRow, Via
from docspider.store.visits import Visit

MAX_QUERY_VARIANTS = 50  # of one path, among links that no menu or sitemap lists
LOOP = "it redirects in a loop"
_BARE_NAME = re.compile(r"^[^?#]*/[\w-]+$")


class Tier(IntEnum):
    """Where an address was found. Lower tiers are visited first."""

    MENU = 0
    SEQUENCE = 1
    LINK = 2
    LISTING = 3
    MARKDOWN = 4  # last, because it is often the twin of a page that is still to be found


@dataclass(slots=True, eq=False)
class Entry:
    """One page, and the spellings of its address that are left to try."""

    key: str
    url: str
    depth: int
    tier: Tier
    level: int = 0  # how far below the top of the menu it is
    via: Via = "crawl"
    redirects: tuple[str, ...] = ()  # the addresses that led here
    spellings: list[str] = field(default_factory=list)
    started: bool = False
    visit: Visit | None = None
    title: str = ""  # once it is known to be a page
    inbound: int = 0


class Frontier:
    """The addresses that a walk has found, and which of them it has still to visit."""

    def __init__(self, scope: Scope, stored: Mapping[str, PageRow], start: str, max_depth: int) -> None:
        self.entries: dict[str, Entry] = {}  # by key
        self.rejected: dict[str, str] = {}  # address → reason
        self.shallower: list[Entry] = []  # visited, then found at less depth: their links count again
        self._scope = scope
        self._stored = stored
        self._start = urls.page_key(start)
        self._max_depth = max_depth
        self._by_text: dict[str, Entry] = {}
        self._by_url: dict[str, Entry] = {}
        self._too_deep: set[str] = set()
        self._capped: set[str] = set()
        self._variants: Counter[str] = Counter()
        self._heap: list[tuple[Tier, int, int, int, Entry]] = []
        self._order = itertools.count()

    def offer(
        self, url: str, depth: int, tier: Tier, level: int = 0, *, redirects: tuple[str, ...] = (), via: Via = "crawl"
    ) -> None:
        """Add a link, if it is within the scope and the limits."""
        url = secured(url, self._scope.start)
        if url in self.rejected and (tier != Tier.MENU or self.rejected[url] != NOT_A_PAGE):
            return
        if url not in self._by_url:
            is_other_format = f"{url.rpartition('.')[0]}.html" in self._by_url  # as in "View as JSON"
            if reason := self._scope.rejects(url, listed=tier == Tier.MENU and not is_other_format):
                self.rejected[url] = reason
                return
            self.rejected.pop(url, None)
            if urls.page_key(url) not in self.entries and not self._admits(url, depth, tier):
                return
        self.add(url, depth, Tier.MARKDOWN if url.endswith(".md") else tier, level, redirects=redirects, via=via)

    def widen(self, scope: Scope) -> None:
        """Take a wider scope, and offer again what the old one left out."""
        self._scope = scope
        for url in [url for url, reason in self.rejected.items() if reason == OUTSIDE]:
            del self.rejected[url]
            self.offer(url, 1, Tier.LINK)

    def _admits(self, url: str, depth: int, tier: Tier) -> bool:
        if depth > self._max_depth:
            self._too_deep.add(url)
            return False
        path, _, query = url.partition("?")
        if query and tier == Tier.LINK and urls.page_key(url) not in self._stored:
            self._variants[path] += 1
            if self._variants[path] > MAX_QUERY_VARIANTS or max(Counter(query.split("&")).values()) > 1:
                self._capped.add(url)
                return False
        return True

    def add(
        self, url: str, depth: int, tier: Tier, level: int = 0, *, redirects: tuple[str, ...] = (), via: Via = "crawl"
    ) -> None:
        """Add an address, whatever the scope says."""
        entry = self._by_url.get(url) or self._spell(url, depth, tier, level, redirects, via)
        if depth < entry.depth or tier < entry.tier:
            if depth < entry.depth and entry.visit:
                self.shallower.append(entry)
            entry.depth, entry.tier, entry.level = min(depth, entry.depth), min(tier, entry.tier), level
            if not entry.started:
                self.push(entry)

    def _spell(self, url: str, depth: int, tier: Tier, level: int, redirects: tuple[str, ...], via: Via) -> Entry:
        key = urls.page_key(url)
        if (entry := self.entries.get(key)) is None:
            page = self._stored.get(key)
            first = page.url if page and page.via != "text" and not redirects else url  # a citation stays as it is
            entry = self.entries[key] = self._by_url[first] = Entry(key, first, depth, tier, level, via, redirects)
            self.push(entry)
        if url not in self._by_url:
            self._by_url[url] = entry
            entry.spellings.append(url)
            if entry.visit and entry.visit.outcome in ("dead", "missing"):
                self._respell(entry)
        return entry

    def push(self, entry: Entry) -> None:
        entry.started = False
        heapq.heappush(self._heap, (entry.tier, entry.depth, entry.level, next(self._order), entry))

    def pop(self, *, idle: bool) -> Entry | None:
        """The next page. `idle` says that no visit is under way that could still find others."""
        while self._heap and (idle or self._heap[0][0] < Tier.MARKDOWN):
            entry = heapq.heappop(self._heap)[-1]
            if entry.started:
                continue
            entry.started = True
            if not (entry.tier == Tier.MARKDOWN and (twin := self.page_at(entry.url))):
                return entry
            entry.visit = Visit(entry.url, "duplicate", twin.url)
        return None

    def page_at(self, url: str) -> Entry | None:
        """The page that was found at an address, with or without a final slash."""
        entries = (self.entries.get(key) for key in urls.near_keys(url))
        return next((entry for entry in entries if entry and entry.visit and entry.visit.outcome == "page"), None)

    def settle(self, entry: Entry, visit: Visit) -> bool:
        """Note a visit. False if the page is to be tried under another spelling."""
        entry.visit = visit
        if visit.outcome == "redirect":
            trail = (*entry.redirects, entry.url)
            if visit.detail in trail or len(trail) > MAX_REDIRECTS:
                entry.visit = Visit(entry.url, "refused", LOOP)
            elif urls.page_key(visit.detail) == entry.key:
                self._by_url[visit.detail] = entry
                entry.spellings = [visit.detail, *(url for url in entry.spellings if url != visit.detail)]
                entry.redirects = trail
                return not self._respell(entry)
        if visit.outcome == "dead" and entry.tier == Tier.MENU and _BARE_NAME.search(entry.url):
            # Not every host adds the suffix.
            self._spell(entry.url + ".html", entry.depth, entry.tier, entry.level, (), entry.via)
            if entry.visit is None:
                return False
        return not (visit.outcome in ("dead", "missing") and self._respell(entry))

    def _respell(self, entry: Entry) -> bool:
        if not entry.spellings:
            return False
        entry.url, entry.visit = entry.spellings.pop(0), None
        self.push(entry)
        return True

    def copies(self, entry: Entry, text_hash: str) -> tuple[Entry, Entry] | None:
        """The page to keep and its copy, if an earlier page has this one's text. Their order has no say."""
        earlier = self._by_text.setdefault(text_hash, entry)
        if earlier is entry or earlier.visit is None:
            return None
        kept, copy = sorted(
            (earlier, entry),
            key=lambda it: (it.key != self._start, "?" in it.url, it.tier != Tier.MENU, len(it.key), it.key),
        )
        self._by_text[text_hash] = kept
        return kept, copy

    def count_link(self, url: str, source: Entry) -> None:
        if (entry := self._by_url.get(url)) and entry is not source:
            entry.inbound += 1

    def end_of(self, entry: Entry) -> Entry:
        """Where an entry's redirects lead, as far as they were followed."""
        return self.chain(entry)[-1]

    def chain(self, entry: Entry) -> list[Entry]:
        """An entry, and each one that its redirects lead through."""
        steps = [entry]
        while len(steps) <= MAX_REDIRECTS and (visit := steps[-1].visit) and visit.outcome == "redirect":
            steps.append(self.entries.get(urls.page_key(visit.detail), steps[-1]))
        return steps

    def in_loop(self, entry: Entry) -> bool:
        last = self.end_of(entry).visit
        return bool(last and last.outcome == "redirect" and urls.page_key(last.detail) in self.entries)

    def addresses(self) -> Iterator[str]:
        return iter(self._by_url)

    def too_deep(self) -> list[str]:
        return [url for url in self._too_deep if urls.page_key(url) not in self.entries]

    def capped(self) -> list[str]:
        return [url for url in self._capped if urls.page_key(url) not in self.entries]
