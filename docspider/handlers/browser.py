"""Rendering through scrapy-playwright: starting the browser, bounding its memory and ending it.

Imported by the first page that needs it.
"""

import asyncio
import contextlib
import copy
import logging
import time
from typing import Any

import psutil
from playwright.async_api import Browser as Chromium
from playwright.async_api import Error as PlaywrightError
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.settings import Settings as ScrapySettings
from scrapy.signalmanager import SignalManager
from scrapy_playwright.handler import ScrapyPlaywrightDownloadHandler
from scrapy_playwright.page import PageMethod
from scrapy_playwright.provider import PlaywrightBrowserProvider

from docspider.config.model import MB, Settings, Source
from docspider.errors import FetchError
from docspider.handlers.chromium import ADVICE, find_browser
from docspider.handlers.rendering import MAX_STRETCH, Rendering, run_in
from docspider.handlers.resources import Resources
from docspider.middlewares.client import Client, Download
from docspider.scrapy_internals import browser_of

PAGES_AT_ONCE = 3
PAGES_PER_BROWSER = 200
LAUNCH_TIMEOUT = 30.0
_OFFLINE = (
    "--host-resolver-rules=MAP * ~NOTFOUND",  # IP addresses too; Rendering hands in what a page needs
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
)
_LEAN = ("--disable-gpu", "--disable-software-rasterizer", "--blink-settings=imagesEnabled=false")

logging.getLogger("scrapy-playwright").setLevel(logging.ERROR)  # it warns, with a traceback, of what we report


