"""`docspider watch`: runs a refresher for each source, and a listener for each feed."""

import asyncio
import collections
import contextlib
import functools
import importlib.util
import logging
import signal
from collections.abc import AsyncIterator, Callable, Sequence
from urllib.parse import urlsplit

from docspider.config import Config, Source
from docspider.config.tables import source_to_json
from docspider.errors import ConfigError, DocspiderError
from docspider.knowledge.subprocesses import CommandRunner
from docspider.sources.plan import Planner
from docspider.store.reader import Index
from docspider.watching.refresher import Refresher, period
from docspider.watching.scores import TransportScores

logger = logging.getLogger(__name__)

RELOAD_SECONDS = 60.0
CRAWLS_AT_ONCE = 3


def require_extra() -> None:
    if not all(map(importlib.util.find_spec, ("httpx2", "h2", "wsproto"))):
        raise ConfigError('Feeds need an extra. In the project\'s folder, run: pip install ".[watch]"')


class Service:
    """Keeps the named sources, or all, fresh.

    It calls `load` every minute to pick up changes to the configuration.
    """

    def __init__(self, load: Callable[[], Config], names: Sequence[str]) -> None:
        self._load, self._names = load, names
        self._config = load()
        self._commands = CommandRunner(self._config)
        self._index = Index(self._config.settings.database)
        self._scores = TransportScores(self._config.settings.home)
        self._hosts: dict[str, asyncio.Lock] = collections.defaultdict(asyncio.Lock)
        self._crawls = asyncio.Semaphore(CRAWLS_AT_ONCE)
        self._refreshers: dict[str, Refresher] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}

    async def run(self) -> None:
        """Run until SIGTERM or Ctrl-C. Raises DocspiderError if it cannot start."""
        loop, stopping = asyncio.get_running_loop(), asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stopping.set))
        try:
            self._sync_tasks(self._config)
            while not stopping.is_set():
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(stopping.wait(), RELOAD_SECONDS)
                    break
                try:
                    self._sync_tasks(self._load())
                except DocspiderError as error:
                    logger.error("The sources stay as they were: %s", error)
        finally:
            for task in self._tasks.values():
                task.cancel()
            await asyncio.gather(*self._tasks.values(), return_exceptions=True)  # `_log_failure` has the errors
            self._commands.stop()
            self._index.close()

    def _sync_tasks(self, config: Config) -> None:
        """Start and stop tasks to match the configuration, and start again any that has died."""
        by_name = collections.defaultdict(list)
        with contextlib.closing(Planner(config)) as planner:
            for job in planner.crawl(self._names, {}):
                by_name[job.source.name.lower()].append(job.source)
        if any(source.changes for sources in by_name.values() for source in sources):
            require_extra()
        wanted = {}
        for name, sources in by_name.items():
            crawl_slot = functools.partial(self._crawl_slot, urlsplit(sources[0].url).netloc)
            refresher = self._refreshers.setdefault(
                name, Refresher(sources[0].name, self._commands, self._index, crawl_slot)
            )
            refresher.period = period(sources, config)
            wanted[name] = refresher.run
            for source in filter(lambda source: source.changes, sources):
                key = source_to_json(source)
                wanted[key] = functools.partial(self._listen, source, refresher, after_gap=key in self._tasks)
        for key in self._tasks.keys() - wanted.keys():
            self._tasks.pop(key).cancel()
        for key, work in wanted.items():
            if key not in self._tasks or self._tasks[key].done():
                self._tasks[key] = asyncio.create_task(work())
                self._tasks[key].add_done_callback(_log_failure)

    @contextlib.asynccontextmanager
    async def _crawl_slot(self, host: str) -> AsyncIterator[None]:
        """Allow one full crawl per host at a time, because separate processes do not share a rate limit."""
        async with self._hosts[host], self._crawls:
            yield

    async def _listen(self, source: Source, refresher: Refresher, *, after_gap: bool) -> None:
        from docspider.watching.endpoint import FeedEndpoint
        from docspider.watching.feed import Feed

        try:
            endpoint = FeedEndpoint(source.changes, source, self._config)
        except ConfigError as error:
            raise ConfigError(f"{source.name}: its feed is not in use: {error}") from None
        async with endpoint:
            feed = Feed(endpoint, self._scores, functools.partial(refresher.on_message, source))
            await feed.follow(after_gap=after_gap)


def _log_failure(task: asyncio.Task[None]) -> None:
    if not task.cancelled() and (error := task.exception()):
        logger.error("%s", error, exc_info=None if isinstance(error, DocspiderError) else error)
