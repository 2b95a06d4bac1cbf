"""mdBook. Newer releases build the menu by script, and keep a copy of it in `toc.html`."""

import re

from docspider.navigation import menus
from docspider.navigation.generator import Generator
from docspider.navigation.page import Page
from docspider.navigation.scope import INDEX, PRINT
from docspider.records import Fetched, MenuEntry

_ROOT = re.compile(r"""\bpath_to_root\s*=\s*["']([^"']*)["']""")


class MdBookNavigation(Generator):
    """Reads an mdBook's root and menu."""

    name = "mdbook"
    marker = "nav.sidebar .sidebar-scrollbox"
    content = ("main",)
    sidebar = "ol.chapter"
    has_menus = False
    skips = ((r"^print\.html$", PRINT), (r"^toc\.html$", INDEX))

    def root(self, page: Page) -> str:
        path = _ROOT.search(page.script)
        return page.resolve(path[1] or "./") if path else ""

    def site_title(self, page: Page) -> str:
        return page.text("h1.menu-title")

    def entries(self, page: Page) -> list[MenuEntry]:
        if not page.leads or page.select(self.sidebar) or not (root := self.root(page)):
            return []
        url = f"{root}toc.html"
        [body] = page.attachments(url)
        toc = Page(Fetched(url, body))
        return [entry for part in toc.select(self.sidebar) for entry in menus.read_entries(toc, part, "sidebar")]
