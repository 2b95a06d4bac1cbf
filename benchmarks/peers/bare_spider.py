"""The least that a Scrapy crawl can cost: it fetches pages and follows their links. With no address it only starts."""

import sys
from collections.abc import AsyncIterator, Iterator

from scrapy import Request, Spider
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import HtmlResponse, Response

SETTINGS = {
    "LOG_LEVEL": "ERROR",
    "DOWNLOAD_DELAY": 0,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 8,
    "COOKIES_ENABLED": False,
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
}


class BareSpider(Spider):
    name = "bare"

    async def start(self) -> AsyncIterator[Request]:
        self.seen = set(sys.argv[1:])
        for url in sys.argv[1:]:
            yield Request(url)

    def parse(self, response: Response) -> Iterator[Request]:
        if isinstance(response, HtmlResponse):
            folder = sys.argv[1].rpartition("/")[0] + "/"
            for href in response.xpath("//a/@href").getall():
                url = response.urljoin(href.partition("#")[0])
                if url.startswith(folder) and url not in self.seen:
                    self.seen.add(url)
                    yield Request(url)


if __name__ == "__main__":
    process = AsyncCrawlerProcess(SETTINGS)
    process.crawl(BareSpider)
    process.start()
