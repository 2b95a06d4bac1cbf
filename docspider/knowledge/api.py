"""`Knowledge`, the class through which programs, commands and the MCP server search and read."""

import os
import time
from collections.abc import Hashable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING, Self, TypedDict, Unpack

from docspider import telemetry
from docspider.config import Config, load_config
from docspider.errors import ConfigError, FetchError
from docspider.knowledge.fetcher import OnDemandFetcher
from docspider.knowledge.freshness import FreshReader, ReadRequest
from docspider.knowledge.lookup import PageLookup
from docspider.knowledge.page import Name, Page
from docspider.knowledge.refreshing import Refreshed, crawl
from docspider.knowledge.sources import SourceCatalog, split_version
from docspider.knowledge.stats import ReadLog, Status, hit_rate
from docspider.knowledge.subprocesses import CommandRunner
from docspider.records import MenuEntry
from docspider.search import Cache, Hit, Mode, Results
from docspider.search.pool import SearchPool
from docspider.store import counts
from docspider.store.reader import Index
from docspider.store.rows import VersionRow
from docspider.versions import Recommendation, recommend

if TYPE_CHECKING:
    from docspider.comparison import Comparison

_COMPARISONS_KEPT = 4

Targets = Iterable[str] | Mapping[str, int]  # addresses or sections' names, or a priority for each


class SearchOptions(TypedDict, total=False):
    """The keyword arguments of `Knowledge.query`."""

    also: Sequence[str]
    source: str | Sequence[str] | None
    version: str | None
    limit: int
    mode: Mode
    min_similarity: float | None
    rerank: bool
    url_prefix: str
    heading: str
    max_tokens: int | None


class GetOptions(TypedDict, total=False):
    """The keyword arguments of `Knowledge.get`."""

    source: str | None
    version: str | None
    max_staleness: float | None
    fallback_to_cache: bool
    priority: int


