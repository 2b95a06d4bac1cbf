"""Keeps one source fresh. Its crawls run one after the other, each in a subprocess."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from docspider import telemetry
from docspider.config import Config, Source
from docspider.crawling.start_page import SiteFacts
from docspider.errors import DocspiderError
from docspider.knowledge.subprocesses import CommandRunner
from docspider.store.reader import Index
from docspider.terminal import printable
from docspider.watching import messages

logger = logging.getLogger(__name__)

QUIET_SECONDS = 1.0  # a burst of messages ends after this long without one
LONGEST_BURST = 10.0
MOST_PAGES = 100  # when messages name more pages than this, the whole source is crawled
RETRY_SECONDS = (10, 30, 120, 600, 1800)  # after a crawl that could not start, or whose start page failed
LONGEST_SLEEP = 60.0  # timers stop while a laptop sleeps, so the clock is checked this often

CrawlSlot = Callable[[], contextlib.AbstractAsyncContextManager[None]]


@dataclass
class PendingRefresh:
    """The pages of one version that feed messages have asked to refresh."""

    whole: bool = False
    pages: dict[str, None] = field(default_factory=dict)
    new: dict[str, None] = field(default_factory=dict)  # in scope, but not stored


def period(sources: Sequence[Source], config: Config) -> float:
    """Seconds between crawls. A page falls due with 20% of its TTL left, and must be confirmed within that."""
    ttls = [ttl for source in sources for ttl in (source.ttl, source.fetched_ttl, *source.ttl_patterns.values())]
    return min(config.settings.recrawl_interval, max(0.15 * min(ttls), LONGEST_SLEEP))


class Refresher:
    """Refreshes one source on a timer, and whenever its feed announces a change.

    Each full crawl waits for `crawl_slot()`, which limits how many run at once.
    """

    def __init__(self, name: str, commands: CommandRunner, index: Index, crawl_slot: CrawlSlot) -> None:
        self.name, self.period = name, LONGEST_SLEEP
        self._commands, self._index, self._crawl_slot = commands, index, crawl_slot
        self._pending: dict[str, PendingRefresh] = {}  # by version, as the source gives it
        self._message_arrived = asyncio.Event()
        self._failures = 0

    def on_message(self, source: Source, text: str) -> None:
        pending = self._pending.setdefault(source.version, PendingRefresh())
        named = {} if pending.whole else self._in_scope(source, messages.addresses(text, source.url))
        for url, stored in named.items():
            (pending.pages if stored else pending.new)[url] = None
        if not named or len(pending.pages) + len(pending.new) > MOST_PAGES:
            self._pending[source.version] = PendingRefresh(whole=True)
        self._message_arrived.set()

    async def run(self) -> None:
        """Refresh the source until cancelled."""
        last = 0.0
        while True:
            if self._pending:
                await self._wait_for_quiet()
                version = next(iter(self._pending))
                if not await self._refresh(version, self._pending.pop(version)) and await self._back_off():
                    self._pending[version] = PendingRefresh(whole=True)
            if not 0 <= time.time() - last < self.period:
                last = time.time()
                if not await self._crawl(self.name) and self._failures < len(RETRY_SECONDS):
                    last += min(0, RETRY_SECONDS[self._failures] - self.period)
                    self._failures += 1
            if not self._pending:
                await self._wait_for_message(min(last + self.period - time.time(), LONGEST_SLEEP))

    def _in_scope(self, source: Source, addresses: Sequence[str]) -> dict[str, bool]:
        """Map each address that belongs to the source to whether its page is stored."""
        found: dict[str, bool] = {}
        with contextlib.suppress(DocspiderError), self._index.snapshot() as snapshot:
            rows = [row for row in snapshot.versions() if row.source.lower() == self.name.lower()]
            rows = [row for row in rows if source.version.lower() in ("", row.name.lower())]
            scopes = [SiteFacts.from_json(snapshot.profile(row.id)).profile.scope for row in rows]
            for url in addresses:
                stored = any(page.version_id == row.id for page in snapshot.find_pages(url) for row in rows)
                if stored or any(scope.prefixes and not scope.rejects(url) for scope in scopes):
                    found[url] = stored
                if len(found) > MOST_PAGES:
                    break
        return found

    async def _wait_for_message(self, seconds: float) -> bool:
        self._message_arrived.clear()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._message_arrived.wait(), seconds)
        return self._message_arrived.is_set()

    async def _wait_for_quiet(self) -> None:
        end = time.monotonic() + LONGEST_BURST
        while await self._wait_for_message(QUIET_SECONDS) and time.monotonic() < end:
            pass

    async def _back_off(self) -> bool:
        """Wait before a retry. Returns False when the retries are used up; the pages then wait for their TTL."""
        if self._failures >= len(RETRY_SECONDS):
            return False
        self._failures += 1
        await self._wait_for_message(RETRY_SECONDS[self._failures - 1])
        return True

    async def _refresh(self, version: str, pending: PendingRefresh) -> bool:
        """Fetch the named pages, or crawl if one is new or fails: only a crawl follows links and removes pages."""
        if not (pending.whole or pending.new) and await self._fetch(version, list(pending.pages)):
            return True
        if not await self._crawl(f"{self.name}@{version}" if version else self.name, "--refresh"):
            return False
        unlinked = list(pending.new)
        with contextlib.suppress(DocspiderError), self._index.snapshot() as snapshot:
            unlinked = [url for url in unlinked if not snapshot.find_pages(url)]
        if unlinked:
            await self._fetch(version, unlinked)
        return True

    async def _fetch(self, version: str, pages: list[str]) -> bool:
        which = [f"--name={self.name}", *([f"--version={version}"] if version else [])]
        receipts = (await self._run("fetch", "--json", "--refresh", *which, "--", *pages)).get("pages", [])
        for receipt in receipts:
            level = logging.WARNING if receipt["error"] else logging.INFO
            self._log(level, f"{receipt['url']}: {receipt['error'] or receipt['status']}", receipt)
        return bool(receipts) and not any(receipt["error"] for receipt in receipts)

    async def _crawl(self, target: str, *flags: str) -> bool:
        """Run a crawl. Returns True if it ran to its end, even if some pages failed."""
        async with self._crawl_slot():
            reports = (await self._run("crawl", "--json", *flags, "--", target)).get("sources", [])
        for report in reports:
            figures = {key: report[key] for key in ("pages", "added", "changed", "removed", "failed_count")}
            said = "{pages:,} pages, {added:,} added, {changed:,} changed, {removed:,} removed, {failed_count:,} failed"
            notes = [report["error"], *report["limits"], *report["warnings"]]
            message = "; ".join(filter(None, ["" if report["busy"] else said.format_map(figures), *notes]))
            level = logging.INFO if report["ok"] else logging.WARNING
            self._log(level, message, figures | {key: report[key] for key in ("version", "ok", "requests")})
        ran = bool(reports) and not any(report["error"] or report["busy"] for report in reports)
        self._failures = 0 if ran else self._failures
        return ran

    async def _run(self, *arguments: str) -> dict[str, Any]:
        try:
            with telemetry.span(f"docspider.watch.{arguments[0]}", source=self.name):
                return await asyncio.to_thread(self._commands.start(*arguments).report)
        except DocspiderError as error:
            self._log(logging.ERROR, str(error), {})
            return {}

    def _log(self, level: int, message: str, fields: dict[str, Any]) -> None:
        logger.log(level, "%s: %s", self.name, printable(message), extra={"fields": fields | {"source": self.name}})
