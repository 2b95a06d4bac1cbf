"""Scrapy's settings. Start a module of your own with `from docspider.settings import *`.

docspider's components are in the `_BASE` tables, so that `-s DOWNLOADER_MIDDLEWARES=…` adds to them and never drops
the guard. The sources, and the settings of a data folder, are in `seeds.toml`.
"""

import os

from scrapy.settings import default_settings as _scrapy

from docspider.config.model import Source as _Source

BOT_NAME = "docspider"
SPIDER_MODULES = ["docspider.spiders"]
COMMANDS_MODULE = "docspider.commands"

# These four hold for a source that does not state user_agent, delay, timeout or retries.
USER_AGENT = _Source.user_agent
DOWNLOAD_DELAY = _Source.delay
DOWNLOAD_TIMEOUT = _Source.timeout
RETRY_TIMES = _Source.retries

DOCSPIDER_BACKOFF = os.environ.get("DOCSPIDER_BACKOFF") or 1.0  # seconds before the first retry; each next one doubles
RETRY_HTTP_CODES = [408, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524]
RETRY_EXCEPTIONS = ["docspider.errors.FetchError"]
RETRY_GIVE_UP_LOG_LEVEL = "DEBUG"  # the summary names each failed page
DEFAULT_REQUEST_HEADERS = {"Accept": _scrapy.DEFAULT_REQUEST_HEADERS["Accept"]}  # a site chooses its own language
DOWNLOAD_MAXSIZE = 0  # max_page_size holds instead
CONCURRENT_REQUESTS_PER_DOMAIN = 16
HTTPCACHE_IGNORE_HTTP_CODES = [304]  # which only answers the one request that named a stored copy

DOWNLOADER_MIDDLEWARES: dict[str, int | None] = {}  # empty, for a user's module to extend with |=
DOWNLOADER_MIDDLEWARES_BASE = {
    "scrapy.downloadermiddlewares.offsite.OffsiteMiddleware": 50,
    "scrapy.downloadermiddlewares.httpauth.HttpAuthMiddleware": 300,
    "scrapy.downloadermiddlewares.defaultheaders.DefaultHeadersMiddleware": 400,
    "scrapy.downloadermiddlewares.redirect.MetaRefreshMiddleware": 580,
    "scrapy.downloadermiddlewares.redirect.RedirectMiddleware": 600,
    # A user's middleware normally has a lower number, so these check a request as that middleware left it.
    "docspider.middlewares.guard.GuardMiddleware": 800,
    "docspider.middlewares.robots.RobotsMiddleware": 810,
    "docspider.middlewares.retry.RetryMiddleware": 820,
    "scrapy.downloadermiddlewares.httpcache.HttpCacheMiddleware": 825,  # a hit waits for no turn
    "docspider.middlewares.pacing.PacingMiddleware": 830,
    "docspider.middlewares.credentials.CredentialsMiddleware": 840,
    "scrapy.downloadermiddlewares.stats.DownloaderStats": 850,
}
DOWNLOAD_HANDLERS = {
    **dict.fromkeys(("http", "https"), "docspider.handlers.http.HttpHandler"),
    **dict.fromkeys(("data", "file", "ftp", "s3")),  # off, so that no link can read a local file
}

ITEM_PIPELINES_BASE = {
    "docspider.pipelines.store.StorePipeline": 100,
    "docspider.pipelines.sidecars.SidecarPipeline": 200,
}
ITEM_PIPELINES = dict(ITEM_PIPELINES_BASE)

# Scrapy's telnet console and remote control run Python for whoever connects, so they are not even loaded.
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False
EXTENSIONS: dict[str, int | None] = {}
EXTENSIONS_BASE = {
    **{path: 0 for path in _scrapy.EXTENSIONS_BASE if not path.endswith(("TelnetConsole", "RemoteControl"))},
    "docspider.extensions.IgnoredSettings": 0,
    "docspider.extensions.CloseWhenDrained": 0,
}

COOKIES_ENABLED = False  # CredentialsMiddleware keeps them; Scrapy's own would contact publicsuffix.org
DOWNLOAD_VERIFY_CERTIFICATES = True

LOG_LEVEL = "WARNING"
LOG_FORMAT = "%(levelname)s: %(message)s"
LOG_VERSIONS: list[str] = []
STATS_DUMP = False
