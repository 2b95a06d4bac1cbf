"""Put pages into a real index without a crawl."""

import time

from docspider.config import Source, load_config
from docspider.convert import convert_markdown
from docspider.records import Fetched
from docspider.store import files
from docspider.store.content import Content
from docspider.store.writer import Writer


def store(pages, *, source="demo", version="latest", age=0, **options):
    """`pages` maps addresses to Markdown; `options` are fields of Source. Returns the version's row."""
    config = Source(name=source, url=next(iter(pages), "https://docs.example/"), **options)
    with Writer(load_config().settings) as writer:
        with writer.transaction():
            row = writer.put_version(config, version)
            for url, text in pages.items():
                content = Content.of(Fetched(url, text.encode(), "text/markdown"), convert_markdown(text, url=url))
                writer.put_page(row, url, content, fetched_at=time.time() - age, ttl=config.ttl_of(url))
            writer.set_crawled(row.id, time.time() - age)
            writer.tidy()
        files.write_pending(writer)
        return next(found for found in writer.versions() if found.id == row.id)
