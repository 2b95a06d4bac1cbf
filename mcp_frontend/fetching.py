"""The tools that `--allow-fetch` adds. Each runs the command of the same purpose and sums up its report."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import anyio

from docspider.config import values
from docspider.config.tables import checked_value
from docspider.errors import ConfigError, DocspiderError, FetchError
from docspider.knowledge import Knowledge
from docspider.terminal import byte_size, count
from mcp_frontend import quoting, wording

logger = logging.getLogger(__name__)

ReportProgress = Callable[[float, float | None], Awaitable[None]]

_AT_ONCE = 10
_PROGRESS_SECONDS = 0.1
_NEXT = "Search it with query_knowledge."


class FetchTools:
    """The MCP tools that add pages to the index."""

    def __init__(self, knowledge: Knowledge, root: Path | None) -> None:
        self._knowledge = knowledge
        self._root = root
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._threads = anyio.CapacityLimiter(2 * _AT_ONCE)

    async def fetch_url(self, progress: ReportProgress, *, url: str, name: str) -> str:
        url = checked_value(url, values.url, "url")
        [page] = (await self._run(progress, "fetch", *self._name(name, "pages"), "--", url))["pages"]
        if page["status"] == "failed":
            raise FetchError(f"Cannot fetch {wording.short(url, 300)}:\n{wording.short(page['error'], 300)}")
        self._knowledge.catalog.include(page["source"])
        done = {"stored": "Stored", "unchanged": "Unchanged:", "cached": "Already cached:"}[page["status"]]
        where = wording.label(page["source"], page["version"])
        return f"{done} {quoting.address(page['stored_url'])} ({byte_size(page['size_bytes'])}) in {where}. {_NEXT}"

    async def fetch_sitemap(
        self, progress: ReportProgress, *, url: str, name: str, include: str, exclude: str, max_pages: int | None
    ) -> str:
        url = checked_value(url, values.page_url, "url")
        options = self._name(name, "sitemap", url) + ([f"--max-pages={max_pages}"] if max_pages else [])
        wanted, unwanted = ([*filter(None, map(str.strip, patterns.split(",")))] for patterns in (include, exclude))
        # An agent only adds. Narrower patterns would make the next crawl remove what an earlier call stored.
        for row in self._knowledge.index.versions():
            if row.pages and row.config.url == url and name.strip().casefold() in ("", row.source.casefold()):
                wanted = [*row.config.include, *wanted] if row.config.include and wanted else ["*"]
                unwanted = [pattern for pattern in unwanted if pattern in row.config.exclude]
        for option, patterns in (("include", wanted), ("exclude", unwanted)):
            options += [f"--{option}={pattern}" for pattern in dict.fromkeys(patterns)]
        return self._summary(await self._run(progress, "fetch-sitemap", *options, "--", url))

    async def load_dir(self, progress: ReportProgress, *, glob: str, name: str) -> str:
        if self._root is None:
            raise ConfigError("No folder is open to load_dir. The server's operator can name one with --load-root.")
        options = self._name(name, "files", str(self._root / glob))
        return self._summary(await self._run(progress, "load-dir", *options, f"--root={self._root}", "--", glob))

    def _name(self, name: str, kind: str, origin: str = "") -> list[str]:
        """The `--name` option for a command. Raises ConfigError if the name belongs to another source."""
        if not name.strip():
            return []
        name = checked_value(name, values.name, "name")
        taken = [*self._knowledge.config.sources, *(row.config for row in self._knowledge.index.versions())]
        for source in taken:
            if source.name.casefold() == name.casefold() and (source.kind != kind or origin not in ("", source.url)):
                raise ConfigError(f"The name {name!r} belongs to another source. Choose a new one, or leave it out.")
        return [f"--name={name}"]

    async def _run(self, progress: ReportProgress, command: str, *arguments: str) -> dict[str, Any]:
        counts = [(0, 0)]

        def note(done: int, total: int) -> None:
            counts[0] = done, total

        async def relay() -> None:
            sent = -1
            while True:
                done, total = counts[0]
                if done > sent:  # MCP requires progress to increase
                    await progress(sent := done, total or None)
                await asyncio.sleep(_PROGRESS_SECONDS)

        async with self._turns:
            child = self._knowledge.commands.start(command, "--json", *arguments, on_progress=note)
            relaying = asyncio.create_task(relay())
            try:
                return await anyio.to_thread.run_sync(child.report, abandon_on_cancel=True, limiter=self._threads)
            finally:
                if not relaying.cancel() and not relaying.cancelled():
                    logger.error("Reporting progress failed", exc_info=relaying.exception())
                if child.running:
                    with anyio.CancelScope(shield=True):
                        await anyio.to_thread.run_sync(child.stop, limiter=self._threads)

    def _summary(self, report: dict[str, Any]) -> str:
        lines, details = [], []  # the details can repeat what a site said
        for source in report["sources"]:
            self._knowledge.catalog.include(source["source"])
            kinds = ("added", "changed", "unchanged", "cached", "removed")
            counts = [f"{source[kind]:,} {kind}" for kind in kinds if source[kind]]
            counts += [f"{source['failed_count'] + source['dead_count']:,} failed", byte_size(source["size_bytes"])]
            where = wording.label(source["source"], source["version"])
            lines.append(f"{where} has {count(source['pages'], 'page')}: {', '.join(counts)}.")
            notes = source["error"], *source["limits"], *source["warnings"][:3]
            failures = [f"- {page['url']}: {page['reason']}" for page in source["failed"] + source["dead"]]
            details += [wording.short(line, 300) for line in (*notes, *failures[:5]) if line]
        if not any(source["pages"] for source in report["sources"]):
            raise DocspiderError("\n".join([" ".join(["Nothing was stored.", *lines]), *details]))
        return "\n".join([*lines, *([quoting.quoted("\n".join(details))] if details else []), _NEXT])
