"""Pages go into the database, whichever spider they come from."""

import contextlib
import dataclasses
import html
import math
import re
import time
from typing import Any, Self

from itemadapter import ItemAdapter
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem

from docspider import urls, volatile
from docspider.config import values
from docspider.config.tables import checked_value
from docspider.crawling.fetch import EDITED
from docspider.crawling.run import Run
from docspider.errors import ConfigError, ConversionError
from docspider.middlewares.policy import config_of
from docspider.records import Fetched
from docspider.sources.pages import SinglePages
from docspider.sources.plan import Planner

_FIELDS = ("source", "version", "url", "title", "markdown", "html")


class StorePipeline:
    """Stores each item that has `source`, `url`, and `markdown` or `html`, and passes it on once it is committed."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._fed: dict[tuple[str, str], SinglePages] = {}  # by the source and version that other spiders' items name

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_item(self, item: Any) -> Any:
        source, version, url, title, markdown, page = (_text(ItemAdapter(item).get(name)) for name in _FIELDS)
        if not (source and url and (markdown or page)):
            return item
        try:
            if converted := Run.of(self._crawler).converted.pop((source, version, url), None):
                content = converted.content
                if (title, markdown) != (content.title, converted.markdown):  # an earlier pipeline has changed it
                    content = await converted.convert(
                        dataclasses.replace(_body(url, title, markdown), content_type=EDITED)
                    )
                is_stored = await converted.store(content)
            else:
                is_stored = await self._feed(source, version, _body(url, title, markdown, page))
        except (ConfigError, ConversionError) as error:
            raise DropItem(f"{url.partition('?')[0]} cannot be stored: {error}") from None
        if not is_stored:
            raise DropItem("the database could not be written", log_level="DEBUG")
        return item

    async def _feed(self, source: str, version: str, fetched: Fetched) -> bool:
        """Store another spider's page as pasted text is stored, which no crawl replaces or removes."""
        if not (url := volatile.stable(urls.resolve("", fetched.url) or "")):
            raise ConfigError("its url is no HTTP or HTTPS address")
        if (source, version) not in self._fed:
            flags = {"name": checked_value(source, values.name, "source"), "version": version}
            with contextlib.closing(Planner(config_of(self._crawler))) as planner:
                [job] = planner.fetch([url], flags)
            job = dataclasses.replace(job, source=dataclasses.replace(job.source, render="never"), remembered=False)
            run = Run.of(self._crawler)
            self._fed[source, version] = SinglePages(run, job, run.report_on(job.source))
        pages = self._fed[source, version]
        answer = await pages.convert(Fetched(url, volatile.with_stable_links(fetched.body, url), fetched.content_type))
        assert answer.content
        return await pages.update.store(answer, answer.content, at=time.time(), ttl=math.inf, via="text")

    def close_spider(self) -> None:
        for pages in self._fed.values():
            if not Run.of(self._crawler).failure:
                pages.end()


def _text(value: object) -> str:
    """A field's text. Item loaders give a list."""
    if isinstance(value, list | tuple):
        return "\n".join(map(_text, value))
    return value.decode(errors="replace") if isinstance(value, bytes) else "" if value is None else str(value)


def _body(url: str, title: str, markdown: str, page: str = "") -> Fetched:
    """An item as a body that holds its title too, so that `reindex` finds the same page in it."""
    if markdown:
        matter = f'---\ntitle: "{" ".join(title.split())}"\n---\n' if title and not markdown.startswith("---") else ""
        return Fetched(url, (matter + markdown).encode(errors="replace"), "text/markdown; charset=utf-8")
    if not re.search(r"<(html|body)\b", page[:4096], re.IGNORECASE):  # a part that the spider selected
        heading = f"<h1>{html.escape(title)}</h1>" if title and not re.search(r"<h1\b", page, re.IGNORECASE) else ""
        page = f"<html><head><title>{html.escape(title)}</title></head><body><main>{heading}{page}</main></body></html>"
    return Fetched(url, page.encode(errors="replace"), "text/html; charset=utf-8")
