"""Runs a coroutine against the real client, inside a real Scrapy engine with the product's settings."""

import asyncio
import re
from pathlib import Path

import scrapy
from scrapy.crawler import AsyncCrawlerRunner

from docspider.config.model import Config, Settings, Source
from docspider.errors import FetchError
from docspider.middlewares.client import Client
from docspider.middlewares.guard import Guard, GuardMiddleware


def stub_resolver(names):
    async def lookup(host):
        return [host] if re.fullmatch(r"[\d.]+|.*:.*", host) else (names or {}).get(host, [])

    return lookup


class Driver(scrapy.Spider):
    name = "driver"

    async def start(self):
        self.crawler.get_downloader_middleware(GuardMiddleware).guard = Guard(stub_resolver(self.names))
        client = Client(self.crawler)
        self.task = asyncio.ensure_future(self.job(client))
        await asyncio.wait([self.task])
        yield {}


def scrapy_settings(**overrides):
    settings = scrapy.settings.Settings()
    settings.setmodule("docspider.settings")
    settings.update({"SPIDER_MODULES": [], "DOCSPIDER_BACKOFF": 0.01} | overrides)
    return settings


def config(**settings):
    return Config(settings=Settings(home=Path(), docs_dir=Path(), **settings))


def drive(job, *, backoff=0.01, names=None, **settings):
    """The result of `await job(client)`. Without Twisted's reactor, which cannot start twice in a process."""

    async def crawl():
        runner = AsyncCrawlerRunner(scrapy_settings(TWISTED_REACTOR_ENABLED=False, DOCSPIDER_BACKOFF=backoff))
        crawler = runner.create_crawler(Driver)
        await runner.crawl(crawler, job=job, names=names, config=config(**settings))
        return crawler.spider.task.result()

    return asyncio.run(crawl())


async def outcome(download):
    """The Download or the FetchError."""
    try:
        return await download
    except FetchError as error:
        return error


def source(url, **options):
    return Source(**{"name": "manual", "url": url, "delay": 0} | options)


def get(url, of=None, *, settings=None, **options):
    return drive(lambda client: outcome(client.get(url, of or source(url), **options)), **settings or {})


def get_all(addresses, of, *, at_once=8, **settings):
    async def job(client):
        slots = asyncio.Semaphore(at_once)

        async def one(url):
            async with slots:
                return await outcome(client.get(url, of))

        return await asyncio.gather(*map(one, addresses))

    return drive(job, **settings)
