"""DocBook's XSL style sheets. There is no menu, only tables of contents and previous, next and up links."""

import re

from docspider.navigation.generator import Generator
from docspider.navigation.page import Element, Page
from docspider.navigation.scope import INDEX

_FRAME = ("navheader", "navfooter")
_VERSION = re.compile(r"(?<=[^\W\d] )v?(\d+(?:\.\d+)+)(?![\w.-])")


class DocBookNavigation(Generator):
    """Reads a DocBook manual by its tables of contents and its home link."""

    name = "docbook"
    signature = r"DocBook"
    marker = "div.navheader ~ div.navfooter"
    content = ("div.book, div.article, div.refentry",)
    furniture = "div.toc, div.list-of-tables, div.list-of-figures, div.list-of-examples"
    contents = "div.toc"
    has_menus = False
    skips = ((r"(^|/)ix\d\d\.html$", INDEX),)

    def find_content(self, page: Page) -> list[Element]:
        header = next((div for div in page.body.iter("div") if div.get("class") == "navheader"), None)
        if header is None:
            return super().find_content(page)
        return [div for div in header.itersiblings("div") if div.get("class") not in _FRAME]

    def root(self, page: Page) -> str:
        home = page.resolve_all(
            link.get("href", "") for link in (*page.related("home"), *page.select("a[accesskey=h]"))
        )
        return page.resolve(home[0].rpartition("/")[0] + "/") if home else ""

    def site_title(self, page: Page) -> str:
        homes = (*page.related("home"), *page.select("a[accesskey=h]"))
        is_home = bool(page.select("div.book > div.titlepage, div.set > div.titlepage"))
        return next(filter(None, (link.get("title") for link in homes)), page.title if is_home else "")

    def version(self, page: Page) -> str:
        stated = _VERSION.search(self.site_title(page))
        return stated[1] if stated else ""
