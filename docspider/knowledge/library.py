"""The questions that the index can answer by itself. Nothing here fetches or writes."""

import time
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, TypedDict, Unpack

from docspider import telemetry
from docspider.config import Settings
from docspider.knowledge.catalog import Catalog
from docspider.knowledge.locator import Locator
from docspider.knowledge.stats import ReadLog, Status, hit_rate
from docspider.records import MenuEntry
from docspider.search import Cache, Hit, Mode, Results, Searcher
from docspider.store import lookup
from docspider.store.reader import Index
from docspider.store.rows import VersionRow
from docspider.versions import Recommendation, recommend

if TYPE_CHECKING:
    from docspider.comparison import Comparison

_COMPARISONS_KEPT = 4


class SearchOptions(TypedDict, total=False):
    """The keyword arguments of `Knowledge.query`."""

    source: str | None
    version: str | None
    limit: int
    mode: Mode
    min_similarity: float | None
    rerank: bool
    url_prefix: str
    heading: str
    max_tokens: int | None


class Library:
    """The part of `Knowledge` that only reads."""

    def __init__(self, settings: Settings, sources: Iterable[str]) -> None:
        self.settings = settings
        self.index = Index(settings.database)
        self.catalog = Catalog([sources] if isinstance(sources, str) else sources)
        self.log = ReadLog()
        self._locator = Locator(settings, self.catalog, self.log)
        self._empty_caches()
        telemetry.observe(self)

    def query(
        self,
        query: str,
        *,
        source: str | None = None,
        version: str | None = None,
        limit: int = 10,
        mode: Mode = "hybrid",
        min_similarity: float | None = None,
        rerank: bool = True,
        url_prefix: str = "",
        heading: str = "",
        max_tokens: int | None = None,
    ) -> Results:
        """The best sections for any text, with the words that were corrected or that the docs never use.

        It searches one version of `source`, or of every source. `max_tokens` bounds all excerpts together.
        Raises NoIndexError before the first crawl, and UnknownSourceError.
        """
        with telemetry.searching(mode), self.index.snapshot() as snapshot:
            return self._searcher.search(
                snapshot,
                self.catalog.select(snapshot.versions(), source, version),
                query,
                limit=limit,
                mode=mode,
                min_similarity=min_similarity,
                rerank=rerank,
                url_prefix=url_prefix,
                heading=heading,
                max_tokens=max_tokens,
            )

    def search(self, query: str, **options: Unpack[SearchOptions]) -> list[Hit]:
        """The hits of `query`, best first."""
        return list(self.query(query, **options).hits)

    async def asearch(self, query: str, **options: Unpack[SearchOptions]) -> list[Hit]:
        """`search`, without blocking the event loop."""
        import asyncio

        return await asyncio.to_thread(self.search, query, **options)

    def versions(self, source: str | None = None) -> list[VersionRow]:
        """The stored versions of a source, or of each source, newest first."""
        rows = self.catalog.visible(self.index.versions())
        names = [source] if source else dict.fromkeys(row.source for row in rows)
        return [row for name in names for row in self.catalog.of_source(rows, name)]

    def resolve(self, source: str | None = None, version: str | None = None) -> list[VersionRow]:
        """The versions that a query with these arguments would search, one per source."""
        with self.index.snapshot() as snapshot:
            return self.catalog.select(snapshot.versions(), source, version)

    def recommend_version(self, source: str, installed: str) -> Recommendation:
        """The docs that fit an installed version of the software, and how well."""
        return recommend(self.versions(source), source, installed)

    def contents(self, source: str, version: str | None = None) -> list[MenuEntry]:
        """A version's pages in the order and nesting of its menus, then those that no menu lists."""
        from docspider.knowledge.contents import table_of_contents

        with self.index.snapshot() as snapshot:
            chosen = self.catalog.select(snapshot.versions(), source, version)[0]
            return table_of_contents(snapshot.toc(chosen.id), snapshot.pages(chosen.id))

    def compare(self, source: str, old: str, new: str, *, query: str | None = None) -> "Comparison":
        """The sections that differ between two versions; with `query`, those about it, the most relevant first."""
        from docspider.comparison import compare, narrow

        with self.index.snapshot() as snapshot:
            first, second = (self.catalog.select(snapshot.versions(), source, name)[0] for name in (old, new))
            key = first, second  # with their revisions
            whole = self._comparisons.get(key, lambda: compare(snapshot, first, second))
        return narrow(whole, query) if query and query.strip() else whole

    def status(self) -> Status:
        """How fresh the stored pages are, and how well this object's reads have been served."""
        entries, stale, age = 0, 0, 0.0
        if rows := self.versions():
            with self.index.snapshot() as snapshot:
                entries, stale, age = lookup.freshness(snapshot.connection, (row.id for row in rows), time.time())
        return Status(
            entries=entries,
            stale_pages=stale,
            mean_age=age,
            reads=len(self.log.reads),
            hit_rate=hit_rate(self.log.reads),
            repeated_reads=len(self.log.repeats),
            repeat_hit_rate=hit_rate(self.log.repeats),
            caches={**self._searcher.cache_stats(), "parsed_pages": self._locator.pages.stats()},
        )

    def warm(self) -> None:
        """Load the model and the vectors now, so that the first search need not."""
        if self.index.versions():
            with self.index.snapshot() as snapshot:
                self._searcher.warm(snapshot, self.catalog.select(snapshot.versions(), None, None))

    def _empty_caches(self) -> None:
        self._searcher = Searcher(self.settings)
        self._comparisons: Cache[Hashable, Comparison] = Cache(_COMPARISONS_KEPT, self.settings.cache_ttl)
        self._locator.clear()
        self.log.clear()
