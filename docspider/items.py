"""What spiders hand to the pipelines."""

from dataclasses import dataclass, field


@dataclass(kw_only=True)
class PageItem:
    """A page of documentation. A spider of your own may yield any item with these fields, or `html` for `markdown`."""

    url: str
    title: str = ""
    markdown: str = field(repr=False)
    source: str
    version: str = ""
