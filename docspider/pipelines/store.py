"""Pages go into the database, whichever spider they come from."""

import asyncio
import contextlib
import dataclasses
import html
import math
import re
import time
from typing import Any

from itemadapter import ItemAdapter
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem

from docspider import urls, volatile
from docspider.config import values
from docspider.config.tables import checked_value
from docspider.crawling.fetch import EDITED
from docspider.crawling.run import Run
from docspider.errors import ConfigError, ConversionError
from docspider.middlewares.policy import Component, config_of
from docspider.records import Fetched
from docspider.sources.pages import SinglePages
from docspider.sources.plan import Planner

_FIELDS = ("source", "version", "url", "title", "markdown", "html")


class StorePipeline(Component):
    """Stores each item that has `source`, `url`, and `markdown` or `html`, and passes it on once it is committed."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._fed: dict[tuple[str, str], SinglePages] = {}  # by the source and version that other spiders' items name
        self._anchors: dict[tuple[str, str, str], str] = {}  # the anchor in the address of each page that was fed
        self._unfinished = 0  # items

    async def process_item(self, item: Any) -> Any:
        source, version, url, title, markdown, page = map(_text, map(ItemAdapter(item).get, _FIELDS))
        is_crawled = self.crawler.spidercls.name == "docs"
        if not (source and url and (markdown or page or is_crawled)):
            return item
        self._unfinished += 1
        try:
            if is_crawled:
                is_stored = await self._store_crawled((source, version, url), title, markdown)
            else:
                is_stored = await self._feed(source, version, _body(url, title, markdown, page))
        except (ConfigError, ConversionError) as error:
            raise DropItem(f"{url.partition('?')[0]} cannot be stored: {error}") from None
        finally:
            self._unfinished -= 1
        if not is_stored:
            raise DropItem("the database could not be written", log_level="DEBUG")
        return item

    async def _store_crawled(self, key: tuple[str, str, str], title: str, markdown: str) -> bool:
        if not (converted := Run.of(self.crawler).converted.pop(key, None)):
            raise ConfigError("the crawl could not refresh a page whose url, source or version a pipeline has changed")
        content = converted.content
        if (title, markdown) != (content.title, converted.markdown):  # an earlier pipeline has changed it
            body = _body(
                key[2], title, markdown.removeprefix(f"# {content.title}\n") if title != content.title else markdown
            )
            content = await converted.convert(dataclasses.replace(body, content_type=EDITED))
        return await converted.store(content)

    async def _feed(self, source: str, version: str, fetched: Fetched) -> bool:
        """Store another spider's page as pasted text is stored, which no crawl replaces or removes."""
        if not (url := volatile.stable(urls.resolve("", fetched.url) or "")):
            raise ConfigError("its url is no HTTP or HTTPS address")
        anchor = urls.split_anchor(fetched.url)[1]
        if self._anchors.setdefault((source, version, url), anchor) != anchor:
            raise ConfigError("an earlier item is another part of that page; yield all of a page as one item")
        if (source, version) not in self._fed:
            flags = {
                "name": checked_value(source, values.name, "source"),
                "version": checked_value(version, values.text, "version"),
            }
            with contextlib.closing(Planner(config_of(self.crawler))) as planner:
                [job] = planner.fetch([url], flags)
            job = dataclasses.replace(job, source=dataclasses.replace(job.source, render="never"), remembered=False)
            run = Run.of(self.crawler)
            self._fed[source, version] = SinglePages(run, job, run.report_on(job.source))
        pages = self._fed[source, version]
        body = volatile.with_stable_links(fetched.body, url)
        answer = await pages.convert(Fetched(url, body, fetched.content_type, trusted=True))
        assert answer.content
        return await pages.update.store(answer, answer.content, at=time.time(), ttl=math.inf, via="text")

    async def close_spider(self) -> None:
        while self._unfinished:  # `scrapy parse --pipelines` closes the spider without waiting for its items
            await asyncio.sleep(0.01)
        for pages in self._fed.values():
            if not Run.of(self.crawler).failure:
                pages.end()


def _text(value: object) -> str:
    """A field's text. Item loaders give a list."""
    if isinstance(value, list | tuple):
        return "\n".join(map(_text, value))
    return value.decode(errors="replace") if isinstance(value, bytes) else "" if value is None else str(value)


def _body(url: str, title: str, markdown: str, page: str = "") -> Fetched:
    """An item as a body that holds its title too, so that `reindex` finds the same page in it."""
    title = " ".join(title.split())
    if markdown or not page:
        if title and not re.match(rf"\s*(# {re.escape(title)}\n|---\n\w+:)", markdown):
            markdown = f"# {title}\n\n" + re.sub(r"\A\s*# ", "## ", markdown)
        return Fetched(url, markdown.encode(errors="replace"), "text/markdown; charset=utf-8")
    if not re.search(r"<(html|body)\b", page[:4096], re.IGNORECASE):  # a part that the spider selected
        heading = f"<h1>{html.escape(title)}</h1>" if title and not re.search(r"<h1\b", page, re.IGNORECASE) else ""
        page = f"<html><head><title>{html.escape(title)}</title></head><body><main>{heading}{page}</main></body></html>"
    return Fetched(url, page.encode(errors="replace"), "text/html; charset=utf-8")
