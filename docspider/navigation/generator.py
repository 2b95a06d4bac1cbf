"""What a generator's module can say about the sites that it builds."""

import re
from typing import ClassVar

from docspider.navigation.model import GENERIC
from docspider.navigation.page import Element, Page
from docspider.records import Document, MenuEntry


class Generator:
    """The base of every generator, and itself the generic one: whatever is left empty is found from structure."""

    name: ClassVar[str] = GENERIC
    signature: ClassVar[str] = ""  # a regular expression for `<meta name="generator">`
    marker: ClassVar[str] = ""  # CSS: an element that only this generator writes

    content: ClassVar[tuple[str, ...]] = ()  # CSS: the content; the first selector that matches wins
    furniture: ClassVar[str] = ""  # CSS: what lies within the content but is none
    sidebar: ClassVar[str] = ""  # CSS
    navbar: ClassVar[str] = ""  # CSS
    contents: ClassVar[str] = ""  # CSS: tables of contents that list a page's children
    versions: ClassVar[str] = ""  # CSS: the links of the version menu
    has_menus: ClassVar[bool] = True  # False: look for none beyond those named above
    is_static: ClassVar[bool] = False  # True: a page's text is in its markup, so no page needs a browser

    assets: ClassVar[str] = ""  # part of a script's or style sheet's address that follows the doc set's root
    skips: ClassVar[tuple[tuple[str, str], ...]] = ()  # a regular expression for addresses below the root, and why
    hubs: ClassVar[str] = ""  # a regular expression for the addresses of pages that only lead to others
    listings: ClassVar[tuple[str, ...]] = ()  # the files below the root that list every page, such as a search index

    def recognises(self, page: Page) -> bool:
        return self.signed(page) or bool(page.select(self.marker))

    def signed(self, page: Page) -> bool:
        return bool(self.signature and re.search(self.signature, page.meta("generator"), re.IGNORECASE))

    def root(self, page: Page) -> str:
        """The address of the folder that holds the doc set; empty to infer it from the menus."""
        return page.above(self.assets) if self.assets else ""

    def is_hub(self, page: Page) -> bool:
        """Whether a page only leads to others."""
        return bool(self.hubs and re.search(self.hubs, page.url))

    def version(self, page: Page) -> str:
        """The version that the page states; empty to take it from the address."""
        return ""

    def site_title(self, page: Page) -> str:
        """The doc set's title; empty to take it from the page's."""
        return ""

    def version_lists(self, page: Page) -> list[str]:
        """The addresses of files that list the versions."""
        return []

    def find_content(self, page: Page) -> list[Element]:
        return next(filter(None, map(page.select, self.content)), [])

    def entries(self, page: Page) -> list[MenuEntry]:
        """Menu entries that are not in the page's markup, as when a script builds them from another file."""
        return []

    def document(self, page: Page, section_words: int) -> Document | None:
        """The page's text, when the body is only a shell for other files. Raises `MissingPageError` without them."""
        return None


class MissingPageError(Exception):
    """The file that a shell would show is not there."""
