"""`Knowledge`: the index, and the means to keep it fresh."""

import os
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from typing import Self, TypedDict, Unpack

from docspider.config import Config, load_config
from docspider.errors import ConfigError, FetchError
from docspider.knowledge.catalog import split_version
from docspider.knowledge.children import Commands
from docspider.knowledge.fetcher import Fetcher
from docspider.knowledge.library import Library
from docspider.knowledge.page import Page
from docspider.knowledge.reading import Read, Reading
from docspider.knowledge.refreshing import Refreshed, crawl

Targets = Iterable[str] | Mapping[str, int]  # addresses or sections' names, or a priority for each


class GetOptions(TypedDict, total=False):
    """The keyword arguments of `Knowledge.get`."""

    source: str | None
    version: str | None
    max_staleness: float | None
    fallback_to_cache: bool
    priority: int


class Knowledge(Library):
    """Search and read the documentation in a data folder. One object serves any number of threads.

    The index is opened read-only. Whatever has to be fetched is fetched by a `docspider` child process, and with
    `offline` nothing is. `sources` confines it to those sources, each `NAME` or `NAME@VERSION`. With `private_hosts`,
    no private or loopback address is fetched but on those hosts. A `seeds.toml` in the current folder is never read.
    """

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        *,
        offline: bool = False,
        config: Config | None = None,
        sources: Iterable[str] = (),
        private_hosts: Sequence[str] | None = None,
    ) -> None:
        if home is not None and config is not None:
            raise ConfigError("Give `home` or `config`, not both: a configuration has its own data folder.")
        self.config = config or load_config(home=home)
        self.offline = offline
        super().__init__(self.config.settings, sources)
        self.commands = Commands(self.config, private_hosts=private_hosts)
        self._fetcher = Fetcher(self.commands)
        self._reading = Reading(self.index, self.catalog, self._locator, self.log, self._fetcher)

    def read(self, target: str, *, source: str | None = None, version: str | None = None) -> Page:
        """The stored copy of a page or section, however old. Raises NotStoredError; never fetches."""
        self._reading.begin([read := Read(target, source, version, may_fetch=False)])
        return self._reading.finish(read)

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
        """A page or section, by address or by name: a heading, `Page > Heading`, or a symbol such as `os.stat`.

        It is fetched if it is not stored, or older than `max_staleness` seconds (default: its TTL). If that fails,
        the stored copy comes back with `fresh` false. With no copy, or no `fallback_to_cache`, FetchError is raised.
        A page past half its TTL is revalidated in the background.
        """
        self._reading.begin([read := Read(target, source, version, max_staleness, priority, not self.offline)])
        return self._reading.finish(read, fallback_to_cache=fallback_to_cache)

    def get_many(self, targets: Targets, **options: Unpack[GetOptions]) -> list[Page]:
        """`get` for each target, in their order, with one crawl for all. The first failure is raised at its end."""
        reads = self._reads(targets, options)
        self._reading.begin(reads)
        return self._finish(reads, options)

    async def aget(self, target: str, **options: Unpack[GetOptions]) -> Page:
        """`get`, without blocking the event loop or holding a thread while it waits."""
        return (await self.aget_many([target], **options))[0]

    async def aget_many(self, targets: Targets, **options: Unpack[GetOptions]) -> list[Page]:
        """`get_many`, likewise."""
        import asyncio

        reads = self._reads(targets, options)
        await asyncio.to_thread(self._reading.begin, reads)
        await asyncio.gather(*(asyncio.wrap_future(read.download) for read in reads if read.download))
        return await asyncio.to_thread(self._finish, reads, options)

    def prefetch(self, targets: Targets, **options: Unpack[GetOptions]) -> Future[dict[str, str]]:
        """Start what `get_many` would fetch, and return at once. The future holds why each failed target failed."""
        reads = self._reads(targets, options)
        self._reading.begin(reads, serve=False)
        return self._reading.failures(reads)

    def refresh(self, *targets: str, source: str | None = None) -> Refreshed:
        """Ask the site now about these pages, or all of a source's. With neither, crawl what is due in every source."""
        if self.offline:
            raise FetchError("This Knowledge is offline, so it cannot refresh. Run `docspider crawl`.")
        if targets:
            reads = self._reads(targets, {"source": source, "max_staleness": 0})
            self._reading.begin(reads, serve=False)
            failed = self._reading.failures(reads).result()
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
        self._empty_caches()

    def close(self, *, wait: bool = True) -> None:
        """Let running downloads end, or without `wait` stop them, and release the database."""
        if wait:
            self._fetcher.join()
        self.commands.stop()
        self._fetcher.join()
        self.index.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self.close(wait=error is None)

    def _reads(self, targets: Targets, options: GetOptions) -> list[Read]:
        usual = options.get("priority", 0)
        targets = [targets] if isinstance(targets, str) else targets
        ranked = targets.items() if isinstance(targets, Mapping) else ((target, usual) for target in targets)
        common = options.get("source"), options.get("version"), options.get("max_staleness")
        return [Read(target, *common, priority, not self.offline) for target, priority in ranked]

    def _finish(self, reads: list[Read], options: GetOptions) -> list[Page]:
        self._reading.failures(reads).result()
        return [self._reading.finish(read, fallback_to_cache=options.get("fallback_to_cache", True)) for read in reads]
