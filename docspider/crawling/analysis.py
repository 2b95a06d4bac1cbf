"""What the worker process answers about a body. Both processes import this, so it loads no parser and no asyncio."""

from dataclasses import dataclass

from docspider.navigation import Reading
from docspider.store.content import Content


@dataclass(frozen=True)
class Analysis:
    """The worker's reading of a body, with the bulky parts taken out and packed as they will be stored."""

    reading: Reading
    content: Content | None = None
    markdown: bytes = b""  # UTF-8, which takes a quarter of a string's memory once the text has an emoji
    links: bytes = b""
    menu: bytes = b""  # empty if the same menu was sent before
