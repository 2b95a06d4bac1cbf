"""One page in the browser: answering its requests, waiting until it has built itself, and opening its menus.

On Windows these coroutines run in the browser's own event loop, not the crawler's.
"""

import asyncio
import contextlib
import json
import re
import time
from collections.abc import Coroutine
from importlib.resources import files
from typing import Any, TypeVar

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Page, Route

from docspider import urls
from docspider.config.model import Source
from docspider.errors import FetchError
from docspider.handlers.resources import Resources, is_tracker
from docspider.middlewares.client import Download
from docspider.middlewares.credentials import cookies_for_scripts

POLL = 0.08  # seconds
PATIENCE = 3.0  # seconds to wait for a page that has text but keeps busy, or is idle but has none
MAX_REQUESTS = 500
MAX_STRETCH = 5  # times the timeout, which waiting for the host's pace does not count against
SOME_PROSE = 40  # characters; more than "Loading…" or "404 - Not found"
_FILE = re.compile(r"^[^?]*\.(?:md|json|html?|ya?ml|txt|xml|js)(?:\?|$)")  # as opposed to a service
_SCRIPT = (files(__package__) / "page.js").read_text(encoding="utf-8")

T = TypeVar("T")


async def run_in(loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, T]) -> T:
    """Await `work` in a loop that may belong to another thread."""
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, loop))


