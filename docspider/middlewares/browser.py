"""Rendering through scrapy-playwright: starting the browser, bounding its memory and ending it.

Imported by the first page that needs it.
"""

import asyncio
import contextlib
import logging
import time

import psutil
from playwright.async_api import Browser as Chromium
from playwright.async_api import Error as PlaywrightError
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy_playwright.handler import ScrapyPlaywrightDownloadHandler
from scrapy_playwright.page import PageMethod
from scrapy_playwright.provider import PlaywrightBrowserProvider

from docspider.config.model import MB, Settings, Source
from docspider.errors import FetchError
from docspider.middlewares.chromium import ADVICE, find_browser
from docspider.middlewares.client import Download
from docspider.middlewares.resources import Resources
from docspider.middlewares.visit import MAX_STRETCH, Visit, run_in

PAGES_AT_ONCE = 3
PAGES_PER_BROWSER = 200
LAUNCH_TIMEOUT = 30.0
_OFFLINE = (
    "--host-resolver-rules=MAP * ~NOTFOUND",  # IP addresses too; what a page needs, Visit hands in
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
)
_LEAN = ("--disable-gpu", "--disable-software-rasterizer", "--blink-settings=imagesEnabled=false")

logging.getLogger("scrapy-playwright").setLevel(logging.ERROR)  # it warns, with a traceback, of what we report


class Provider(PlaywrightBrowserProvider):
    """Launches the browser in its sandbox, unless the system has none to offer, as in most containers."""

    failure = ""

    async def launch_browser(self) -> Chromium:
        assert self.browser_type
        self.loop = asyncio.get_running_loop()
        with contextlib.suppress(PlaywrightError):
            return await self.browser_type.launch(**self.config.launch_options, chromium_sandbox=True)
        try:
            return await self.browser_type.launch(**self.config.launch_options)
        except PlaywrightError:
            self.failure = f"the browser {self.config.launch_options['executable_path']} did not start. {ADVICE}"
            raise