class Provider(PlaywrightBrowserProvider):
    """Launches the browser in its sandbox, unless the system has none to offer, as in most containers."""

    failure = ""

    async def start(self) -> None:
        try:
            await super().start()
        except Exception as error:  # noqa: BLE001 (a driver that ends at once raises a plain Exception)
            self.failure = (
                f"Playwright's driver did not start ({error}). Let your system run the Node.js in the playwright "
                "package, or name another with PLAYWRIGHT_NODEJS_PATH"
            )
            asyncio.get_running_loop().set_exception_handler(_log_unless_playwrights)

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
    """The one browser of a run, which shows a few pages at a time and is replaced when it has grown or crashed."""

    def __init__(self, crawler: Crawler, settings: Settings) -> None:
        program = find_browser(settings.browser)
        if not program:
            missing = f"{settings.browser} is not a program" if settings.browser else "none was found"
            raise FetchError(f"this page needs a browser, and {missing}. {ADVICE}", "browser")
        self._settings = settings
        self._resources = Resources(Client(crawler))
        # scrapy-playwright starts its driver when the engine starts, which is long past. It therefore gets a copy of
        # the crawler with settings and signals of its own, on which `_make_room` sends that signal again.
        own = self._own_crawler = copy.copy(crawler)
        own.signals, own.settings = SignalManager(own), ScrapySettings(crawler.settings)
        options = {"executable_path": program, "args": [*_OFFLINE, *_LEAN], "timeout": LAUNCH_TIMEOUT * 1000}
        playwright = {
            "BROWSER_PROVIDER": Provider,
            "PROCESS_REQUEST_HEADERS": None,
            "MAX_PAGES_PER_CONTEXT": 2 * PAGES_AT_ONCE,
            "DEFAULT_NAVIGATION_TIMEOUT": 0,  # each rendering has its own deadline
            "LAUNCH_OPTIONS": options | {"handle_sigint": False},
        }
        own.settings.update({f"PLAYWRIGHT_{name}": value for name, value in playwright.items()}, "cmdline")
        self._handler = ScrapyPlaywrightDownloadHandler.from_crawler(own)
        self._handler.config.target_closed_max_retries = 0
        self._provider: Provider | None = None
        self._admission = asyncio.Lock()
        self._open: set[asyncio.Task[object]] = set()
        self._served = 0
        self._needs_replacing = False
        self._overflows = 0
        crawler.signals.connect(self._close, signals.spider_closed)

    async def render(self, shell: Download, source: Source) -> Download:
        """What the page becomes once its scripts have run, or FetchError. One that leaves for another is a redirect."""
        if shell.status != 200 or shell.challenged or "html" not in (shell.content_type.lower() or "html"):
            return shell
        overflows = self._overflows
        for _ in range(2 if source.retries else 1):  # the crash may have been another page's doing
            rendering = Rendering(shell, source, self._resources)
            seconds = await self._show(rendering, shell.url, source)
            if isinstance(rendering.outcome, FetchError):
                raise rendering.outcome
            if rendering.outcome:
                if len(rendering.outcome.body) > self._settings.max_page_size:
                    raise FetchError.too_large(self._settings.max_page_size)
                rendering.outcome.seconds = shell.seconds + seconds
                return rendering.outcome
            self._needs_replacing = True
        if self._overflows > overflows:
            limit = self._settings.browser_memory / MB
            raise FetchError(f"the browser needed more than {limit:.0f} MB; raise browser_memory", "browser")
        raise FetchError("the browser crashed on this page", "browser")

    async def _show(self, rendering: Rendering, url: str, source: Source) -> float:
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
            "playwright_page_init_callback": rendering.prepare,
            "playwright_page_goto_kwargs": {"wait_until": "commit"},
            "playwright_page_methods": [PageMethod(rendering.read)],
        }
        async with self._admission:
            await self._make_room()
            task = asyncio.create_task(self._download(Request(url, meta=meta)))
            self._open.add(task)
            task.add_done_callback(self._open.discard)
            self._served += 1
            self._needs_replacing |= self._served >= PAGES_PER_BROWSER
        started = time.monotonic()
        while (await asyncio.wait([task], timeout=0.25))[1]:
            self._check_memory()
            if time.monotonic() - started > MAX_STRETCH * source.timeout + 2 * LAUNCH_TIMEOUT:
                _kill(_processes())  # it does not even close a page any more
                task.cancel()
        return time.monotonic() - started

    async def _download(self, request: Request) -> None:
        try:
            await self._handler.download_request(request)
        except Exception as error:
            # `render` reports a failure of the browser, or of its driver, which raises a plain Exception.
            if not isinstance(error, PlaywrightError) and type(error) is not Exception:
                logging.getLogger(__name__).exception("Rendering %s failed unexpectedly", request.url)

    async def _make_room(self) -> None:
        """Wait for a free place, in a fresh browser if this one has served its turn."""
        if not self._provider:
            await self._own_crawler.signals.send_catch_log_async(signals.engine_started)
            assert isinstance(self._handler.browser_provider, Provider)
            self._provider = self._handler.browser_provider
        while len(self._open) >= (1 if self._needs_replacing else PAGES_AT_ONCE):
            await asyncio.wait(self._open, return_when=asyncio.FIRST_COMPLETED)
        if self._provider.failure:
            raise FetchError(self._provider.failure, "browser")
        if self._needs_replacing and not _driver():
            raise FetchError("Playwright's driver has stopped; run the crawl again", "browser")
        if self._needs_replacing:
            await run_in(self._provider.loop, self._retire())
            self._needs_replacing, self._served = False, 0

    async def _retire(self) -> None:
        """The handler notices that its browser has gone, and launches another for the next page."""
        with contextlib.suppress(PlaywrightError, TimeoutError):
            async with asyncio.timeout(5):
                if browser := browser_of(self._handler):
                    await browser.close()
                while browser_of(self._handler):
                    await asyncio.sleep(0.02)
        _kill(_processes())

    def _check_memory(self) -> None:
        sizes = {process: _private_memory(process) for process in _processes()}
        used = sum(sizes.values()) / self._settings.browser_memory
        self._needs_replacing |= used > 0.8
        if used > 1:
            self._overflows += 1
            _kill([max(sizes, key=sizes.__getitem__)])  # as a rule the greedy page's own process

    async def _close(self) -> None:
        with contextlib.suppress(Exception):  # a lost driver raises a plain Exception
            await asyncio.wait_for(self._handler.close(), 10)
        _kill(_processes())


def _log_unless_playwrights(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """Playwright also leaves its failure to start in a future that nobody reads, which asyncio would log."""
    if not isinstance(context.get("exception"), PlaywrightError):
        loop.default_exception_handler(context)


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
