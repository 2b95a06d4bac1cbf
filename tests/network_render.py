"""A crawl in a process of its own, with Twisted's reactor as in the product, that renders on request.

Each line of stdin is `{"url", "source"}`, and each line of stdout the outcome.
"""

import asyncio
import dataclasses
import functools
import json
import sys

from network_driver import Driver, config, outcome, scrapy_settings, source
from scrapy.crawler import AsyncCrawlerProcess

from docspider.errors import FetchError


async def serve(client):
    shells = {}

    @functools.cache
    def browser():
        from docspider.handlers.browser import Browser

        return Browser(client.crawler, client.crawler.spider.config.settings)

    async def get(url, manual, render):
        address = url.partition("#")[0]
        shells[address] = shells.get(address) or await client.get(address, manual)
        return (
            await browser().render(dataclasses.replace(shells[address], url=url), manual) if render else shells[address]
        )

    while line := await asyncio.to_thread(sys.stdin.readline):
        order = json.loads(line)
        result = await outcome(get(order["url"], source(**order["source"]), order["render"]))
        if isinstance(result, FetchError):
            answer = {"error": str(result), "cause": result.cause}
        else:
            answer = dataclasses.asdict(result) | {"body": result.body.decode(), "error": None}
        print(json.dumps(answer | {"modules": [name for name in sys.modules if "playwright" in name]}), flush=True)


if __name__ == "__main__":
    options = json.loads(sys.argv[1])
    process = AsyncCrawlerProcess(scrapy_settings(_PLAYWRIGHT_THREADED_LOOP=options.pop("own_loop", False)))
    crawler = process.create_crawler(Driver)
    process.crawl(crawler, job=serve, names=None, config=config(**options))
    process.start()
    crawler.spider.task.result()
