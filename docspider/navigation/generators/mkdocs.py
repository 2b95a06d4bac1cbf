"""MkDocs, in its built-in themes."""

import re
from typing import ClassVar

from docspider.navigation import addresses
from docspider.navigation.generator import Generator
from docspider.navigation.page import Page

_BASE = re.compile(r"""(?:\bbase_url\s*=|"base"\s*:)\s*["']([^"']*)["']""")


class MkDocsNavigation(Generator):
    """Reads a MkDocs site's root and its list of versions."""

    name = "mkdocs"
    signature = r"\bmkdocs\b"
    marker = "div#mkdocs_search_modal, div#mkdocs_keyboard_modal, footer a[href*='mkdocs.org']"
    content: ClassVar[tuple[str, ...]] = ("div[role=main]",)
    listings = ("search/search_index.json",)

    def root(self, page: Page) -> str:
        base = _BASE.search(page.script)
        return page.resolve((base[1].rstrip("/") or ".") + "/") if base else ""

    def version_lists(self, page: Page) -> list[str]:
        """mike publishes each version in a folder of its own, beside `versions.json`."""
        root = self.root(page)
        path = addresses.folders(root) if root else ()
        return [page.resolve(f"{root}../versions.json")] if path and addresses.may_be_version(path[-1]) else []