class Knowledge:
    """Search and read the documentation in a data folder. One object serves any number of threads.

    The index is opened read-only. Whatever has to be fetched is fetched by a `docspider` child process, and with
    `offline` nothing is. `sources` confines it to those sources, each `NAME` or `NAME@VERSION`. With `private_hosts`,
    no private or loopback address is fetched but on those hosts. A `seeds.toml` in the current folder is never read.

    The lock files in the folder `project` choose each source's version. With `closest`, asking for a version that is
    not indexed gets the nearest one, in place of UnknownSourceError.

    While several threads keep searching, up to `processes` processes share that work, this one included.
    """

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        *,
        offline: bool = False,
        config: Config | None = None,
        sources: Iterable[str] = (),
        private_hosts: Sequence[str] | None = None,
        project: str | os.PathLike[str] | None = None,
        closest: bool = False,
        processes: int = 1,
    ) -> None:
        if processes < 1:
            raise ConfigError(f"processes counts this one too, so it must be 1 or more, not {processes}.")
        if home is not None and config is not None:
            raise ConfigError("Give `home` or `config`, not both: a configuration has its own data folder.")
        self.config = config or load_config(home=home)
        self.offline = offline
        self.processes = processes
        self.settings = self.config.settings
        self.index = Index(self.settings.database)
        self.catalog = SourceCatalog(
            [sources] if isinstance(sources, str) else sources,
            closest=closest,
            project=project,
            configured=self.config.sources,
        )
        self.log = ReadLog()
        self._lookup = PageLookup(self.settings, self.catalog, self.log)
        self.commands = CommandRunner(self.config, private_hosts=private_hosts)
        self._fetcher = OnDemandFetcher(self.commands)
        self._reader = FreshReader(self.index, self.catalog, self._lookup, self.log, self._fetcher)
        self._empty_caches()
        telemetry.observe(self.settings, self._hit_rates)

    def query(
        self,
        query: str,
        *,
        also: Sequence[str] = (),
        source: str | Sequence[str] | None = None,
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

        `also` holds up to three other wordings of the query. It searches one version of each source that `source`
        names, in a list or with commas, or else of every source. `max_tokens` bounds all excerpts together.
        Raises NoIndexError before the first crawl, and UnknownSourceError.
        """
        with telemetry.searching(mode), self.index.snapshot() as snapshot:
            return self._searches.search(
                snapshot,
                self.catalog.select_several(snapshot.versions(), source, version),
                query,
                also=also,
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

    def resolve(self, source: str | Sequence[str] | None = None, version: str | None = None) -> list[VersionRow]:
        """The versions that a query with these arguments would search, one per source."""
        with self.index.snapshot() as snapshot:
            return self.catalog.select_several(snapshot.versions(), source, version)

    def recommend_version(self, source: str, installed: str) -> Recommendation:
        """The docs that fit an installed version of the software, and how well."""
        return recommend(self.versions(source), source, installed)

    def contents(self, source: str, version: str | None = None) -> list[MenuEntry]:
        """A version's pages in the order and nesting of its menus, then those that no menu lists."""
        from docspider.knowledge.contents import table_of_contents

        with self.index.snapshot() as snapshot:
            chosen = self.catalog.select(snapshot.versions(), source, version)[0]
            return table_of_contents(snapshot.toc(chosen.id), snapshot.pages(chosen.id))

    def unread_documents(self, source: str, version: str | None = None) -> tuple[dict[str, str], int]:
        """Up to 200 documents that the last crawl found and did not store, with their causes, and how many in all."""
        with self.index.snapshot() as snapshot:
            chosen = self.catalog.select(snapshot.versions(), source, version)[0]
            reports = (crawl.report for crawl in snapshot.crawls(chosen.id))
            last = next((it for it in reports if it.get("full") and not it.get("error")), {})
        return {it["url"]: it["reason"] for it in last.get("unread_documents", ())}, last.get(
            "unread_documents_count", 0
        )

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
                entries, stale, age = counts.freshness(snapshot.connection, (row.id for row in rows), time.time())
        return Status(
            entries=entries,
            stale_pages=stale,
            mean_age=age,
            reads=len(self.log.reads),
            hit_rate=hit_rate(self.log.reads),
            repeated_reads=len(self.log.repeats),
            repeat_hit_rate=hit_rate(self.log.repeats),
            caches={**self._searches.own.cache_stats(), "parsed_pages": self._lookup.pages.stats()},
        )

    def warm(self) -> None:
        """Load the model and the vectors now, so that the first search need not."""
        if self.index.versions():
            with self.index.snapshot() as snapshot:
                self._searches.own.warm(snapshot, self.catalog.select(snapshot.versions(), None, None))

    def read(self, target: str, *, source: str | None = None, version: str | None = None) -> Page:
        """The stored copy of a page or section, however old. Raises NotStoredError; never fetches."""
        self._reader.begin([read := ReadRequest(target, source, version, may_fetch=False)])
        return self._reader.finish(read)

    def names(self, pattern: str, *, source: str | None = None, version: str | None = None) -> list[Name]:
        """The defined names that fit a pattern such as `SSL*` or `Pool.*`, page by page."""
        with self.index.snapshot() as snapshot:
            return self._lookup.fitting(snapshot, pattern.strip(), source, version)

    def get(
        self,
        target: str,
        *,
        source: str | None = None,
        version: str | None = None,
        max_staleness: float | None = None,
        fallback_to_cache: bool = True,
        priority: int = 0,
    ) -> Page:
        """A page or section, by address, path or name: a heading, `Page > Heading`, or a symbol such as `os.stat`.

        It is fetched if it is not stored, or older than `max_staleness` seconds (default: its TTL). If that fails,
        the stored copy comes back with `fresh` false. With no copy, or no `fallback_to_cache`, FetchError is raised.
        A page past half its TTL is revalidated in the background.
        """
        self._reader.begin([read := ReadRequest(target, source, version, max_staleness, priority, not self.offline)])
        return self._reader.finish(read, fallback_to_cache=fallback_to_cache)

    def get_many(self, targets: Targets, **options: Unpack[GetOptions]) -> list[Page]:
        """`get` for each target, in their order, with one crawl for all. The first failure is raised at its end."""
        reads = self._reads(targets, options)
        self._reader.begin(reads)
        return self._finish(reads, options)

    async def aget(self, target: str, **options: Unpack[GetOptions]) -> Page:
        """`get`, without blocking the event loop or holding a thread while it waits."""
        return (await self.aget_many([target], **options))[0]

    async def aget_many(self, targets: Targets, **options: Unpack[GetOptions]) -> list[Page]:
        """`get_many`, without blocking the event loop."""
        import asyncio

        reads = self._reads(targets, options)
        await asyncio.to_thread(self._reader.begin, reads)
        await asyncio.gather(*(asyncio.wrap_future(read.download) for read in reads if read.download))
        return await asyncio.to_thread(self._finish, reads, options)

    def prefetch(self, targets: Targets, **options: Unpack[GetOptions]) -> Future[dict[str, str]]:
        """Start what `get_many` would fetch, and return at once. The future holds why each failed target failed."""
        reads = self._reads(targets, options)
        self._reader.begin(reads, serve=False)
        return self._reader.failures(reads)

    def refresh(self, *targets: str, source: str | None = None) -> Refreshed:
        """Ask the site now about these pages, or all of a source's. With neither, crawl what is due in every source."""
        if self.offline:
            raise FetchError("This Knowledge is offline, so it cannot refresh. Run `docspider crawl`.")
        if targets:
            reads = self._reads(targets, {"source": source, "max_staleness": 0})
            self._reader.begin(reads, serve=False)
            failed = self._reader.failures(reads).result()
            changed = [read.download.result().changed for read in reads if read.download and read.target not in failed]
            return Refreshed(sum(changed), len(changed) - sum(changed), 0, failed)
        if source:
            return crawl(self.commands, [self.resolve(source)[0].source], refresh=True)
        return crawl(self.commands, self.catalog.names(self.index.versions()))

    def clear(self, source: str | None = None) -> None:
        """Empty the caches in memory. Given `NAME` or `NAME@VERSION`, also delete that source's stored pages."""
        if source is not None:
            name, version = split_version(source)
            name = self.catalog.of_source(self.index.versions(), name)[0].source
            self.commands.start("remove", "--yes", "--", f"{name}@{version}" if version else name).wait()
        self._searches.close()
        self._empty_caches()

    def close(self, *, wait: bool = True) -> None:
        """Let running downloads end, or without `wait` stop them, and release the database."""
        if wait:
            self._fetcher.join()
        self.commands.stop()
        self._fetcher.join()
        self._searches.close()
        self.index.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self.close(wait=error is None)

    def _empty_caches(self) -> None:
        self._searches = SearchPool(self.settings, self.processes)
        self._comparisons: Cache[Hashable, Comparison] = Cache(_COMPARISONS_KEPT, self.settings.cache_ttl)
        self._lookup.clear()
        self.log.clear()

    def _hit_rates(self) -> dict[str, float]:
        """The hit rate of each cache that has been used, for telemetry."""
        status = self.status()
        rates = {"reads": status.hit_rate, "repeated_reads": status.repeat_hit_rate}
        rates |= {name: cache.hit_rate for name, cache in status.caches.items() if cache.hits + cache.misses}
        return {name: rate for name, rate in rates.items() if rate is not None}

    def _reads(self, targets: Targets, options: GetOptions) -> list[ReadRequest]:
        usual = options.get("priority", 0)
        targets = [targets] if isinstance(targets, str) else targets
        ranked = targets.items() if isinstance(targets, Mapping) else ((target, usual) for target in targets)
        common = options.get("source"), options.get("version"), options.get("max_staleness")
        return [ReadRequest(target, *common, priority, not self.offline) for target, priority in ranked]

    def _finish(self, reads: list[ReadRequest], options: GetOptions) -> list[Page]:
        self._reader.failures(reads).result()
        return [self._reader.finish(read, fallback_to_cache=options.get("fallback_to_cache", True)) for read in reads]