class Rendering:
    """Shows one page, and leaves a Download or a FetchError in `outcome`; nothing if the browser fails."""

    def __init__(self, shell: Download, source: Source, resources: Resources) -> None:
        self.outcome: Download | FetchError | None = None
        self._shell = shell
        self._source = source
        self._resources = resources
        self._cookies = cookies_for_scripts(shell.url, source)
        self._crawler_loop = asyncio.get_running_loop()
        self._loading: set[asyncio.Task[Download]] = set()
        self._missing_parts = 0  # requests, still open or failed, without which the page would be incomplete
        self._requests = 0
        self._failure: FetchError | None = None
        self._opened = False
        self._deadline = 0.0

    async def prepare(self, page: Page, _request: object) -> None:
        self._deadline = time.monotonic() + self._source.timeout
        self._watch = asyncio.create_task(self._close_when_late(page))
        page.on("close", lambda _: self._stop_loading(self._watch))
        await page.add_init_script(_SCRIPT)
        if self._cookies:
            await page.add_init_script(f"if (window === top) for (document.cookie of {json.dumps(self._cookies)});")
        await page.route("**", self._answer)

    async def read(self, page: Page) -> None:
        self.outcome = await self._read(page)
        self._requests = MAX_REQUESTS
        self._stop_loading()  # scrapy-playwright goes on to wait for the load event

    async def _read(self, page: Page) -> Download | FetchError:
        state = await self._settle(page)
        if state["leftFor"] and (location := urls.resolve(self._shell.url, state["leftFor"])):
            return Download(self._shell.url, 302, location=location, protocol="browser")
        if self._failure and (self._missing_parts or state["prose"] < SOME_PROSE):
            return self._failure
        end = (time.monotonic() + self._deadline) / 2
        with contextlib.suppress(TimeoutError):  # part of a menu is better than no page
            while await page.evaluate("ms => __docspider.expand(ms)", (end - time.monotonic()) * 1000):
                await asyncio.wait_for(self._settle(page, needs_prose=False), end - time.monotonic())
        result = await page.evaluate("__docspider.finish()")
        url = urls.resolve(self._shell.url, result["url"]) or self._shell.url
        body = result["html"].encode(errors="replace")
        return Download(url, 200, body, "text/html; charset=utf-8", rendered=True, protocol="browser")

    async def _settle(self, page: Page, *, needs_prose: bool = True) -> dict[str, Any]:
        """Wait until nothing is loading and the DOM has stopped changing."""
        seen: object = None
        size = ""
        changed = busy = time.monotonic()
        while True:
            state: dict[str, Any] = await page.evaluate("__docspider.state()")
            now = time.monotonic()
            if state["leftFor"]:
                return state
            if state["size"] != size:
                size, changed = state["size"], now
            has_prose = state["prose"] >= SOME_PROSE or not needs_prose
            if self._loading or not state["parsed"]:
                busy = now
                is_still = state["parsed"] and now - changed > self._source.timeout / 2
                if is_still and has_prose and not self._missing_parts:
                    return state  # the open request is a long poll
            elif now - busy > min(PATIENCE, self._source.timeout / 2):
                return state  # animated, or really empty
            elif has_prose and not state["timers"] and seen == (size, self._requests) and busy < now - 1.5 * POLL:
                return state
            seen = (size, self._requests)
            await asyncio.sleep(POLL)

    async def _answer(self, route: Route) -> None:
        with contextlib.suppress(PlaywrightError):  # the page has closed
            request = route.request
            kind = request.resource_type
            if kind == "document" and not self._opened:
                self._opened = True
                await route.fulfill(body=self._shell.body, content_type=_content_type(self._shell))
            elif kind == "document":  # a frame, whose DOM is not ours to read; this status leaves it as it is
                await route.fulfill(status=204)
            elif kind == "stylesheet":  # some apps wait for theirs, and none needs what is in it
                await route.fulfill(body="", content_type="text/css")
            elif self._wanted(kind, request.method, request.url) and (download := await self._load(route)):
                await route.fulfill(status=download.status, body=download.body, content_type=_content_type(download))
            else:
                await route.abort()

    def _wanted(self, kind: str, method: str, url: str) -> bool:
        needed = kind in ("script", "xhr", "fetch") and method == "GET"
        return needed and self._requests < MAX_REQUESTS and not is_tracker(url, self._shell.url)

    async def _load(self, route: Route) -> Download | None:
        url, kind = route.request.url, route.request.resource_type
        accept = route.request.headers.get("accept", "*/*")
        load = self._resources.load(url, self._shell.url, self._source, accept=accept, is_data=kind != "script")
        task = asyncio.create_task(run_in(self._crawler_loop, load))
        is_part = urls.origin(url) == urls.origin(self._shell.url) and (kind == "script" or bool(_FILE.search(url)))
        self._missing_parts += is_part
        self._requests += 1
        self._loading.add(task)
        time_left = self._deadline - time.monotonic()
        await asyncio.wait([task])
        self._loading.discard(task)
        if task.cancelled():
            return None
        try:
            download = task.result()
        except FetchError as error:
            self._note_failure(url, error)
            self._missing_parts -= is_part and error.cause in ("robots", "forbidden_address")
            return None
        self._missing_parts -= is_part and download.status < 500 and download.status != 429
        self._deadline = max(self._deadline, time.monotonic() + time_left - download.seconds)
        if download.status >= 400 and (kind == "script" or download.status not in (404, 410)):
            self._note_failure(url, FetchError(f"HTTP {download.status}", "status"))
        return download

    def _note_failure(self, url: str, error: FetchError) -> None:
        if not self._failure or urls.origin(url) == urls.origin(self._shell.url):
            # The cause is not passed on: the page is still there even if robots.txt or the guard refuses a part of it.
            self._failure = FetchError(f"the page is incomplete without {url.partition('?')[0]}: {error}", "browser")

    async def _close_when_late(self, page: Page) -> None:
        latest = time.monotonic() + MAX_STRETCH * self._source.timeout
        while (left := min(self._deadline, latest) - time.monotonic()) > 0:
            await asyncio.sleep(left)
        message = f"the page did not finish loading within {self._source.timeout:g} s; try again, or raise timeout"
        self.outcome = self.outcome or FetchError(message, "timeout")
        with contextlib.suppress(PlaywrightError):
            await page.close()

    def _stop_loading(self, *others: asyncio.Task[None]) -> None:
        for task in (*self._loading, *others):
            if not task.done():  # cancelling one that has failed would keep asyncio from logging its error
                task.cancel()


def _content_type(download: Download) -> str:
    """Chromium reads undeclared text as Windows-1252, even when it is valid UTF-8."""
    declared = download.content_type or "text/html"
    if "charset" in declared.lower() or not declared.startswith("text/"):
        return declared
    try:
        download.body.decode()
    except UnicodeDecodeError:
        return declared
    return f"{declared}; charset=utf-8"
