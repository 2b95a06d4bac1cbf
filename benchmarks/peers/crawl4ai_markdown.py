"""crawl4ai's HTTP strategy turns the addresses in a file into Markdown files. It runs in its own environment.

It is handed the pages, so it spends nothing on finding them.
"""

import asyncio
import re
import sys
from pathlib import Path

from crawl4ai import AsyncWebCrawler, CacheMode, CrawlerRunConfig
from crawl4ai.async_crawler_strategy import AsyncHTTPCrawlerStrategy
from crawl4ai.models import AsyncCrawlResponse


class WithoutXmlDeclaration(AsyncHTTPCrawlerStrategy):
    """With one, crawl4ai stores an error message in place of the page."""

    async def crawl(self, *arguments: object, **options: object) -> AsyncCrawlResponse:
        response = await super().crawl(*arguments, **options)
        response.html = re.sub(r"\A\s*<\?xml[^>]*>", "", response.html)
        return response


async def main(addresses: list[str]) -> None:
    config, turns = CrawlerRunConfig(cache_mode=CacheMode.BYPASS, verbose=False), asyncio.Semaphore(8)
    async with AsyncWebCrawler(crawler_strategy=WithoutXmlDeclaration()) as crawler:

        async def save(number: int, url: str) -> int:
            async with turns:
                result = await crawler.arun(url, config=config)
            return Path(f"{number}.md").write_text(result.markdown or "", "utf-8")

        sizes = await asyncio.gather(*(save(number, url) for number, url in enumerate(addresses)))
    print(f"{sum(map(bool, sizes))} pages, {sum(sizes) / 1e6:.1f} MB")


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]).read_text("utf-8").split()))
