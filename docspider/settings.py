"""Scrapy's settings. What users may change is in `docspider.config`."""

import os

BOT_NAME = "docspider"
SPIDER_MODULES = ["docspider.spiders"]
COMMANDS_MODULE = "docspider.commands"
ITEM_PIPELINES = {
    "docspider.pipelines.store.StorePipeline": 100,
    "docspider.pipelines.sidecars.SidecarPipeline": 200,
}

# Seconds before the first retry; each further one waits twice as long.
DOCSPIDER_BACKOFF = os.environ.get("DOCSPIDER_BACKOFF") or 1.0

# Scrapy's own middlewares have one policy per crawler, and ours is per source: see middlewares/client.py.
DOWNLOADER = "docspider.middlewares.engine.DirectDownloader"
DOWNLOADER_MIDDLEWARES_BASE: dict[str, int] = {}
SPIDER_MIDDLEWARES_BASE: dict[str, int] = {}
EXTENSIONS_BASE = {"docspider.middlewares.engine.PromptFinish": 0}
SCHEDULER_PRIORITY_QUEUE = "scrapy.pqueues.ScrapyPriorityQueue"
CONCURRENT_REQUESTS = 0  # the spiders bound their own requests

DOWNLOAD_HANDLERS = {
    "http": "docspider.middlewares.handler.Handler",
    "https": "docspider.middlewares.handler.Handler",
    "data": None,
    "file": None,
    "ftp": None,
    "s3": None,
}

# Unsafe defaults, switched off even for components that are not loaded.
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False
COOKIES_ENABLED = False
DOWNLOAD_VERIFY_CERTIFICATES = True

LOG_LEVEL = "WARNING"
LOG_FORMAT = "%(levelname)s: %(message)s"
LOG_FORMATTER = "docspider.middlewares.engine.QuietLogFormatter"
LOG_VERSIONS: list[str] = []
STATS_DUMP = False
