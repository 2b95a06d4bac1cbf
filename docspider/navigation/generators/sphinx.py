"""Sphinx, in any theme. Themes share little markup, so their menus are found from structure."""

import re

from docspider.navigation.generator import Generator
from docspider.navigation.page import Page
from docspider.navigation.scope import SEARCH

_TITLE = re.compile(r"(?:.* [—–-] |Search within )?(.+?)(?: v?(\d[\w.+-]*))? documentation", re.IGNORECASE)


class SphinxNavigation(Generator):
    """Reads a Sphinx project's root, toctrees and version."""

    name = "sphinx"
    signature = r"\bsphinx\b"
    marker = "script[src*='_static/doctools.js'], div.sphinxsidebar"
    content = (
        "div[itemprop=articleBody]",  # Read the Docs
        "article[role=main], article.bd-article, article.md-content__inner",  # Furo, PyData, Immaterial
        "div[role=main]",
        "div#yui-main, div.body",
    )
    furniture = "a.viewcode-back, span.viewcode-link"
    contents = "div.toctree-wrapper"
    versions = "div.rst-other-versions dd a"
    assets = "/_static/"
    listings = ("objects.inv",)
    skips = ((r"^search(\.html|/)$", SEARCH),)

    def recognises(self, page: Page) -> bool:
        """Sphinx does not sign its pages, so each is asked about. Most answer in their head, without a whole search."""
        sources = (script.get("src", "") for script in page.root.iter("script"))
        return any("documentation_options.js" in source for source in sources) or super().recognises(page)

    def version(self, page: Page) -> str:
        return self._project(page)[1]

    def site_title(self, page: Page) -> str:
        return self._project(page)[0]

    def version_lists(self, page: Page) -> list[str]:
        return page.resolve_all(re.findall(r"theme_switcher_json_url\s*=\s*['\"]([^'\"]+)", page.script))

    def _project(self, page: Page) -> tuple[str, str]:
        titles = (*(link.get("title", "") for link in page.related("search")), page.title)
        stated = next(filter(None, map(_TITLE.fullmatch, titles)), None)
        return (stated[1], stated[2] or "") if stated else ("", "")