class Browser:
    def __init__(self, crawler: Crawler, settings: Settings, resources: Resources) -> None:
        program = find_browser(settings.browser)
        if not program:
            missing = f"{settings.browser} is not a program" if settings.browser else "none was found"
            raise FetchError(f"this page needs a browser, and {missing}. {ADVICE}", "browser")
        self._settings = settings
        self._resources = resources
        self._handler = ScrapyPlaywrightDownloadHandler.from_crawler(crawler)
        self._handler.browser_provider_cls = Provider
        self._handler.process_request_headers = None
        self._handler.config.target_closed_max_retries = 0
        self._handler.config.max_pages_per_context = 2 * PAGES_AT_ONCE
        self._handler.config.navigation_timeout_ms = 0  # each visit has its own deadline
        self._handler.config.launch_options = {
            "executable_path": program,
            "args": [*_OFFLINE, *_LEAN],
            "timeout": LAUNCH_TIMEOUT * 1000,
            "handle_sigint": False,
        }
        self._provider: Provider | None = None
        self._door = asyncio.Lock()
        self._open: set[asyncio.Task[object]] = set()
        self._served = 0
        self._worn = False
        self._overflows = 0
        crawler.signals.connect(self._close, signals.spider_closed)

    async def render(self, shell: Download, source: Source) -> Download:
        """What the page becomes once its scripts have run, or FetchError. One that leaves for another is a redirect."""
        overflows = self._overflows
        for _ in range(2 if source.retries else 1):  # the crash may have been another page's doing
            visit = Visit(shell, source, self._resources)
            seconds = await self._show(visit, shell.url, source)
            if isinstance(visit.outcome, FetchError):
                raise visit.outcome
            if visit.outcome:
                if len(visit.outcome.body) > self._settings.max_page_size:
                    limit = self._settings.max_page_size / MB
                    raise FetchError(f"larger than {limit:.3g} MB; raise max_page_size to take it", "too_large")
                visit.outcome.seconds = shell.seconds + seconds
                return visit.outcome
            self._worn = True
        if self._overflows > overflows:
            limit = self._settings.browser_memory / MB
            raise FetchError(f"the browser needed more than {limit:.0f} MB; raise browser_memory", "browser")
        raise FetchError("the browser crashed on this page", "browser")

    async def _show(self, visit: Visit, url: str, source: Source) -> float:
        meta = {
            "verbatim_url": True,
            "playwright": True,
            "playwright_context": source.name,
            "playwright_context_kwargs": {
                "user_agent": source.user_agent,
                "service_workers": "block",
                "accept_downloads": False,
                "viewport": {"width": 1440, "height": 900},  # wide enough for themes to build their sidebar
                "reduced_motion": "reduce",
            },
            "playwright_page_init_callback": visit.prepare,
            "playwright_page_goto_kwargs": {"wait_until": "commit"},
            "playwright_page_methods": [PageMethod(visit.read)],
        }
        async with self._door:
            await self._make_room()
            task = asyncio.create_task(self._download(Request(url, meta=meta)))
            self._open.add(task)
            task.add_done_callback(self._open.discard)
            self._served += 1
            self._worn |= self._served >= PAGES_PER_BROWSER
        started = time.monotonic()
        while (await asyncio.wait([task], timeout=0.25))[1]:
            self._check_memory()
            if time.monotonic() - started > MAX_STRETCH * source.timeout + 2 * LAUNCH_TIMEOUT:
                _kill(_processes())  # it does not even close a page any more
                task.cancel()
        return time.monotonic() - started

    async def _download(self, request: Request) -> None:
        # The visit has the outcome. A lost driver raises plain Exception.
        with contextlib.suppress(Exception):
            await self._handler.download_request(request)

    async def _make_room(self) -> None:
        """Wait for a free place, in a fresh browser if this one has served its turn."""
        if not self._provider:
            await self._handler._maybe_launch_in_thread()  # it listens for the engine's start, which is past
            assert isinstance(self._handler.browser_provider, Provider)
            self._provider = self._handler.browser_provider
        while len(self._open) >= (1 if self._worn else PAGES_AT_ONCE):
            await asyncio.wait(self._open, return_when=asyncio.FIRST_COMPLETED)
        if self._provider.failure:
            raise FetchError(self._provider.failure, "browser")
        if self._worn and not _driver():
            raise FetchError("Playwright's driver has stopped; run the crawl again", "browser")
        if self._worn:
            await run_in(self._provider.loop, self._retire())
            self._worn, self._served = False, 0

    async def _retire(self) -> None:
        """The handler notices that its browser has gone, and launches another for the next page."""
        with contextlib.suppress(PlaywrightError, TimeoutError):
            async with asyncio.timeout(5):
                if browser := getattr(self._handler, "browser", None):
                    await browser.close()
                while hasattr(self._handler, "browser"):
                    await asyncio.sleep(0.02)
        _kill(_processes())

    def _check_memory(self) -> None:
        sizes = {process: _private_memory(process) for process in _processes()}
        used = sum(sizes.values()) / self._settings.browser_memory
        self._worn |= used > 0.8
        if used > 1:
            self._overflows += 1
            _kill([max(sizes, key=sizes.__getitem__)])  # as a rule the greedy page's own process

    async def _close(self) -> None:
        with contextlib.suppress(Exception):  # as in _download
            await asyncio.wait_for(self._handler.close(), 10)
        _kill(_processes())


def _driver() -> psutil.Process | None:
    for child in psutil.Process().children():
        with contextlib.suppress(psutil.Error):
            if "run-driver" in child.cmdline():
                return child
    return None


def _processes() -> list[psutil.Process]:
    """Those of the browser that this process's Playwright driver has launched."""
    with contextlib.suppress(psutil.Error):
        if driver := _driver():
            return driver.children(recursive=True)
    return []


def _private_memory(process: psutil.Process) -> int:
    try:
        memory = process.memory_info()
    except psutil.Error:
        return 0
    return memory.rss - getattr(memory, "shared", 0)


def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()
